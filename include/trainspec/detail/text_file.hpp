#pragma once

#include <iconv.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/utf8.hpp>

namespace trainspec::detail {

/// Nothing if the bytes are not UTF-16.
inline std::optional<std::string> from_utf16(std::string bytes) {
    std::string text(2 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t space = text.size();
    const iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    if (std::bit_cast<std::intptr_t>(converter) == -1) throw_errno("cannot read UTF-16");
    ::iconv(converter, &from, &unread, &to, &space);
    ::iconv_close(converter);
    text.resize(text.size() - space);
    return unread == 0 ? std::optional{text} : std::nullopt;
}

/// A file's text as UTF-8 without a byte-order mark. It is nothing unless the file is UTF-8, or UTF-16 with that mark,
/// as Windows tools save it.
inline std::optional<std::string> decode_text(const std::string& bytes) {
    const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    std::optional<std::string> text =
        is_utf16 ? from_utf16(bytes) : bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
    return text && is_utf8(*text) && text->find('\0') == std::string::npos ? text : std::nullopt;
}

/// A small file's text, however an editor saved it. Nothing if it is no text, or has more than `largest` bytes.
inline std::optional<std::string> read_text(const fs::path& path, std::size_t largest) {
    const std::string bytes = read_file(path, largest);
    return bytes.size() > largest ? std::nullopt : decode_text(bytes);
}

}  // namespace trainspec::detail
