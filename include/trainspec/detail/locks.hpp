#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include <trainspec/detail/files.hpp>

// Exclusive locks on files. A lock lasts until every process that has its descriptor has closed that or has ended.

namespace trainspec::detail {

/// It is empty if another process holds the lock.
inline Descriptor try_lock(const fs::path& file) {
    Descriptor lock = open_file(file, O_RDWR | O_CREAT);
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) throw_errno("cannot lock ", file.native());
    return {};
}

inline Descriptor await_lock(const fs::path& file) {
    Descriptor lock = open_file(file, O_RDWR | O_CREAT);
    if (retry_on_signal([&lock] { return ::flock(lock.get(), LOCK_EX); }) != 0)
        throw_errno("cannot lock ", file.native());
    return lock;
}

/// A lock that shows that its holder is alive. Testing it does not take it, so a test never makes `try_acquire` fail.
struct LivenessLock {
    fs::path file;

    /// It is empty if another process holds the lock.
    [[nodiscard]] Descriptor try_acquire() const {
        Descriptor lock = open_file(file, O_RDWR | O_CREAT);
        if (linux_calls::lock_open_file(lock.get())) return lock;
        if (errno != EAGAIN && errno != EACCES) throw_errno("cannot lock ", file.native());
        return {};
    }

    [[nodiscard]] bool is_held() const {
        const Descriptor lock{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
        return lock && linux_calls::is_open_file_locked(lock.get());
    }
};

}  // namespace trainspec::detail
