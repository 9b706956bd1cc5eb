#pragma once

#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/local/client.hpp>
#include <trainspec/platform/local/rules.hpp>

namespace trainspec::detail::local {

inline constexpr Backend backend{
    .platform = on::local,
    .site = any_site,
    .check = check,
    .connect = make_client<LocalClient>,
    .runs_image = [](const Settings& /*settings*/) { return false; },
    .reaches = is_on_this_machine,
    .folder_advice =
        "the job would not have that bucket mounted; give a path, or name the folder at which it is mounted",
    .checkpoints = checkpoints_on_this_machine,
    .shares_files = true,
    .is_remote = false,
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::local
