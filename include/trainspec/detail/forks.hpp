#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <functional>
#include <future>
#include <stdexcept>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/process.hpp>
#include <trainspec/detail/text.hpp>

namespace trainspec::detail {

/// An inherited descriptor would keep the launcher's terminal, pipes and other jobs' lifelines open.
inline void close_inherited_descriptors(const std::vector<int>& kept) {
    std::vector<int> open;
    for (const fs::directory_entry& entry : fs::directory_iterator{linux_calls::own_descriptors}) {
        open.push_back(parse_number<int>(entry.path().filename().native()).value_or(-1));
    }
    for (const int descriptor : open) {
        if (descriptor > STDERR_FILENO && std::find(kept.begin(), kept.end(), descriptor) == kept.end()) {
            ::close(descriptor);
        }
    }
    const Descriptor nothing = open_file("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing.get(), stream);
}

/// Runs `work` in a new process that never returns into the launcher's code. It exits with 1 if `work` throws.
inline pid_t run_forked(const std::function<void()>& work) {
    const pid_t child = fork_process();
    if (child != 0) return child;
    try {
        work();
    } catch (...) {
        ::_exit(1);
    }
    ::_exit(0);
}

/// An exclusive lock on the file, which a fork inherits. It is empty if another process holds the lock.
inline Descriptor try_lock(const fs::path& file) {
    Descriptor lock = open_file(file, O_RDWR | O_CREAT);
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) throw_errno("cannot lock ", file.native());
    return {};
}

/// Runs `work` in a process that outlives this one and its terminal, and that has only the `kept` descriptors open.
/// `ps` shows it under `name`, of at most 15 characters.
inline void run_in_background(const char* name, const std::vector<int>& kept, const std::function<void()>& work) {
    const auto detached = [&] {
        linux_calls::name_this_process(name);
        reset_signals();
        for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
        close_inherited_descriptors(kept);
        // A new thread has none of the launcher's network connections, which are kept for each thread.
        std::async(std::launch::async, work).get();
    };
    // The process in between exits at once, so that the launcher has no child to reap later.
    const int status = wait_for(run_forked([&] {
        ::setsid();
        run_forked(detached);
    }));
    if (status != 0) throw std::runtime_error{"cannot start a process for the job"};
}

}  // namespace trainspec::detail
