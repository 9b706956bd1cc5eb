#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/split.hpp>

// Tells source, configuration, environments and data apart by their names.

namespace trainspec::detail::workspace {

/// The folder in a working folder that holds its jobs' copies.
inline constexpr const char* own_folder = ".trainspec";

// Both lists have a space at each end. copy.sh gets them too.
inline constexpr std::string_view source_extensions =
    " .py .pyx .pyi .ipynb .sh .bash .sbatch .slurm .c .cc .cpp .cxx .cu .cuh .h .hpp .cmake .jl .lua .R .rs ";
inline constexpr std::string_view config_extensions = " .yaml .yml .json .jsonnet .toml .ini .cfg .conf .gin .args ";

inline bool has_extension(const fs::path& path, std::string_view extensions) {
    return path.has_extension() && extensions.find(' ' + path.extension().native() + ' ') != std::string_view::npos;
}

inline bool is_source(const fs::path& path) {
    const fs::path name = path.filename();
    return has_extension(name, source_extensions) || name == "CMakeLists.txt" || name == "Makefile";
}

inline bool is_config(const fs::path& path) {
    const std::string name = path.filename();
    return has_extension(path, config_extensions) || (name.starts_with("requirements") && name.ends_with(".txt"));
}

inline bool is_shared_library(const fs::path& path) {
    return path.extension() == ".so" || path.filename().native().find(".so.") != std::string::npos;
}

/// A file that describes a folder or keeps it in git.
inline bool is_folder_note(const fs::path& path) {
    const std::string name = path.filename();
    return name.starts_with("README") || name.starts_with("LICENSE") || name.starts_with(".git") || name == ".keep";
}

/// What trainspec, git and Python keep for themselves.
inline bool is_bookkeeping(std::string_view name) {
    return name == own_folder || name == ".git" || name == "__pycache__" || name == ".ipynb_checkpoints";
}

inline bool has_entry(const fs::path& folder, const fs::path& name) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(folder / name, ignored));
}

/// A virtual environment or one of conda's. Its files hold its own path, so a copy would not work.
inline bool is_environment(const fs::path& folder) {
    return has_entry(folder, "pyvenv.cfg") || has_entry(folder, "conda-meta");
}

inline bool is_build_folder(const fs::path& folder) {
    return has_entry(folder, "CMakeCache.txt") && !has_entry(folder, "CMakeLists.txt");
}

/// A file of the system or of an environment, which is installed and not the user's own code.
inline bool is_installed(const fs::path& file) {
    for (const char* prefix : {"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/"}) {
        if (file.native().starts_with(prefix) && !file.native().starts_with("/usr/src/")) return true;
    }
    for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
        if (is_environment(folder)) return true;
    }
    return false;
}

enum class Contents : unsigned char { code, some_data, bulk_data };

/// A dataset may hold millions of files, so only the first 2,000 entries of a folder are looked at.
inline Contents contents_of(const fs::path& folder) {
    std::error_code error;
    int entries_left = 2000;
    for (fs::recursive_directory_iterator entry{folder, fs::directory_options::skip_permission_denied, error}, end;
         !error && entry != end; entry.increment(error)) {
        if (is_source(entry->path())) return Contents::code;
        if (--entries_left == 0) return Contents::bulk_data;
        if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
    }
    return Contents::some_data;
}

/// Whether the path is a source file, or a folder with one.
inline bool holds_code(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored) ? contents_of(path) == Contents::code : is_source(path);
}

inline bool is_below(const fs::path& inner, const fs::path& outer) {
    return inner.native().starts_with((outer / "").native());
}

inline bool is_within(const fs::path& inner, const fs::path& outer) { return inner == outer || is_below(inner, outer); }

/// The path without links, dots or a final slash. It need not exist.
inline fs::path resolved(const fs::path& path) {
    std::error_code error;
    fs::path real = fs::weakly_canonical(path, error);
    if (error) real = path.lexically_normal();
    return real.has_filename() ? real : real.parent_path();
}

}  // namespace trainspec::detail::workspace
