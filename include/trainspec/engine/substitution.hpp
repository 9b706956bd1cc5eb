#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/late_text.hpp>
#include <trainspec/spec/command_kinds.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/settings.hpp>

// Replaces `{{output_dir}}`, `{{job_id}}` and a sweep's `{{NAME}}` in a command's words and in variables.

namespace trainspec::detail {

inline constexpr const char* output_placeholder = "output_dir";
inline constexpr const char* job_id_placeholder = "job_id";

/// The position of the next `{{name}}`. A `${{name}}` is the syntax of other tools, and never counts.
inline std::size_t find_placeholder(std::string_view text, std::string_view name, std::size_t from = 0) {
    const std::string placeholder = fmt::format("{{{{{}}}}}", name);
    std::size_t at = text.find(placeholder, from);
    while (at != std::string_view::npos && at != 0 && text[at - 1] == '$') at = text.find(placeholder, at + 1);
    return at;
}

inline bool uses_placeholder(const Settings& settings, std::string_view name) {
    std::vector<std::string> texts = settings.argv();
    for (const NamedText& variable : settings.env) texts.push_back(variable.value);
    return std::any_of(texts.begin(), texts.end(),
                       [name](const std::string& text) { return find_placeholder(text, name) != std::string::npos; });
}

/// The values of some placeholders, by their names. All other text stays as it is.
class Substitution {
public:
    using Values = std::map<std::string, LateText, std::less<>>;

    explicit Substitution(Values values) : values_{std::move(values)} {}

    /// The values that every job has. `output_dir` is a path that the job's processes can open.
    Substitution(const LateText& output_dir, const LateText& job_id)
        : values_{{output_placeholder, output_dir}, {job_id_placeholder, job_id}} {}

    /// A value is never searched for further placeholders.
    [[nodiscard]] LateText operator()(std::string_view text) const {
        LateText result;
        for (std::size_t done = 0;;) {
            std::size_t first = std::string_view::npos;
            const Values::value_type* found = nullptr;
            for (const Values::value_type& entry : values_) {
                const std::size_t at = find_placeholder(text, entry.first, done);
                if (at >= first) continue;
                first = at;
                found = &entry;
            }
            if (found == nullptr) return std::move(result) + std::string{text.substr(done)};
            result = std::move(result) + std::string{text.substr(done, first - done)} + found->second;
            done = first + found->first.size() + 4;
        }
    }

    /// The settings with every placeholder replaced. All values must be known. Throws `InvalidSpec` if a shell would
    /// read one as code.
    [[nodiscard]] Settings applied_to(Settings settings) const {
        refuse_code_for_a_shell(settings.argv());
        for (std::string& word : settings.command) word = (*this)(word).known();
        for (std::string& word : settings.args) word = (*this)(word).known();
        for (NamedText& variable : settings.env) variable.value = (*this)(variable.value).known();
        return settings;
    }

    /// No quoting is right everywhere in a script, so a value must mean the same inside and outside quotes.
    void refuse_code_for_a_shell(const std::vector<std::string>& argv) const {
        const std::optional<std::size_t> script = shell_script_in(argv);
        if (!script) return;
        for (const auto& [name, late] : values_) {
            if (find_placeholder(argv[*script], name) == std::string::npos) continue;
            const std::string value = late.known();
            const auto is_plain = [](char c) { return !is_ascii(c) || rules::is_word({&c, 1}, "_-+.,:/=@%"); };
            if (std::all_of(value.begin(), value.end(), is_plain)) continue;
            throw InvalidSpec{fmt::format(
                "[shell-placeholder] the shell would read {0} as code in place of {{{{{1}}}}}; pass it in a variable, "
                "as in --env 'VALUE={{{{{1}}}}}', and write \"$VALUE\"",
                shown(value), name)};
        }
    }

private:
    Values values_;
};

}  // namespace trainspec::detail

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
