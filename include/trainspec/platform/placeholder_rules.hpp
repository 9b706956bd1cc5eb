#pragma once

#include <string>
#include <string_view>

#include <trainspec/platform/substitution.hpp>

namespace trainspec::detail::rules {

/// `output_path` is what `{{output_dir}}` stands for. If it is empty, `why_not` gives the reason and the remedy.
inline void placeholders_have_values(const Settings& settings, const std::string& output_path, std::string_view why_not,
                                     Problems& found) {
    if (output_path.empty() && uses_placeholder(settings, output_placeholder))
        return found.error("output-placeholder", "{{{{output_dir}}}} has no value: {}", why_not);
    try {
        // A job has no id yet, and no id is code for a shell.
        Substitution{output_path, "id"}.refuse_code_for_a_shell(settings.argv());
    } catch (const InvalidSpec& error) {
        found.add(problem_from(error));
    }
}

}  // namespace trainspec::detail::rules
