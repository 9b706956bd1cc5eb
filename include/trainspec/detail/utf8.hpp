#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/characters.hpp>

namespace trainspec::detail {

/// Removes the first character from non-empty `text` and returns it, or returns nothing if that is not UTF-8.
inline std::optional<char32_t> take_character(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const std::size_t size = lead < 0x80   ? 1
                             : lead < 0xc2 ? 0
                             : lead < 0xe0 ? 2
                             : lead < 0xf0 ? 3
                             : lead < 0xf5 ? 4
                                           : 0;
    if (size == 0 || size > text.size()) return std::nullopt;
    char32_t code = size == 1 ? lead : lead & (0x7fU >> size);
    for (const char c : text.substr(1, size - 1)) {
        if (!continues_character(c)) return std::nullopt;
        code = code << 6U | (static_cast<unsigned char>(c) & 0x3fU);
    }
    constexpr char32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (code < least[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return std::nullopt;
    text.remove_prefix(size);
    return code;
}

inline bool is_utf8(std::string_view text) {
    while (!text.empty()) {
        if (!take_character(text)) return false;
    }
    return true;
}

inline void append_character(std::string& text, char32_t code) {
    constexpr unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(leads[rest] | code >> (6 * rest));
    while (rest-- != 0) text += static_cast<char>(0x80U | ((code >> (6 * rest)) & 0x3fU));
}

}  // namespace trainspec::detail
