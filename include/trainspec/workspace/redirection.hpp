#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <trainspec/workspace/mentions.hpp>

namespace trainspec::detail::workspace {

/// Gives the text that is to stand for an absolute path without links, or nothing to leave the path as it is.
using Redirect = std::function<std::optional<std::string>(const fs::path& path)>;

/// The longest existing path at the start of the text. It may hold spaces and other delimiters.
inline std::string_view existing_path_at(std::string_view text) {
    constexpr int most_delimiters = 8;
    std::string_view longest;
    std::size_t end = 0;
    for (int tries = 0; tries != most_delimiters && end != text.size(); ++tries) {
        end = std::min(text.find_first_of(path_delimiters, end + 1), text.size());
        if (std::error_code ignored; fs::exists(text.substr(0, end), ignored)) longest = text.substr(0, end);
    }
    return longest;
}

/// The text with its absolute paths redirected, wherever they stand in a flag, a list or a line of shell.
inline std::string redirected(std::string_view text, const Redirect& redirect) {
    std::string result;
    for (std::size_t at = 0; at != text.size();) {
        const bool may_start = text[at] == '/' && (at == 0 || path_delimiters.find(text[at - 1]) != std::string::npos);
        const std::string_view path = may_start ? existing_path_at(text.substr(at)) : "";
        if (path.empty()) {
            result += text[at++];
            continue;
        }
        const std::optional<std::string> other = redirect(resolved(path));
        result += other ? *other + (path.ends_with('/') ? "/" : "") : std::string{path};
        at += path.size();
    }
    return result;
}

/// Redirects the paths in a job's words, variables and shell lines.
inline void redirect_job(Settings& settings, const Redirect& redirect) {
    for (std::string& word : settings.command) word = redirected(word, redirect);
    for (std::string& word : settings.args) word = redirected(word, redirect);
    for (NamedText& variable : settings.env) variable.value = redirected(variable.value, redirect);
    for (GivenOption& given : settings.given) {
        if (given.name == option::shell.name) given.texts[0] = redirected(given.texts[0], redirect);
    }
}

}  // namespace trainspec::detail::workspace
