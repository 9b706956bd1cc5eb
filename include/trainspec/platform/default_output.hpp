#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <trainspec/platform/defaults.hpp>
#include <trainspec/platform/output_owner.hpp>

namespace trainspec::detail {

/// All jobs share an `output_dir` from a file of defaults, so each identity gets a subfolder there. The same job then
/// resumes, and a different one starts afresh.
inline void give_own_subfolder(Draft& draft, const std::vector<AppliedDefault>& applied, const Backend& backend) {
    const auto is_output = [](const AppliedDefault& one) { return one.name == option::output_dir.name; };
    if (std::none_of(applied.begin(), applied.end(), is_output)) return;
    const Settings settings = settings_of(draft.options);
    const bool has_code = uses_project(backend, settings) && fs::is_directory(images::working_folder(settings));
    const Identity identity = identity_of(settings, has_code ? JobProject{settings, JobRecords{}, {}}.digest() : "");
    const std::string name = Sha256{}.add(Json(identity).dump()).hex().substr(0, 12);
    draft.options.start(override_mark);
    draft.options.add(output_dir(runtime(with_final_slash(settings.output_dir) + name)));
}

}  // namespace trainspec::detail
