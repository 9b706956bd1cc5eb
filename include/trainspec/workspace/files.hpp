#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/constexpr_text.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/join.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/spec/problems.hpp>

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

// Lists of paths, in memory, in files and in messages.

using Paths = std::set<fs::path>;

/// Empty if the folder cannot be read.
inline std::vector<fs::path> entries_in(const fs::path& folder) {
    std::error_code absent;
    return {fs::directory_iterator{folder, absent}, fs::directory_iterator{}};
}

/// A path may hold any byte but zero, so that ends each one in a file.
inline std::string zero_terminated(const Paths& paths) {
    std::string bytes;
    for (const fs::path& path : paths) bytes.append(path.native()) += '\0';
    return bytes;
}

/// Empty if there is no such file.
inline Paths read_paths(const fs::path& file) {
    Paths paths;
    const std::string bytes = fs::exists(file) ? read_file(file) : "";
    for (const std::string_view path : split(bytes, '\0')) {
        if (!path.empty()) paths.emplace(path);
    }
    return paths;
}

/// Up to three names, for a message.
inline std::string some_of(const Paths& paths, const fs::path& base) {
    std::vector<std::string> names;
    for (auto path = paths.begin(); path != paths.end() && names.size() != 3; ++path)
        names.push_back(shown(path->lexically_relative(base).native()));
    return fmt::format("{}{}", fmt::join(names, ", "),
                       paths.size() > 3 ? fmt::format(" and {} more", paths.size() - 3) : "");
}

// Recognises private keys, and the files in which well-known tools keep a login.

/// `path` is relative to the project, so that the folders above the project do not count.
inline bool has_credential_name(const fs::path& path) {
    const std::string name = path.filename();
    const std::string whole = '/' + path.native() + '/';
    return name.ends_with(".env") || name.starts_with(".env.") ||
           has_extension(path, " .p12 .pfx .ppk .jks .keytab ") ||
           holds_any(whole, {"/.ssh/",
                             "/.gnupg/",
                             "/.aws/",
                             "/.azure/",
                             "/.kube/",
                             "/.config/gcloud/",
                             "/.config/gh/",
                             "/.docker/config.json/",
                             "/containers/auth.json/",
                             "huggingface/token/",
                             "huggingface/stored_tokens/",
                             "/.netrc/",
                             "/_netrc/",
                             "/.git-credentials/",
                             "/.pypirc/",
                             "/.npmrc/",
                             "/.pgpass/",
                             "/.s3cfg/",
                             "/.boto/",
                             "/.envrc/",
                             "/.vault-token/",
                             "/.databrickscfg/",
                             "/kaggle.json/",
                             "/rclone.conf/",
                             "/kubeconfig/",
                             "/application_default_credentials.json/"});
}

/// A PEM block, as text or inside JSON. Code that only mentions the header has no line of base64 after it.
inline bool holds_private_key(std::string_view bytes) {
    constexpr std::size_t shortest_line = 40;
    const auto is_base64 = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '/'; };
    for (std::size_t at = 0; (at = bytes.find("-----BEGIN ", at)) != std::string_view::npos; ++at) {
        const std::string_view block = bytes.substr(at, 256);
        if (block.substr(0, 40).find("PRIVATE KEY") == std::string_view::npos) continue;
        std::size_t run = 0;
        for (const char c : block) {
            run = is_base64(c) ? run + 1 : 0;
            if (run == shortest_line) return true;
        }
    }
    return false;
}

/// `file` is where the content of the project's `path` is. A key file is small, so a large file is not read.
inline bool is_credential(const fs::path& path, const fs::path& file) {
    constexpr std::size_t largest = 65'536;
    if (has_credential_name(path)) return true;
    std::error_code error;
    return fs::file_size(file, error) <= largest && !error && holds_private_key(read_file(file));
}

}  // namespace trainspec::detail::workspace
