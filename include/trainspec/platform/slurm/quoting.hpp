#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/spec/rules/names.hpp>

namespace trainspec::detail::slurm {

/// One word for bash, always on one line: sbatch reads a script by lines, and so does a here-document.
inline std::string quote_bash(std::string_view text) {
    if (!text.empty() && rules::is_word(text, "_-./:,+@")) return std::string{text};
    if (!rules::has_control(text) && text.find('\'') == std::string_view::npos) return fmt::format("'{}'", text);
    std::string quoted = "$'";
    for (const char c : text) {
        if (c == '\'' || c == '\\') quoted += '\\';
        quoted += is_control(c) ? fmt::format("\\{:03o}", static_cast<int>(c)) : std::string{c};
    }
    return quoted + '\'';
}

inline std::string quote_bash(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + quote_bash(word);
    return line;
}

/// A line for sbatch, which splits at spaces and ends at `#` outside quotes. The value has no control character.
inline std::string directive(std::string_view option, std::string_view value = {}) {
    std::string quoted;
    for (const char c : value) quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    if (!rules::is_word(value, "_-./:,+@%")) quoted = '"' + quoted + '"';
    return fmt::format("#SBATCH --{}{}{}\n", option, value.empty() ? "" : "=", quoted);
}

}  // namespace trainspec::detail::slurm
