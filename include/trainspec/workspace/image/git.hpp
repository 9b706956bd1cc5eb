#pragma once

#include <optional>
#include <string>
#include <vector>

#include <trainspec/detail/tool.hpp>
#include <trainspec/spec/problems.hpp>

namespace trainspec::detail::images {

/// Where an image's source came from.
struct Provenance {
    std::string commit;
    bool dirty = false;  ///< The source has changes, or new files, that the commit lacks.
};

/// What git prints, without its last newline.
inline std::string git_says(const Tool& git, const std::string& doing) {
    std::string said = run_tool(git).output_or(doing);
    if (said.ends_with('\n')) said.pop_back();
    return said;
}

/// Nothing if git is not installed, or the folder is in no repository with a commit.
inline std::optional<Provenance> provenance_of(const fs::path& folder) {
    try {
        return Provenance{
            git_says({.argv = {"git", "rev-parse", "--verify", "HEAD"}, .directory = folder}, ""),
            !git_says({.argv = {"git", "--no-optional-locks", "status", "--porcelain", "--", "."}, .directory = folder},
                      "")
                 .empty()};
    } catch (const ToolError&) {
        return std::nullopt;
    }
}

struct Checkout {
    fs::path folder;
    Provenance provenance;
};

/// Writes the folder as the commit has it under `scratch`. The user's own files and index are not touched.
/// `git archive` would leave out and rewrite what .gitattributes marks for export.
inline Checkout check_out(const fs::path& folder, const std::string& revision, const fs::path& scratch) {
    const std::string doing = "cannot check out " + shown(revision);
    const auto ask = [&](std::vector<std::string> words) {
        words.insert(words.begin(), {"git", "rev-parse"});
        return git_says({.argv = words, .directory = folder}, doing);
    };
    const std::string commit = ask({"--verify", revision + "^{commit}"});
    Tool git{.argv = {"git", "read-tree", commit}, .directory = ask({"--show-toplevel"})};
    git.environment["GIT_INDEX_FILE"] = scratch / "index";
    git_says(git, doing);
    git.argv = {"git", "checkout-index", "--all", "--prefix=" + (scratch / "tree/").native()};
    git_says(git, doing);
    const fs::path copy = scratch / "tree" / ask({"--show-prefix"});
    if (!fs::is_directory(copy)) throw ToolError{doing + ": it does not have the working folder"};
    return {copy, {commit, false}};
}

}  // namespace trainspec::detail::images
