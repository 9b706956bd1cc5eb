#pragma once

#include <memory>

#include <trainspec/platform/slurm/client.hpp>
#include <trainspec/platform/slurm/survey.hpp>

namespace trainspec::detail::slurm {

inline constexpr Backend backend{
    .platform = on::slurm,
    .site = sites::any,
    .check = [](const Job& job) { return check(job, settings_of(job)); },
    .render = [](const Job& job) { return render::slurm(job); },
    .connect = [](const Store& store) -> std::unique_ptr<Client> { return std::make_unique<SlurmClient>(store); },
    .survey = [](const std::string& /*context*/) { return survey(); },
};

}  // namespace trainspec::detail::slurm
