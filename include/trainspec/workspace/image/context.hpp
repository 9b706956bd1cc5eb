#pragma once

#include <fcntl.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text_file.hpp>
#include <trainspec/workspace/image/ignore_file.hpp>
#include <trainspec/workspace/image/program.hpp>
#include <trainspec/workspace/image/source_files.hpp>

// Chooses the files that a builder gets.

namespace trainspec::detail::images {

/// One member of a build context. Owners, times and all modes but "executable" are dropped, as git drops them.
struct Member {
    enum class Kind : unsigned char { folder, link, file, text };
    Kind kind = Kind::folder;
    std::string content = {};  ///< The link's target, the file's path on this machine, or the text itself.
    bool is_executable = true;
};

/// By path, and so in one order whatever the file system's.
using Context = std::map<std::string, Member>;

/// The file that the path leads to.
inline Member file_member(const fs::path& path) {
    return {Member::Kind::file, path, (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none};
}

/// Whether a link with that text, at that relative path, points out of the tree that it is in.
inline bool leaves_the_tree(const fs::path& path, const fs::path& text) {
    return text.is_absolute() || *(path.parent_path() / text).lexically_normal().begin() == "..";
}

/// Keeps what jobs write into this folder out of the images that are built later.
inline void mark_as_output(const fs::path& folder) { open_file(folder / output_marker, O_WRONLY | O_CREAT); }

/// The working folder, as an image may hold it.
class SourceTree {
public:
    /// `excluded` are further files and folders to leave out.
    SourceTree(const fs::path& root, const std::vector<fs::path>& excluded) : root_{fs::canonical(root)} {
        for (const fs::path& path : excluded) {
            std::error_code ignored;
            excluded_.push_back(fs::weakly_canonical(root_ / path, ignored));
        }
        const fs::path file = root_ / ".dockerignore";
        if (!fs::exists(file)) return;
        constexpr std::size_t largest = std::size_t{1} << 20U;
        const std::optional<std::string> text = read_text(file, largest);
        if (!text) throw FormatError{file.native() + ": it is not text of at most 1 MiB"};
        ignored_ = IgnoreFile{*text};
    }

    [[nodiscard]] const fs::path& root() const { return root_; }

    /// Takes the folder for a job's output folder, even if no job has marked it yet.
    void leave_out_output(const fs::path& folder) {
        std::error_code ignored;
        output_ = normal_folder(fs::weakly_canonical(root_ / folder, ignored));
    }

    /// Adds a file or folder of the tree, by its normal relative path, under `prefix`. Links within the tree stay
    /// links. What `is_named` by the job is packed even if it is a job's output, or a link to data elsewhere.
    void add_to(Context& context, const std::string& prefix, const std::string& path = "",
                bool is_named = false) const {
        add({context, prefix, is_named ? path : ""}, path, path.empty() ? root_ : root_ / path, {root_});
    }

private:
    struct Target {
        Context& context;
        const std::string& prefix;
        std::string named;  ///< Empty if the job did not name it.
    };

    static fs::path normal_folder(const fs::path& path) { return path.has_filename() ? path : path.parent_path(); }

    /// `place` is where the member is on this machine, and `trees` are the folders that links have led through.
    void add(const Target& to, const std::string& path, const fs::path& place,
             const std::vector<fs::path>& trees) const {
        const fs::file_status status = fs::symlink_status(place);
        if (!path.empty() && (is_never_packed(place, status) || (to.named.empty() && is_output(place, status)))) return;
        const bool is_kept = path.empty() || !ignored_.ignores(path);
        if (fs::is_directory(status) && (is_kept || ignored_.may_keep_below(path))) {
            if (is_kept && !path.empty()) to.context[to.prefix + path] = {};
            for (const fs::directory_entry& entry : fs::directory_iterator{place}) {
                add(to, fs::path{path} / entry.path().filename(), entry.path(), trees);
            }
        } else if (is_kept && fs::is_symlink(status)) {
            add_link(to, path, place, trees);
        } else if (is_kept && fs::is_regular_file(status)) {
            to.context[to.prefix + path] = file_member(place);
        }
    }

    /// A link that leaves the tree would be dead in the image, so the code that it leads to is packed in its place.
    void add_link(const Target& to, const std::string& path, const fs::path& place, std::vector<fs::path> trees) const {
        std::error_code is_dead;
        const fs::path real = fs::canonical(place, is_dead);
        fs::path text = fs::read_symlink(place);
        const bool is_inside = !is_dead && (real == root_ || is_below(real, root_));
        const auto goes_round = [&real](const fs::path& tree) { return tree == real || is_below(tree, real); };
        if (!is_dead && !is_inside && (path == to.named || holds_code(real)) &&
            std::none_of(trees.begin(), trees.end(), goes_round)) {
            trees.push_back(real);
            return add(to, path, real, trees);
        }
        if (is_inside && leaves_the_tree(path, text)) text = real.lexically_relative((root_ / path).parent_path());
        to.context[to.prefix + path] = {Member::Kind::link, text};
    }

    [[nodiscard]] bool is_output(const fs::path& place, fs::file_status status) const {
        const auto is_marked = [this](const fs::path& folder) {
            std::error_code ignored;
            return folder == output_ || fs::exists(folder / output_marker, ignored);
        };
        if (!fs::is_directory(status)) return place.filename() == output_marker;
        const fs::path name = place.filename();
        const bool is_part =
            (name == "model" || name == "checkpoints" || name == "logs") && is_marked(place.parent_path());
        return (is_part || is_marked(place)) && !holds_code(place);
    }

    /// What may hold secrets, and what local builds and runs leave behind, which would change the hash each time.
    [[nodiscard]] bool is_never_packed(const fs::path& place, fs::file_status status) const {
        const std::string name = place.filename();
        if (name == ".git" || name == ".env" || name.starts_with(".env.") || name == "__pycache__" ||
            name == ".ipynb_checkpoints") {
            return true;
        }
        if (std::find(excluded_.begin(), excluded_.end(), place) != excluded_.end()) return true;
        const auto has = [&place](const char* file) {
            std::error_code ignored;
            return fs::exists(place / file, ignored);
        };
        return fs::is_directory(status) && (has("pyvenv.cfg") || (has("CMakeCache.txt") && !has("CMakeLists.txt")));
    }

    fs::path root_;
    fs::path output_;
    std::vector<fs::path> excluded_;
    IgnoreFile ignored_;
};

}  // namespace trainspec::detail::images
