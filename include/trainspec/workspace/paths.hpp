#pragma once

#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/workspace/file_kinds.hpp>

// Lists of paths, in memory, in files and in messages.

namespace trainspec::detail::workspace {

using Paths = std::set<fs::path>;

/// Empty if the folder cannot be read.
inline std::vector<fs::path> entries_in(const fs::path& folder) {
    std::error_code absent;
    return {fs::directory_iterator{folder, absent}, fs::directory_iterator{}};
}

/// A path may hold any byte but zero, so that ends each one in a file.
inline std::string zero_terminated(const Paths& paths) {
    std::string bytes;
    for (const fs::path& path : paths) bytes.append(path.native()) += '\0';
    return bytes;
}

/// Empty if there is no such file.
inline Paths read_paths(const fs::path& file) {
    Paths paths;
    const std::string bytes = fs::exists(file) ? read_file(file) : "";
    for (const std::string_view path : split(bytes, '\0')) {
        if (!path.empty()) paths.emplace(path);
    }
    return paths;
}

/// Up to three names, for a message.
inline std::string some_of(const Paths& paths, const fs::path& base) {
    std::vector<std::string> names;
    for (auto path = paths.begin(); path != paths.end() && names.size() != 3; ++path)
        names.push_back(shown(path->lexically_relative(base).native()));
    return fmt::format("{}{}", fmt::join(names, ", "),
                       paths.size() > 3 ? fmt::format(" and {} more", paths.size() - 3) : "");
}

}  // namespace trainspec::detail::workspace
