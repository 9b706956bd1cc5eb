#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text_file.hpp>
#include <trainspec/image/ignore_file.hpp>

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

/// The working folder, as an image may hold it.
class SourceTree {
public:
    /// `withheld` are further files and folders to leave out.
    SourceTree(const fs::path& root, const std::vector<fs::path>& withheld) : root_{fs::canonical(root)} {
        for (const fs::path& path : withheld) {
            std::error_code ignored;
            withheld_.push_back(fs::weakly_canonical(root_ / path, ignored));
        }
        const fs::path file = root_ / ".dockerignore";
        if (!fs::exists(file)) return;
        constexpr std::size_t largest = std::size_t{1} << 20U;
        const std::optional<std::string> text = read_text(file, largest);
        if (!text) throw FormatError{file.native() + ": it is not text of at most 1 MiB"};
        ignored_ = IgnoreFile{*text};
    }

    [[nodiscard]] const fs::path& root() const { return root_; }

    /// Adds a file or folder of the tree, by its normal relative path, under `prefix`. Links stay links.
    void add_to(Context& context, const std::string& prefix, const std::string& path = "") const {
        const fs::path place = path.empty() ? root_ : root_ / path;
        const fs::file_status status = fs::symlink_status(place);
        if (!path.empty() && is_never_packed(place, status)) return;
        const bool is_kept = path.empty() || !ignored_.ignores(path);
        if (fs::is_directory(status) && (is_kept || ignored_.may_keep_below(path))) {
            if (is_kept && !path.empty()) context[prefix + path] = {};
            for (const fs::directory_entry& entry : fs::directory_iterator{place}) {
                add_to(context, prefix, fs::path{path} / entry.path().filename());
            }
        } else if (is_kept && fs::is_symlink(status)) {
            context[prefix + path] = {Member::Kind::link, fs::read_symlink(place)};
        } else if (is_kept && fs::is_regular_file(status)) {
            context[prefix + path] = file_member(place);
        }
    }

private:
    /// What may hold secrets, and what local builds and runs leave behind, which would change the hash each time.
    [[nodiscard]] bool is_never_packed(const fs::path& place, fs::file_status status) const {
        const std::string name = place.filename();
        if (name == ".git" || name == ".env" || name.starts_with(".env.") || name == "__pycache__" ||
            name == ".ipynb_checkpoints") {
            return true;
        }
        if (std::find(withheld_.begin(), withheld_.end(), place) != withheld_.end()) return true;
        const auto has = [&place](const char* file) {
            std::error_code ignored;
            return fs::exists(place / file, ignored);
        };
        return fs::is_directory(status) && (has("pyvenv.cfg") || (has("CMakeCache.txt") && !has("CMakeLists.txt")));
    }

    fs::path root_;
    std::vector<fs::path> withheld_;
    IgnoreFile ignored_;
};

}  // namespace trainspec::detail::images
