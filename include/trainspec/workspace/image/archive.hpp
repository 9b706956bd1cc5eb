#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/digests.hpp>
#include <trainspec/detail/monitor.hpp>
#include <trainspec/workspace/outgoing.hpp>

// Hashes a build context and writes it out, in constant memory. The same members always give the same bytes.

namespace trainspec::detail::images {

using workspace::Member;

/// Where a context is written: nowhere, to a .tar.gz file or to a folder.
class Archive {
public:
    Archive() = default;

    static Archive tarball(const fs::path& file) {
        Archive made{::archive_write_new(), ""};
        made.file_ = std::make_unique<AtomicFile>(file);
        // GNU's format takes long names and large files, and treats names as bytes whatever the locale.
        made.expect(::archive_write_set_format_gnutar(made.handle_.get()));
        made.expect(::archive_write_add_filter_gzip(made.handle_.get()));
        made.expect(::archive_write_set_options(made.handle_.get(), "gzip:!timestamp,gzip:compression-level=1"));
        made.expect(::archive_write_open_fd(made.handle_.get(), made.file_->descriptor()));
        return made;
    }

    /// Its files get the present time: BuildKit takes one of the same size and time for unchanged.
    static Archive folder(const fs::path& path) {
        Archive made{::archive_write_disk_new(), path / ""};
        made.expect(::archive_write_disk_set_options(made.handle_.get(), ARCHIVE_EXTRACT_PERM));
        return made;
    }

    void begin(const std::string& name, const Member& member, std::uint64_t size) {
        if (!handle_) return;
        const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry{::archive_entry_new(),
                                                                             ::archive_entry_free};
        const unsigned type = member.kind == Member::Kind::folder ? AE_IFDIR
                              : member.kind == Member::Kind::link ? AE_IFLNK
                                                                  : AE_IFREG;
        ::archive_entry_copy_pathname(entry.get(), (prefix_ + name).c_str());
        ::archive_entry_set_mode(entry.get(), type | (member.is_executable ? 0755U : 0644U));
        ::archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
        // Not 0, since zip files, and so Python's wheels, cannot hold a time before 1980.
        ::archive_entry_set_mtime(entry.get(), 946'684'800, 0);
        if (member.kind == Member::Kind::link) ::archive_entry_copy_symlink(entry.get(), member.content.c_str());
        expect(::archive_write_header(handle_.get(), entry.get()));
    }

    void write(std::string_view bytes) {
        if (handle_ && !bytes.empty() && ::archive_write_data(handle_.get(), bytes.data(), bytes.size()) < 0)
            expect(ARCHIVE_FATAL);
    }

    void close() {
        if (handle_) expect(::archive_write_close(handle_.get()));
        if (file_) file_->commit();
    }

private:
    Archive(archive* handle, std::string prefix) : handle_{handle, ::archive_write_free}, prefix_{std::move(prefix)} {
        if (!handle_) throw std::bad_alloc{};
    }

    void expect(int result) const {
        if (result == ARCHIVE_OK) return;
        const char* const message = ::archive_error_string(handle_.get());
        throw std::system_error{::archive_errno(handle_.get()), std::generic_category(),
                                fmt::format("cannot write the build context: {}", message != nullptr ? message : "")};
    }

    std::unique_ptr<AtomicFile> file_;  ///< Before the handle, which writes to it as it is freed.
    std::unique_ptr<archive, int (*)(archive*)> handle_{nullptr, ::archive_write_free};
    std::string prefix_;
};

/// Writes the context, and returns the SHA-256 of what was written.
inline std::string pack(const workspace::Tree& context, Archive out, const Monitor& monitor) {
    Sha256 hash;
    for (const auto& [name, member] : context) {
        const bool is_file = member.kind == Member::Kind::file;
        const std::uint64_t size = is_file ? fs::file_size(member.content) : member.content.size();
        hash.add(fmt::format("{} {} {} {}:{}", static_cast<int>(member.kind), member.is_executable, size, name.size(),
                             name));
        out.begin(name, member, member.kind == Member::Kind::link ? 0 : size);
        if (is_file) {
            for_each_block(member.content, [&](std::string_view block) {
                monitor.check();
                hash.add(block);
                out.write(block);
            });
        } else {
            hash.add(member.content);
            if (member.kind == Member::Kind::text) out.write(member.content);
        }
    }
    out.close();
    return hash.hex();
}

}  // namespace trainspec::detail::images
