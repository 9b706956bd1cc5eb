#pragma once

#include <fmt/format.h>
#include <memory>
#include <string>
#include <string_view>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/platform_error.hpp>
#include <trainspec/workspace/image/context.hpp>
#include <trainspec/workspace/image/source_files.hpp>

namespace trainspec::detail {

/// A job's model and other outputs cannot be brought here.
[[noreturn]] inline void refuse_fetch(const std::string& id, const std::string& why) {
    throw PlatformError{fmt::format("the outputs of {} cannot be fetched: {}", id, why)};
}

/// Copies all that is in a folder of this machine, or below a URI. It returns false if there is no file.
inline bool copy_outputs(const std::string& place, const fs::path& folder, const Monitor& monitor) {
    if (is_uri(place)) {
        const std::unique_ptr<ObjectStore> store = open_store(place, monitor);
        if (store->list(ObjectPath::of(place)).empty()) return false;
        store->download_all(ObjectPath::of(place).uri() + '/', folder);
        return true;
    }
    if (!fs::is_directory(place)) return false;
    const fs::path source = fs::canonical(place);
    if (images::is_below(fs::weakly_canonical(fs::absolute(folder)) / "", source))
        throw PlatformError{fmt::format("the outputs are in {}; name a folder outside that", source.native())};
    bool has_file = false;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{source}) {
        monitor.check();
        const fs::path copy = folder / entry.path().lexically_relative(source);
        if (entry.path().filename() == images::output_marker || !(entry.is_symlink() || entry.is_regular_file()))
            continue;
        make_folders(copy.parent_path());
        has_file = true;
        if (entry.is_symlink()) {
            fs::remove(copy);
            fs::copy_symlink(entry, copy);
            continue;
        }
        AtomicFile file{copy};
        for_each_block(entry, [&file](std::string_view bytes) { file.write(bytes); });
        file.commit();
    }
    return has_file;
}

}  // namespace trainspec::detail
