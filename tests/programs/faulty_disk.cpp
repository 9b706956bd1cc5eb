// For LD_PRELOAD. It counts the writes to files that the processes of FAULT_PROGRAM make, by a byte each in the file
// FAULT_COUNTER. Write number FAULT_AT stops halfway. With FAULT=kill its process is then killed; otherwise the disk is
// full from there on.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

// Whole system calls, since a sanitizer's own `write` would lead back here.
ssize_t plain_write(int file, const void* bytes, size_t size) { return ::syscall(SYS_write, file, bytes, size); }

const char* setting(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool is_counted(int file) {
    struct stat written {};
    struct stat own {};
    struct stat wanted {};
    return ::fstat(file, &written) == 0 && S_ISREG(written.st_mode) && written.st_nlink != 0 &&
           ::stat("/proc/self/exe", &own) == 0 && ::stat(setting("FAULT_PROGRAM"), &wanted) == 0 &&
           own.st_ino == wanted.st_ino;
}

/// A copy's first and last blocks stand for those between, whose number grows with the size of the program.
bool is_amid_a_copy(int file, size_t size) {
    constexpr size_t block = 65'536;
    return size == block && ::lseek(file, 0, SEEK_CUR) > 0;
}

/// Below 0 before the fault, and above 0 after it.
long count_write() {
    const int counter = ::open(setting("FAULT_COUNTER"), O_WRONLY | O_APPEND | O_CLOEXEC);
    plain_write(counter, ".", 1);
    const long number = ::lseek(counter, 0, SEEK_CUR);
    ::close(counter);
    return number - std::strtol(setting("FAULT_AT"), nullptr, 10);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" ssize_t write(int file, const void* bytes, size_t size) {
    const bool kills = std::string_view{setting("FAULT")} == "kill";
    const long since = size != 0 && is_counted(file) && !is_amid_a_copy(file, size) ? count_write() : -1;
    if (since < 0 || (since > 0 && kills)) return plain_write(file, bytes, size);
    if (since == 0) plain_write(file, bytes, size / 2);
    if (kills) static_cast<void>(std::raise(SIGKILL));
    errno = ENOSPC;
    return -1;
}

/// A short write, after which the caller comes back with the rest.
extern "C" ssize_t writev(int file, const iovec* parts, int count) {
    while (count > 1 && parts->iov_len == 0) ++parts, --count;
    return write(file, parts->iov_base, parts->iov_len);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
