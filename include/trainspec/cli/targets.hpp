#pragma once

// What `render` can print that no platform takes.

#include <trainspec/format/job_json.hpp>
#include <trainspec/platform/backend.hpp>
#include <trainspec/workspace/image/dockerfile.hpp>

namespace trainspec::detail::cli {

inline constexpr Backend dockerfile_target{
    .platform = {"dockerfile"},
    .site = any_site,
    .check = images::check,
    .render = images::render,
};

inline constexpr Backend json_target{
    .platform = {"json"},
    .site = any_site,
    .check = [](const Job& job, const Settings& settings) { return rules::check_everywhere(job, settings); },
    .render = [](const Job& job) { return to_text(to_json(job)); },
};

}  // namespace trainspec::detail::cli
