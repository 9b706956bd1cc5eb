#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/detail/digests.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/join.hpp>
#include <trainspec/errors.hpp>
#include <trainspec/workspace/snapshot.hpp>

namespace trainspec::detail {

/// A job's model and other outputs cannot be brought here.
[[noreturn]] inline void refuse_fetch(const std::string& id, const std::string& why) {
    throw PlatformError{fmt::format("the outputs of {} cannot be fetched: {}", id, why)};
}

/// The files and links below a folder, other than trainspec's marks. No link is followed.
inline std::vector<fs::path> output_files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    if (!fs::is_directory(folder)) return files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
        if ((entry.is_symlink() || entry.is_regular_file()) &&
            !entry.path().filename().native().starts_with(".trainspec-"))
            files.push_back(entry);
    }
    std::sort(files.begin(), files.end());
    return files;
}

/// In whole seconds since 1970, which is all that an archive keeps. It is 0 if there is no such file.
inline long long change_time(const fs::path& file) {
    struct stat facts {};
    return ::stat(file.c_str(), &facts) == 0 ? facts.st_mtime : 0;
}

/// Puts fetched files into a folder, with their modes. Nothing outside the folder changes, whatever links it holds, and
/// no fetched file replaces another.
class Delivery {
public:
    explicit Delivery(const fs::path& folder) : folder_{workspace::resolved(fs::absolute(folder))} {}

    [[nodiscard]] const fs::path& folder() const { return folder_; }

    /// If another source has brought a different file of that name, this one goes into a folder named after `source`.
    void copy(const fs::path& file, const fs::path& name, const std::string& source) {
        if (file == folder_ / name) {
            delivered_.insert(name);
        } else if (const fs::path target = target_for(file, name, source); !target.empty()) {
            const fs::path draft = target.native() + std::string{AtomicFile::draft_marker} + "fetch";
            fs::remove(draft);
            if (fs::is_symlink(file)) {
                fs::copy_symlink(file, draft);
            } else {
                workspace::copy_file(file, draft);
            }
            fs::rename(draft, target);
        }
    }

    /// Returns false if the folder has no file.
    bool copy_all(const fs::path& from, const std::string& source, const Monitor& monitor) {
        const std::vector<fs::path> files = output_files_in(from);
        if (!files.empty() && workspace::is_within(folder_, workspace::resolved(from)))
            throw PlatformError{fmt::format("the outputs are in {}; name a folder outside that", from.native())};
        for (const fs::path& file : files) {
            monitor.check();
            copy(file, file.lexically_relative(from), source);
        }
        return !files.empty();
    }

    /// Lets `fill` write into a private folder on the same file system, and then moves its files into place.
    template <class Fill>
    bool receive(const std::string& source, const Fill& fill) {
        const fs::path incoming = folder_ / ".trainspec-incoming";
        fs::remove_all(incoming);
        make_folders(incoming);
        try {
            fill(incoming);
        } catch (...) {
            fs::remove_all(incoming);
            throw;
        }
        const std::vector<fs::path> files = output_files_in(incoming);
        for (const fs::path& file : files) {
            const fs::path target = target_for(file, file.lexically_relative(incoming), source);
            if (!target.empty()) fs::rename(file, target);
        }
        fs::remove_all(incoming);
        return !files.empty();
    }

    /// Notes a part of the outputs that could not be had. The rest is still fetched.
    void note_loss(std::string what) { losses_.push_back(std::move(what)); }

    /// Throws a `PlatformError` if a part is missing.
    void expect_whole(const std::string& id) const {
        if (losses_.empty()) return;
        throw PlatformError{fmt::format("not all outputs of {} were fetched: {}", id, fmt::join(losses_, "; "))};
    }

private:
    static bool are_equal(const fs::path& left, const fs::path& right) {
        if (fs::is_symlink(left) || fs::is_symlink(right))
            return fs::is_symlink(left) && fs::is_symlink(right) && fs::read_symlink(left) == fs::read_symlink(right);
        return fs::file_size(left) == fs::file_size(right) && sha256_of_file(left) == sha256_of_file(right);
    }

    /// Whether the name, a folder above it or a file below it has been delivered.
    [[nodiscard]] bool is_taken(fs::path name) const {
        const auto next = delivered_.lower_bound(name);
        if (next != delivered_.end() && workspace::is_within(*next, name)) return true;
        while (name.has_parent_path()) {
            name = name.parent_path();
            if (delivered_.contains(name)) return true;
        }
        return false;
    }

    /// Makes the folders on the way, each in place of any link. It is empty if the same file is there already.
    fs::path target_for(const fs::path& file, fs::path name, const std::string& source) {
        if (delivered_.contains(name) && are_equal(file, folder_ / name)) return {};
        const fs::path given = name;
        for (std::string prefix = source; is_taken(name); prefix += '_') name = prefix / given;
        delivered_.insert(name);
        fs::path path = folder_;
        make_folders(path);
        for (const fs::path& part : name.parent_path()) {
            path /= part;
            if (fs::is_symlink(path)) fs::remove(path);
            make_folders(path);
        }
        return folder_ / name;
    }

    fs::path folder_;
    workspace::Paths delivered_;
    std::vector<std::string> losses_;
};

/// Copies all that is in a folder of this machine, or below a URI. It returns false if there is no file.
inline bool copy_outputs(const std::string& place, const fs::path& folder, const Monitor& monitor) {
    Delivery delivery{folder};
    if (!is_uri(place)) return delivery.copy_all(place, "output", monitor);
    const std::unique_ptr<ObjectStore> store = open_store(place, monitor);
    const ObjectPath source = ObjectPath::of(place);
    const std::vector<Object> objects = store->list(source);
    // A download goes on where an earlier one broke off, so it writes in place, once the links on its way have gone.
    for (const Object& object : objects) {
        fs::path path = folder;
        for (const fs::path& part : fs::path{object.path.name.substr((source / "").name.size())}.relative_path()) {
            if (part == "..") break;
            path /= part;
            if (fs::is_symlink(path)) fs::remove(path);
        }
    }
    if (!objects.empty()) store->download_all(source.uri() + '/', folder);
    return !objects.empty();
}

}  // namespace trainspec::detail
