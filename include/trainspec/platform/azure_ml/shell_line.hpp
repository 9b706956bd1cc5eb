#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/split.hpp>
#include <trainspec/spec/command_kinds.hpp>

namespace trainspec::detail::azure_ml {

/// The line with `_` in place of each character that is quoted or escaped; empty if a quote is left open.
inline std::string unquoted_syntax(std::string_view line) {
    std::string syntax;
    char quote = '\0';
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char c = line[at];
        if (c == '\\' && quote != '\'') {
            if (++at == line.size()) return "";
            if (line[at] != '\n') syntax += '_';
        } else if (quote != '\0') {
            if (c == quote) quote = '\0';
            syntax += '_';
        } else if (c == '\'' || c == '"') {
            quote = c;
        } else {
            syntax += c;
        }
    }
    return quote == '\0' ? syntax : "";
}

/// True if words that are appended to a shell line are sure to reach its program: the line is one simple command, or
/// ends in an `exec`. In a list or a pipeline, nothing tells which command is the trainer.
inline bool takes_arguments(std::string_view line) {
    const std::string syntax = unquoted_syntax(trimmed(line));
    const std::size_t last = syntax.find_last_of(";&|\n");
    const std::string_view command = trimmed(std::string_view{syntax}.substr(last + 1));
    if (command.empty() || command.find_first_of("#<>()`") != std::string_view::npos) return false;
    if (last != std::string::npos && (!command.starts_with("exec ") || syntax[last] == '|')) return false;
    std::vector<std::string> words;
    for (const std::string_view word : split(command, ' ')) {
        if (!word.empty()) words.emplace_back(word);
    }
    return !shell_script_in(words);
}

}  // namespace trainspec::detail::azure_ml
