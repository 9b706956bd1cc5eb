#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/characters.hpp>

namespace trainspec::detail {

/// A C++ string literal. Octal escapes end after three digits, as hexadecimal ones do not.
inline std::string quote_cpp(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) {
        if (c == '\n') {
            quoted += "\\n";
        } else if (is_control(c)) {
            quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        } else {
            if (c == '"' || c == '\\' || (c == '?' && quoted.back() == '?')) quoted += '\\';
            quoted += c;
        }
    }
    return quoted + '"';
}

}  // namespace trainspec::detail
