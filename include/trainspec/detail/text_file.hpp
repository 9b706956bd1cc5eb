#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/utf8.hpp>

namespace trainspec::detail {

/// A small file's text, however an editor saved it. Nothing if it is no text, or has more than `largest` bytes.
inline std::optional<std::string> read_text(const fs::path& path, std::size_t largest) {
    const std::string bytes = read_file(path, largest);
    return bytes.size() > largest ? std::nullopt : decode_text(bytes);
}

}  // namespace trainspec::detail
