#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/constexpr_text.hpp>

namespace trainspec::detail {

/// The parts of `text` between separators, empty ones too.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
        parts.push_back(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    parts.push_back(text);
    return parts;
}

/// Without white space at either end.
inline std::string_view trimmed(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    return text.substr(0, text.find_last_not_of(space) + 1);
}

inline bool holds_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
    return std::any_of(phrases.begin(), phrases.end(),
                       [text](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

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

/// Whether the program, given by its name or its path, is a shell.
inline bool is_shell(std::string_view program) {
    constexpr std::string_view shells[] = {"sh", "bash", "dash", "ash", "zsh", "ksh", "csh", "tcsh", "fish"};
    return std::find(std::begin(shells), std::end(shells), program.substr(program.rfind('/') + 1)) != std::end(shells);
}

/// One word for any POSIX shell.
inline std::string quote_sh(std::string_view text) {
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == ','; };
    if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string{text};
    std::string quoted = "'";
    for (const char c : text) quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
    return quoted + '\'';
}

/// The number that all of `text` spells, whatever the locale.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const char* const end = text.data() + text.size();
    if constexpr (requires { std::from_chars(end, end, number); }) {
        const auto [stop, error] = std::from_chars(text.data(), end, number);
        if (error != std::errc{} || stop != end) return std::nullopt;
    } else {  // Before its release 20, libc++ has that only for integers.
        std::istringstream stream{std::string{text}};
        stream.imbue(std::locale::classic());
        if (text.starts_with('+') || text.find_first_of("xX") != std::string_view::npos ||
            !(stream >> std::noskipws >> number) || !stream.eof())
            return std::nullopt;
    }
    return number;
}

inline std::optional<double> read_real(std::string_view text) {
    const std::optional<double> number = parse_number<double>(text.substr(text.starts_with('+') ? 1 : 0));
    return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace trainspec::detail
