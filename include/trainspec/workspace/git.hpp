#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

}  // namespace trainspec::detail::workspace
