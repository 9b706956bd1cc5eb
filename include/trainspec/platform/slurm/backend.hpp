#pragma once

#include <string>

#include <trainspec/platform/slurm/client.hpp>
#include <trainspec/platform/slurm/inquiry.hpp>
#include <trainspec/platform/slurm/survey.hpp>

namespace trainspec::detail::slurm {

inline constexpr Backend backend{
    .platform = on::slurm,
    .site = any_site,
    .check = check,
    .render = render,
    .connect = make_client<SlurmClient>,
    .runs_image = [](const Settings& settings) { return runtime_of(settings) != Runtime::none; },
    .reaches = is_on_this_machine,
    .folder_advice =
        "the job would not have that bucket mounted; give a path, or name the folder at which it is mounted",
    .checkpoints = checkpoints_on_this_machine,
    .survey = [](const SiteQuery& /*query*/, const Monitor& /*monitor*/) { return survey(); },
    .inquire = inquire,
    .shares_files = true,
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::slurm
