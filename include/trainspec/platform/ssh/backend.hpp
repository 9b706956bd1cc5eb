#pragma once

#include <string>
#include <string_view>

#include <trainspec/platform/ssh/client.hpp>
#include <trainspec/platform/ssh/survey.hpp>

namespace trainspec::detail::ssh {

inline constexpr Backend backend{
    .platform = on::ssh,
    .site = any_site,
    .check = check,
    .connect = make_client<SshClient>,
    .runs_image = runs_image,
    .reaches = [](std::string_view /*place*/) { return false; },
    .folder_advice = "the hosts share no folder with this machine, so this cannot run over SSH",
    .checkpoints = [](const Settings& /*settings*/) { return std::string{}; },
    .metrics = MetricRoute::status,
    .metric_file = metric_file,
    .survey = survey,
    .inquire = inquire,
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::ssh
