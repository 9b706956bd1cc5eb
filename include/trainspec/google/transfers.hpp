#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/monitor.hpp>
#include <trainspec/google/storage.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/rules/resources.hpp>

// Files and whole folders, to and from Cloud Storage.

namespace trainspec {
namespace detail::google {

inline ObjectPath object_path(std::string_view uri) {
    rules::folder(uri);
    if (!uri.starts_with("gs://")) refuse("[uri] it is not in Cloud Storage; write it like gs://bucket/folder", uri);
    return ObjectPath::of(uri);
}

inline Object upload_file(const Storage& storage, const fs::path& file, const ObjectPath& target,
                          const Monitor& monitor) {
    Gauge gauge{monitor, "uploading " + target.uri(), fs::file_size(file)};
    return storage.upload(file, target, [&gauge](std::uint64_t bytes) { gauge.advance(bytes); });
}

inline void upload(const fs::path& from, std::string_view to, const Credentials& credentials, const Monitor& monitor) {
    const Storage storage{credentials};
    const ObjectPath target = object_path(to);
    if (!fs::is_directory(from)) {
        open_file(from, O_RDONLY);
        const bool is_folder = to.ends_with('/') || target.name.empty();
        upload_file(storage, from, is_folder ? target / from.filename() : target, monitor);
        return;
    }
    std::vector<fs::path> files;
    std::uint64_t total = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{from}) {
        if (entry.is_regular_file()) {
            files.push_back(entry.path());
            total += entry.file_size();
        } else if (entry.is_symlink()) {
            monitor.tell("leaving out " + shown(entry.path().native()) + ", a link that leads to no file");
        }
    }
    std::sort(files.begin(), files.end());
    Gauge gauge{monitor, "uploading " + target.uri(), total};
    for (const fs::path& file : files) {
        static_cast<void>(storage.upload(file, target / file.lexically_relative(from),
                                         [&gauge](std::uint64_t bytes) { gauge.advance(bytes); }));
    }
}

/// An object's name is any text, and must not lead out of the folder that it is saved in.
inline fs::path place_below(const fs::path& folder, const Object& object, std::size_t prefix) {
    const fs::path relative = object.path.name.substr(std::min(prefix, object.path.name.size()));
    if (relative.is_absolute() || std::find(relative.begin(), relative.end(), "..") != relative.end()) {
        throw GoogleError{"cannot download " + shown(object.path.uri()) + ": its name leads out of the folder", 0,
                          false};
    }
    return folder / relative;
}

inline void download(std::string_view from, const fs::path& to, const Credentials& credentials,
                     const Monitor& monitor) {
    const Storage storage{credentials};
    const ObjectPath source = object_path(from);
    std::vector<std::pair<Object, fs::path>> wanted;
    if (const auto one = source.name.empty() || from.ends_with('/') ? std::nullopt : storage.find(source)) {
        const bool is_folder = fs::is_directory(to) || !to.has_filename();
        wanted.emplace_back(*one, is_folder ? place_below(to, *one, source.name.rfind('/') + 1) : to);
    } else {
        for (const Object& object : storage.list(source)) {
            if (object.path.name.ends_with('/')) continue;  // A folder's marker.
            wanted.emplace_back(object, place_below(to, object, (source / "").name.size()));
        }
    }
    if (wanted.empty()) throw GoogleError{"there is nothing at " + source.uri(), 404, false};

    std::uint64_t total = 0;
    for (const auto& item : wanted) total += item.first.size;
    Gauge gauge{monitor, "downloading " + source.uri(), total};
    for (const auto& [object, file] : wanted) {
        make_folders(fs::absolute(file).parent_path());
        storage.download(object, file, [&gauge](std::uint64_t bytes) { gauge.advance(bytes); });
    }
}

}  // namespace detail::google

/// Copies a file, or all that a folder holds, to `gs://BUCKET/PATH`. What is already there unchanged is not sent
/// again, and nothing is deleted. Throws `GoogleError`.
inline void upload(const std::filesystem::path& from, std::string_view to, const Progress& progress = to_standard_error,
                   const Credentials& credentials = Credentials::from_environment()) {
    detail::google::upload(from, to, credentials, {progress});
}

/// The same from Cloud Storage to this machine. A call that broke off is taken up by the next.
inline void download(std::string_view from, const std::filesystem::path& to,
                     const Progress& progress = to_standard_error,
                     const Credentials& credentials = Credentials::from_environment()) {
    detail::google::download(from, to, credentials, {progress});
}

}  // namespace trainspec
