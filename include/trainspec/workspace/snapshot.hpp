#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/detail/linux_calls.hpp>
#include <trainspec/workspace/selection.hpp>

// A snapshot is the project as it was at a submit. No job runs in it, so it serves any number of later copies:
//
//     tree/PATH     each copied file, under its absolute path
//     linked        the entries that were beside those files, each ended by a zero byte
//     for-trials    what a sweep's trials get links to, in the same form
//     data          the copied files that an awaited job may rewrite, likewise
//     index.json    written last

namespace trainspec::detail::workspace {

/// Copies a file with its mode and its time, by a reflink where the file system has those. Builds and Python's caches
/// go by the time.
inline void copy_file(const fs::path& from, const fs::path& to) {
    const Descriptor source = open_file(from, O_RDONLY);
    struct stat facts {};
    if (::fstat(source.get(), &facts) != 0) throw_errno("cannot read ", from.native());
    const Descriptor copy = open_file(to, O_WRONLY | O_CREAT | O_EXCL, facts.st_mode & 0777U);
    if (!linux_calls::clone_file(source.get(), copy.get())) {
        char buffer[65'536];
        while (const std::size_t count = read_some(source.get(), buffer, sizeof buffer, from.native()))
            write_all(copy.get(), {buffer, count}, to.native());
    }
    const timespec times[] = {{0, UTIME_NOW}, facts.st_mtim};
    ::futimens(copy.get(), times);
}

struct Snapshot {
    fs::path folder;  ///< The snapshot's own.
    fs::path root;    ///< The project's.
    fs::path working_folder;
    std::size_t files = 0;
    std::uint64_t bytes = 0;
    std::vector<std::string> library_folders = {};

    /// Nothing if the folder holds no whole snapshot.
    static std::optional<Snapshot> open(const fs::path& folder) {
        if (!fs::exists(folder / "index.json")) return std::nullopt;
        const Json index = parse_json(read_file(folder / "index.json"));
        return Snapshot{resolved(folder),  text_at(index, "/root"), text_at(index, "/working_folder"),
                        index.at("files"), index.at("bytes"),       index.at("library_folders")};
    }

    /// Throws `InvalidSpec` if the project's files, apart from its programs, come to more than `most_bytes`.
    static Snapshot take(const Project& project, const Selection& selection, const fs::path& folder,
                         std::uint64_t most_bytes, const Monitor& monitor) {
        std::map<std::string, fs::path> files = selection.files();
        lay_first_format_over(files, project, folder);
        Snapshot made{resolved(folder), project.root(), project.folder(), files.size()};
        for (const auto& [path, content] : files) {
            if (fs::is_symlink(content)) continue;
            const std::uintmax_t size = fs::file_size(content);
            made.bytes += size;
            if (is_shared_library(path) || selection.mentions().programs().contains(path)) most_bytes += size;
        }
        if (made.bytes > most_bytes) {
            refuse_copy(
                fmt::format("the project holds {} in small files, which is too much to copy; name its data in "
                            ".gitignore",
                            format_size(made.bytes)));
        }
        fs::remove_all(folder / "tree");  // Whoever began it was cut off.
        make_folders(made.copy_of(project.folder()));
        fs::path parent;
        for (const auto& [path, content] : files) {
            monitor.check();
            const fs::path copy = made.copy_of(path);
            if (parent != copy.parent_path()) make_folders(parent = copy.parent_path());
            if (fs::is_symlink(content)) {
                fs::create_symlink(made.link_text(path, fs::read_symlink(content)), copy);
            } else {
                workspace::copy_file(content, copy);
            }
        }
        made.library_folders.assign(selection.library_folders().begin(), selection.library_folders().end());
        made.write_index(selection);
        return made;
    }

    /// Where the snapshot keeps an absolute path.
    [[nodiscard]] fs::path copy_of(const fs::path& path) const { return folder.native() + "/tree" + path.native(); }

    /// Whether it has that file, or that folder of the project.
    [[nodiscard]] bool has(const fs::path& path) const {
        std::error_code ignored;
        const fs::file_status status = fs::symlink_status(copy_of(path), ignored);
        return fs::is_regular_file(status) || (fs::is_directory(status) && is_within(path, root));
    }

private:
    /// An absolute link into the project would lead out of the copy.
    [[nodiscard]] fs::path link_text(const fs::path& link, const fs::path& text) const {
        const bool leads_back = text.is_absolute() && is_within(resolved(text), root);
        return leads_back ? resolved(text).lexically_relative(link.parent_path()) : text;
    }

    void write_index(const Selection& selection) const {
        for (const auto& [name, paths] : {std::pair{"linked", &selection.linked()},
                                          {"for-trials", &selection.shared_with_trials()},
                                          {"data", &selection.data()}})
            write_all(open_file(folder / name, O_WRONLY | O_CREAT | O_TRUNC).get(), zero_terminated(*paths), name);
        write_file(folder / "index.json", to_text({{"root", root},
                                                   {"working_folder", working_folder},
                                                   {"files", files},
                                                   {"bytes", bytes},
                                                   {"library_folders", library_folders}}));
    }

    /// Migrates a snapshot of release 0.2. That has only the Python source in `code/`, or the program in `program/` and
    /// `libraries/`, and these take the place of today's files.
    static void lay_first_format_over(std::map<std::string, fs::path>& files, const Project& project,
                                      const fs::path& folder) {
        if (!fs::exists(folder / "snapshot.json")) return;
        for (auto& [path, content] : files) {
            const fs::path name = fs::path{path}.filename();
            for (const fs::path& old : {folder / "program" / name, folder / "libraries" / name}) {
                if (fs::is_regular_file(fs::symlink_status(old))) content = old;
            }
        }
        std::error_code absent;
        for (const fs::directory_entry& old : fs::recursive_directory_iterator{folder / "code", absent}) {
            if (!old.is_symlink() && old.is_regular_file() && !old.path().filename().native().starts_with('.'))
                files[project.folder() / old.path().lexically_relative(folder / "code")] = old;
        }
    }
};

}  // namespace trainspec::detail::workspace
