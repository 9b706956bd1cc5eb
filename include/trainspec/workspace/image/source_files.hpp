#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <system_error>

#include <trainspec/detail/files.hpp>

// Tells code from data without reading either.
namespace trainspec::detail::images {

inline bool is_source_file(const fs::path& path) {
    const std::initializer_list<std::string_view> kinds = {".py",  ".c", ".cc",  ".cpp",  ".cu",
                                                           ".cuh", ".h", ".hpp", ".cmake"};
    return std::find(kinds.begin(), kinds.end(), path.extension().native()) != kinds.end() ||
           path.filename() == "CMakeLists.txt";
}

/// Whether the path is a source file, or a folder with one. A dataset may hold millions of files, so only the first
/// entries of a folder are looked at.
inline bool holds_code(const fs::path& path) {
    std::error_code error;
    if (!fs::is_directory(path, error)) return is_source_file(path);
    int entries_left = 2000;
    for (fs::recursive_directory_iterator entry{path, fs::directory_options::skip_permission_denied, error}, end;
         !error && entry != end && --entries_left != 0; entry.increment(error)) {
        if (is_source_file(entry->path())) return true;
        if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
    }
    return false;
}

inline bool is_below(const fs::path& inner, const fs::path& outer) {
    return inner.native().starts_with((outer / "").native());
}

}  // namespace trainspec::detail::images
