#pragma once

#include <cstddef>
#include <string_view>

#include <trainspec/detail/raw_text.hpp>

namespace trainspec::detail {

/// Text held by value, so that it can be part of a template argument.
/// Text that does not fit ends in "...", and so never passes for a shorter name.
template <std::size_t capacity>
struct FixedText {
    char chars[capacity + 1]{};
    std::size_t size = 0;

    constexpr void append(const char* text, std::size_t length) {
        const bool fits = length <= capacity - size;
        const std::size_t taken = fits ? length : capacity - size;
        copy_text(chars + size, text, taken);
        size += taken;
        if (!fits) chars[size - 1] = chars[size - 2] = chars[size - 3] = '.';
    }

    constexpr void shorten(std::size_t length) {
        while (size > length) chars[--size] = '\0';
    }

    [[nodiscard]] constexpr std::string_view view() const { return {chars, size}; }

    constexpr bool operator==(const FixedText& other) const {
        return size == other.size && same_text(chars, other.chars, size);
    }
};

}  // namespace trainspec::detail
