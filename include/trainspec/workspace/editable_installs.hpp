#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <trainspec/workspace/snapshot.hpp>

// `pip install -e` leaves the project's path in a .pth file, or in the table of a finder module beside that.

namespace trainspec::detail::workspace {

/// The prefixes of every Python that the job may start. Its own scripts may activate any of them.
inline Paths python_prefixes(const Snapshot& snapshot, const Settings& settings) {
    Paths prefixes{"/usr/local"};
    const std::string path = lookup("PATH").value_or("");
    for (const std::string_view folder : split(path, ':')) prefixes.insert(fs::path{folder}.parent_path());
    for (const std::string& word : settings.argv()) {
        for (const std::string_view token : tokens_of(word))
            prefixes.insert((snapshot.working_folder / token).parent_path().parent_path());
    }
    prefixes.merge(read_paths(snapshot.folder / "linked"));
    for (const fs::path& named : read_paths(snapshot.folder / "for-trials"))
        prefixes.insert(named.parent_path().parent_path());
    if (const std::optional<std::string> home = lookup("HOME")) {
        prefixes.insert(*home + "/.local");
        const std::string known = read_ignore_file(*home + "/.conda/environments.txt");
        for (const std::string_view line : split(known, '\n')) prefixes.emplace(line);
        for (const fs::path& folder : entries_in(*home)) prefixes.insert(folder);
    }
    return prefixes;
}

/// Adds the folders of the project that one file of site-packages puts on Python's path.
inline void add_editable_folders(const Snapshot& snapshot, const fs::path& file, Paths& folders) {
    const std::string name = file.filename();
    const bool is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
    const std::string text = is_finder || name.ends_with(".pth") ? read_file(file, 65'536) : "";
    for (const std::string_view line : split(text, '\n')) {
        if (!is_finder && line.starts_with('/') && snapshot.has(resolved(trimmed(line))))
            folders.insert(resolved(trimmed(line)));
        if (!is_finder || !line.starts_with("MAPPING")) continue;
        const std::vector<std::string_view> parts = split(line, '\'');  // {'NAME': 'PATH', ...}
        for (std::size_t at = 1; at + 2 < parts.size(); at += 4) {
            const fs::path package = resolved(parts[at + 2]);
            if (!snapshot.has(package) && !snapshot.has(package.native() + ".py")) continue;
            if (package.filename() != parts[at]) {
                refuse_copy(
                    fmt::format("the editable package {} is in a folder of another name, so it cannot be "
                                "imported from a copy; install it without -e",
                                shown(parts[at])));
            }
            folders.insert(package.parent_path());
        }
    }
}

/// The folders of the project from which editable installs are imported. On PYTHONPATH, their copies come first.
inline Paths editable_folders(const Snapshot& snapshot, const Settings& settings) {
    Paths folders;
    for (const fs::path& prefix : python_prefixes(snapshot, settings)) {
        for (const fs::path& python : prefix.empty() ? std::vector<fs::path>{} : entries_in(prefix / "lib")) {
            if (!is_python(python.native())) continue;
            for (const char* packages : {"site-packages", "dist-packages"}) {
                for (const fs::path& file : entries_in(python / packages))
                    add_editable_folders(snapshot, file, folders);
            }
        }
    }
    return folders;
}

}  // namespace trainspec::detail::workspace
