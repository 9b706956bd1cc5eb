#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/format/document.hpp>
#include <trainspec/format/placeholders.hpp>
#include <trainspec/spec/secret_rules.hpp>

// Finds the credentials in a file, so that a report can name their lines and never repeat them.

namespace trainspec::detail {

/// Each format lists its variables under a key that starts with `env`, as a map or as pairs of `name` and `value`.
inline std::optional<Problem> exposure_at(const Document& document, const Json::json_pointer& pointer,
                                          std::string_view value) {
    const Json::json_pointer parent = pointer.parent_pointer();
    if (pointer.back() == "value") {
        if (const std::string name = document.text((parent / "name").to_string()); !name.empty())
            return exposure_of_variable(name, value);
    }
    if (!parent.empty() && folded(parent.back()).starts_with("env")) return exposure_of_variable(pointer.back(), value);
    if (holds_credential(value)) return exposed_credential("this value");
    return std::nullopt;
}

/// Reports each credential at its own line. It covers the fields that trainspec passes on without modelling them.
inline void report_credentials(const Document& document, const Json& value, const Json::json_pointer& pointer,
                               Diagnostics& found) {
    if (value.is_structured()) {
        for (const auto& member : value.items())
            report_credentials(document, member.value(), pointer / member.key(), found);
    } else if (value.is_string() && !pointer.empty()) {
        if (const auto problem = exposure_at(document, pointer, value.get_ref<const std::string&>()))
            found.add(*problem, document.location(pointer.to_string()));
    }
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
