#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/text.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/spec/problems.hpp>

namespace trainspec::detail::workspace {

/// The commit that a job's code came from.
struct Provenance {
    std::string commit;
    bool dirty = false;  ///< The project has changes, or new files, that the commit lacks.
};

/// A call of git in that folder. It starts no program that the repository's configuration names, and ignores the
/// variables of a hook that the launcher may run in.
inline Tool git_in(const fs::path& folder, std::vector<std::string> words) {
    words.insert(words.begin(), {"git", "--no-optional-locks", "-c", "core.fsmonitor=false"});
    Tool git{.argv = std::move(words), .directory = folder};
    for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) git.environment.erase(name);
    return git;
}

/// Nothing if git is not installed, or if it fails.
inline std::optional<std::string> ask_git(const fs::path& folder, std::vector<std::string> words) {
    if (!find_program("git")) return std::nullopt;
    ToolResult answer = run_tool(git_in(folder, std::move(words)));
    return answer.ok() ? std::optional{std::move(answer.output)} : std::nullopt;
}

/// Nothing if the folder is in no repository with a commit.
inline std::optional<Provenance> provenance_of(const fs::path& folder) {
    constexpr std::string_view label = "# branch.oid ";
    const std::string status =
        ask_git(folder, {"status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal"})
            .value_or("");
    Provenance found;
    for (const std::string_view line : split(status, '\n')) {
        if (line.starts_with(label)) found.commit = line.substr(label.size());
        found.dirty = found.dirty || (!line.empty() && !line.starts_with('#'));
    }
    return found.commit.empty() || found.commit == "(initial)" ? std::nullopt : std::optional{found};
}

/// Writes the commit's files under `scratch/tree`. The user's own files and index are not touched.
/// `git archive` would leave out and rewrite what .gitattributes marks for export.
inline Provenance check_out(const fs::path& folder, const std::string& revision, const fs::path& scratch) {
    const auto run = [&](const fs::path& in, std::vector<std::string> words) {
        Tool git = git_in(in, std::move(words));
        git.environment["GIT_INDEX_FILE"] = scratch / "index";
        return std::string{trimmed(run_tool(git).output_or("cannot check out " + shown(revision)))};
    };
    const std::string commit = run(folder, {"rev-parse", "--verify", revision + "^{commit}"});
    const fs::path top = run(folder, {"rev-parse", "--show-toplevel"});
    run(top, {"read-tree", commit + ':' + run(folder, {"rev-parse", "--show-prefix"})});
    run(top, {"checkout-index", "--all", "--prefix=" + (scratch / "tree/").native()});
    return {commit, false};
}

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
