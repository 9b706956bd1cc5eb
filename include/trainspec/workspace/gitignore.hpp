#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/split.hpp>

namespace trainspec::detail::workspace {

/// The patterns of the .gitignore files of a folder that is no repository, by the rules of gitignore(5).
class GitIgnore {
public:
    /// `folder` is the file's, relative to the top and empty for the top itself. Add a folder's file after its
    /// parents'.
    void add(const std::string& folder, std::string_view text) {
        for (std::string_view line : split(text, '\n')) {
            while (line.ends_with('\r') || (line.ends_with(' ') && !line.ends_with("\\ "))) line.remove_suffix(1);
            if (line.starts_with('#')) continue;
            Pattern pattern{folder.empty() ? "" : folder + '/', {}, line.starts_with('!'), line.ends_with('/')};
            line.remove_prefix(pattern.is_exception ? 1 : 0);
            line.remove_suffix(pattern.is_for_folders ? 1 : 0);
            if (line.empty()) continue;
            if (line.find('/') == std::string_view::npos) pattern.parts.emplace_back("**");
            for (const std::string_view part : split(line.substr(line.starts_with('/') ? 1 : 0), '/'))
                pattern.parts.emplace_back(part);
            // A final ** matches everything inside a folder, but not the folder itself.
            if (pattern.parts.back() == "**") pattern.parts.emplace_back("*");
            patterns_.push_back(std::move(pattern));
        }
    }

    /// The last pattern that matches decides. The caller does not enter a folder that is ignored.
    [[nodiscard]] bool ignores(const std::string& path, bool is_folder) const {
        const char* const name = path.c_str() + (path.rfind('/') + 1);
        const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const Pattern& pattern) {
            return (is_folder || !pattern.is_for_folders) && ::fnmatch(pattern.parts.back().c_str(), name, 0) == 0 &&
                   path.starts_with(pattern.folder) && matches(pattern.parts, path.substr(pattern.folder.size()));
        });
        return last != patterns_.rend() && !last->is_exception;
    }

private:
    struct Pattern {
        std::string folder;
        std::vector<std::string> parts;
        bool is_exception;
        bool is_for_folders;
    };

    static bool matches(const std::vector<std::string>& parts, const std::string& path) {
        const std::vector<std::string_view> names = split(path, '/');
        std::vector<bool> reached(names.size() + 1);
        reached[0] = true;
        for (const std::string& part : parts) {
            std::vector<bool> next(reached.size());
            for (std::size_t at = 0; at != reached.size(); ++at) {
                if (part == "**") {
                    next[at] = reached[at] || (at != 0 && next[at - 1]);
                } else if (at != 0 && reached[at - 1]) {
                    next[at] = ::fnmatch(part.c_str(), std::string{names[at - 1]}.c_str(), 0) == 0;
                }
            }
            reached = next;
        }
        return reached.back();
    }

    std::vector<Pattern> patterns_;
};

}  // namespace trainspec::detail::workspace
