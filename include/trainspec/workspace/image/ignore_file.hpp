#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/characters.hpp>
#include <trainspec/detail/split.hpp>

namespace trainspec::detail::images {

/// The patterns of a .dockerignore file. Matching takes time in proportion to the pattern times the path.
class IgnoreFile {
public:
    explicit IgnoreFile(std::string_view text = {}) {
        for (std::string_view line : split(text, '\n')) {
            if (line.starts_with('#')) continue;
            line = trimmed(line);
            const bool is_exception = line.starts_with('!');
            std::string glob = std::filesystem::path{trimmed(line.substr(is_exception ? 1 : 0))}.lexically_normal();
            glob.erase(0, glob.find_first_not_of('/'));
            if (glob.ends_with('/')) glob.pop_back();
            if (!glob.empty()) patterns_.push_back({std::move(glob), is_exception});
        }
    }

    /// The last pattern that matches the path, or a folder above it, decides.
    [[nodiscard]] bool ignores(std::string_view path) const {
        const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(),
                                       [path](const Pattern& pattern) { return covers(pattern.glob, path); });
        return last != patterns_.rend() && !last->is_exception;
    }

    /// False if no exception can match below this folder, so that an ignored dataset need not be walked.
    [[nodiscard]] bool may_keep_below(const std::string& folder) const {
        return std::any_of(patterns_.begin(), patterns_.end(), [below = folder + '/'](const Pattern& pattern) {
            const std::string fixed = pattern.glob.substr(0, pattern.glob.find_first_of("*?[\\"));
            return pattern.is_exception && (fixed.starts_with(below) || below.starts_with(fixed));
        });
    }

private:
    struct Pattern {
        std::string glob;
        bool is_exception;
    };

    /// The first `**/`, `**`, class, escaped character or plain one.
    static std::string_view first_token(std::string_view glob) {
        if (glob.starts_with("**")) return glob.substr(0, glob.starts_with("**/") ? 3 : 2);
        if (glob.starts_with('[') && glob.find(']') != std::string_view::npos)
            return glob.substr(0, glob.find(']') + 1);
        return glob.substr(0, glob.starts_with('\\') ? 2 : 1);
    }

    static bool takes(std::string_view token, char c) {
        if (token == "?") return c != '/';
        if (token.size() < 3) return token.back() == c;
        const char text[] = {c, '\0'};
        return ::fnmatch(std::string{token}.c_str(), text, FNM_PATHNAME) == 0;
    }

    /// Moves each place of the path that the pattern has reached on by one token.
    static std::vector<bool> step(const std::vector<bool>& reached, std::string_view token, std::string_view path) {
        std::vector<bool> next(reached.size());
        bool any_before = false;
        for (std::size_t at = 0; at != reached.size(); ++at) {
            const bool after_slash = at != 0 && path[at - 1] == '/';
            if (token == "**/") {
                next[at] = reached[at] || (any_before && after_slash);
            } else if (token == "**") {
                next[at] = reached[at] || any_before;
            } else if (token == "*") {
                next[at] = reached[at] || (at != 0 && next[at - 1] && !after_slash);
            } else if (at != 0 && reached[at - 1] && takes(token, path[at - 1])) {
                next[token == "?" ? end_of_character(path, at) : at] = true;
            }
            any_before = any_before || reached[at];
        }
        return next;
    }

    static std::size_t end_of_character(std::string_view path, std::size_t at) {
        while (at != path.size() && continues_character(path[at])) ++at;
        return at;
    }

    static bool covers(std::string_view glob, std::string_view path) {
        std::vector<bool> reached(path.size() + 1);
        reached[0] = true;
        while (!glob.empty()) {
            const std::string_view token = first_token(glob);
            glob.remove_prefix(token.size());
            reached = step(reached, token, path);
            if (std::find(reached.begin(), reached.end(), true) == reached.end()) return false;
        }
        for (std::size_t at = 0; at != path.size(); ++at) {
            if (reached[at] && path[at] == '/') return true;
        }
        return reached.back();
    }

    std::vector<Pattern> patterns_;
};

}  // namespace trainspec::detail::images
