#pragma once

// The calls and the files that Linux has and POSIX lacks. A port to another Unix starts here.

#include <trainspec/detail/linux.hpp>

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>

namespace trainspec::detail::linux_calls {

/// Has a folder for each process, named by its id.
inline constexpr const char* processes = "/proc";
inline constexpr const char* own_program = "/proc/self/exe";
inline constexpr const char* own_descriptors = "/proc/self/fd";
inline constexpr const char* own_mappings = "/proc/self/maps";

/// From now on, orphans below this process become its children, and so stay among its descendants.
inline void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

/// From now on, the kernel kills this process when the thread that forked it ends.
inline void die_with_parent() { ::prctl(PR_SET_PDEATHSIG, SIGKILL); }

/// Sets the name that `ps` shows, which has at most 15 characters.
inline void name_this_process(const char* name) { ::prctl(PR_SET_NAME, name); }

/// Null if the variable is unset, or if this program has more rights than whoever started it.
inline const char* trusted_variable(const char* name) { return ::secure_getenv(name); }

/// Whether this program has more rights than whoever started it.
inline bool has_raised_rights() { return ::getauxval(AT_SECURE) != 0; }

/// An address at which the program's own file is mapped, and no shared library.
inline std::uintptr_t address_in_the_program() { return ::getauxval(AT_PHDR); }

// These are about a lock on the whole file that belongs to the open file, and so passes on to a child.
inline bool lock_open_file(int file) {
    struct flock whole {};
    whole.l_type = F_WRLCK;
    return ::fcntl(file, F_OFD_SETLK, &whole) == 0;
}
inline bool is_open_file_locked(int file) {
    struct flock whole {};
    whole.l_type = F_RDLCK;
    return ::fcntl(file, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

/// Seeks the program on this process's PATH, and returns only if it cannot be run.
inline void execute(char* const* arguments, char* const* variables) { ::execvpe(arguments[0], arguments, variables); }

/// Makes `copy` share the blocks of `source`, and returns false where the file system has no reflinks. The request is
/// FICLONE of <linux/fs.h>, whose other macros must not reach users' code.
inline bool clone_file(int source, int copy) { return ::ioctl(copy, _IOW(0x94, 9, int), source) == 0; }

// These return -1 if they fail. Their descriptors are close-on-exec from the start, so no other thread's child gets
// one.
inline int open_pipe(int (&ends)[2]) { return ::pipe2(ends, O_CLOEXEC); }
inline int open_socket_pair(int (&ends)[2]) { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends); }
inline int open_tcp_socket() { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }
inline int open_memory_file() { return ::memfd_create("input", MFD_CLOEXEC); }

}  // namespace trainspec::detail::linux_calls
