#pragma once

#include <sys/file.h>

#include <trainspec/detail/descriptor.hpp>

namespace trainspec::detail {

/// Keeps the chief and the evaluator from writing one file at once. Some mounts have no locks, so a failure is ignored.
class WriteLock {
public:
    explicit WriteLock(int descriptor) : descriptor_{descriptor} {
        static_cast<void>(retry_on_signal([descriptor] { return ::flock(descriptor, LOCK_EX); }));
    }

    WriteLock(const WriteLock&) = delete;
    WriteLock& operator=(const WriteLock&) = delete;
    WriteLock(WriteLock&&) = delete;
    WriteLock& operator=(WriteLock&&) = delete;
    ~WriteLock() { ::flock(descriptor_, LOCK_UN); }

private:
    int descriptor_;
};

}  // namespace trainspec::detail
