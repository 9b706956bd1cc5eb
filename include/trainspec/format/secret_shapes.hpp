#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <trainspec/format/placeholders.hpp>

// Tells keys and passwords by their looks, so that a report can warn of them and never repeat them.

namespace trainspec::detail {

/// A long run of letters and digits that no person made up.
inline bool looks_random(std::string_view word) {
    constexpr std::size_t least = 16;
    for (std::size_t start = 0, end = 0; start < word.size(); start = end + 1) {
        end = std::min(word.find_first_of("_-", start), word.size());
        const std::string_view run = word.substr(start, end - start);
        const bool has_digit = std::any_of(run.begin(), run.end(), is_digit);
        if (run.size() >= least && std::any_of(run.begin(), run.end(), is_letter) &&
            (has_digit || std::count_if(run.begin(), run.end(), is_upper) > 6))
            return true;
    }
    return false;
}

inline bool has_key_prefix(std::string_view word) {
    for (const char* prefix :
         {"hf_", "sk-", "sk_live_", "AIza", "AKIA", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"}) {
        if (word.starts_with(prefix) && word.size() >= 20 && word.find("xxxx") == std::string_view::npos) return true;
    }
    return false;
}

inline bool looks_like_key(std::string_view text) {
    return !find_word(text, has_key_prefix).empty() || text.find("PRIVATE KEY-----") != std::string_view::npos;
}

inline bool is_name_of_secret(std::string_view name) {
    std::string lower;
    for (const char c : name) lower += to_lower(c);
    return (lower.ends_with("key") && lower != "key") || lower.ends_with("token") || lower.ends_with("secret") ||
           lower.ends_with("password");
}

/// A variable whose value should be a `secret`.
inline bool holds_secret(std::string_view name, std::string_view value) {
    if (looks_like_key(value)) return true;
    return is_name_of_secret(name) && value.size() >= 12 && !value.starts_with('/') &&
           !value.starts_with("projects/") && value.find("://") == std::string_view::npos &&
           value.find("$(") == std::string_view::npos && placeholder_in_text(value).empty() &&
           std::any_of(value.begin(), value.end(), is_digit);
}

/// With a star for each byte of what looks like a key, so that columns stay as they are.
inline std::string with_keys_hidden(std::string text) {
    find_word(text, [&text](std::string_view word) {
        if (has_key_prefix(word) || looks_random(word))
            std::fill_n(text.begin() + (word.data() - text.data()), word.size(), '*');
        return false;
    });
    return text;
}

}  // namespace trainspec::detail
