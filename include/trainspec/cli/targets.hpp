#pragma once

// What `render` can print that no platform takes.

#include <trainspec/format/job_json.hpp>
#include <trainspec/image/dockerfile.hpp>
#include <trainspec/platform/backend.hpp>

namespace trainspec::detail::cli {

inline constexpr Backend dockerfile_target{
    .platform = {"dockerfile"},
    .site = sites::any,
    .check = [](const Job& job) { return images::check(job, settings_of(job)); },
    .render = [](const Job& job) { return render::dockerfile(job); },
    .connect = nullptr,
};

inline constexpr Backend json_target{
    .platform = {"json"},
    .site = sites::any,
    .check = [](const Job& job) { return rules::check_everywhere(job, settings_of(job), sites::any); },
    .render = [](const Job& job) { return to_text(to_json(job)); },
    .connect = nullptr,
};

}  // namespace trainspec::detail::cli
