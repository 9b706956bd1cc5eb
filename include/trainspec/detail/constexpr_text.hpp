#pragma once

#include <cstddef>
#include <string_view>

namespace trainspec::detail {

/// std::char_traits::compare, without the calls for each character that make it slow at compile time.
constexpr bool same_text(const char* left, const char* right, std::size_t size) {
#ifdef __clang__
    return __builtin_memcmp(left, right, size) == 0;
#else
    while (size != 0 && left[size - 1] == right[size - 1]) --size;
    return size == 0;
#endif
}

/// Likewise std::char_traits::copy.
constexpr void copy_text(char* to, const char* from, std::size_t size) {
#ifdef __clang__
    if (size != 0) __builtin_memcpy(to, from, size);
#else
    for (std::size_t i = 0; i != size; ++i) to[i] = from[i];
#endif
}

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

// <cctype> is neither constexpr nor free of the locale.

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_lower(c) || is_upper(c); }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

/// True for every byte of a UTF-8 character but its first.
constexpr bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

/// The length of UTF-8 text in characters.
constexpr std::size_t count_characters(std::string_view text) {
    std::size_t count = 0;
    for (const char c : text) count += continues_character(c) ? 0U : 1U;
    return count;
}

/// How many characters must be added, dropped or changed to turn one name into the other, ignoring case.
/// Only the first 24 count, which keeps a search of the catalog within the compilers' default constexpr limits.
constexpr int edit_distance(std::string_view typed, std::string_view known) {
    constexpr std::size_t longest = 24;
    const std::size_t rows = known.size() < longest ? known.size() : longest;
    const std::size_t columns = typed.size() < longest ? typed.size() : longest;
    char letters[longest]{};
    int costs[longest + 1]{};
    for (std::size_t j = 0; j != columns; ++j) {
        letters[j] = to_lower(typed[j]);
        costs[j + 1] = costs[j] + 1;
    }
    for (std::size_t i = 0; i != rows; ++i) {
        const char letter = to_lower(known[i]);
        int diagonal = costs[0]++;
        for (std::size_t j = 0; j != columns; ++j) {
            const int change = diagonal + (letters[j] == letter ? 0 : 1);
            diagonal = costs[j + 1];
            const int gap = (costs[j] < diagonal ? costs[j] : diagonal) + 1;
            costs[j + 1] = change < gap ? change : gap;
        }
    }
    return costs[columns];
}

}  // namespace trainspec::detail
