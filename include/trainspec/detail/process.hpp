#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/text.hpp>

namespace trainspec::detail {

/// A program to start. No shell is involved.
struct Spawn {
    std::vector<std::string> argv;
    Environment environment = this_environment();
    int input = STDIN_FILENO;
    int output = STDOUT_FILENO;
    int errors = STDERR_FILENO;
    bool own_group = false;      ///< So that a `kill 0` in the program reaches only its own processes.
    std::string program = {};    ///< If it is not `argv[0]`.
    std::string directory = {};  ///< If it is not this process's.
};

inline std::vector<char*> to_pointers(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

inline std::vector<std::string> to_assignments(const Environment& environment) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment) variables.emplace_back(name).append("=").append(value);
    return variables;
}

/// Turns this process into the program, or throws.
[[noreturn]] inline void exec_program(std::vector<std::string> argv, const Environment& environment) {
    std::vector<std::string> variables = to_assignments(environment);
    linux_calls::execute(to_pointers(argv).data(), to_pointers(variables).data());
    throw_errno("cannot run ", argv[0]);
}

/// Undoes what the parent ignored, handled or blocked.
inline void reset_signals() {
    for (int signal = 1; signal < NSIG; ++signal) static_cast<void>(std::signal(signal, SIG_DFL));
    sigset_t none;
    sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

inline pid_t fork_process() {
    const pid_t child = ::fork();
    if (child < 0) throw_errno("cannot start a process");
    return child;
}

/// Returns the wait status.
inline int wait_for(pid_t child) {
    int status = 0;
    retry_on_signal([&] { return ::waitpid(child, &status, 0); });
    return status;
}

/// Starts the program, which the kernel kills if the calling thread ends. Throws if it cannot be run.
/// posix_spawn cannot ask for that death signal.
inline pid_t spawn(Spawn program) {
    std::vector<std::string> variables = to_assignments(program.environment);
    std::vector<char*> envp = to_pointers(variables);
    const std::vector<char*> argv = to_pointers(program.argv);
    Pipe failure = make_pipe();

    const pid_t parent = ::getpid();
    const pid_t child = fork_process();
    if (child == 0) {
        linux_calls::die_with_parent();
        if (::getppid() != parent) ::_exit(127);
        if (program.own_group) ::setpgid(0, 0);
        reset_signals();
        // A process group in the background would be stopped for reading the terminal, or even for writing to it.
        for (const int signal : {SIGTTIN, SIGTTOU}) {
            static_cast<void>(std::signal(signal, program.own_group ? SIG_IGN : SIG_DFL));
        }
        ::dup2(program.input, STDIN_FILENO);
        ::dup2(program.output, STDOUT_FILENO);
        ::dup2(program.errors, STDERR_FILENO);
        environ = envp.data();  // So that the program is sought on its own PATH.
        if (program.directory.empty() || ::chdir(program.directory.c_str()) == 0) {
            ::execvp(program.program.empty() ? argv[0] : program.program.c_str(), argv.data());
        }
        const int error = errno;
        ::_exit(::write(failure.writer.get(), &error, sizeof error) > 0 ? 127 : 126);
    }

    failure.writer.close();
    int error = 0;
    if (retry_on_signal([&] { return ::read(failure.reader.get(), &error, sizeof error); }) <= 0) return child;
    wait_for(child);
    errno = error;
    throw_errno("cannot run ", program.argv[0] + (program.directory.empty() ? "" : " in " + program.directory));
}

/// The status as a shell reports it: 128 and the number for a signal.
inline int exit_code(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

inline std::string describe_exit(int wait_status) {
    if (!WIFSIGNALED(wait_status)) return "exited with status " + std::to_string(WEXITSTATUS(wait_status));
    const int signal = WTERMSIG(wait_status);
    return "was ended by signal " + std::to_string(signal) + " (" + ::strsignal(signal) + ")";
}

/// While it lives, these signals wait in a pipe. A process has one queue at a time.
///
/// signalfd would miss those that go to another thread, and numerical libraries start threads before `main`.
class SignalQueue {
public:
    /// With `only_once`, a signal's second coming has its default effect.
    explicit SignalQueue(const std::vector<int>& signals, bool only_once = false) {
        for (const int end : {pipe_.reader.get(), pipe_.writer.get()}) ::fcntl(end, F_SETFL, O_NONBLOCK);
        writer.store(pipe_.writer.get());
        owner.store(::getpid());
        struct sigaction action {};
        action.sa_handler = enqueue;
        action.sa_flags = SA_RESTART | (only_once ? static_cast<int>(SA_RESETHAND) : 0);
        sigset_t wanted;
        sigemptyset(&wanted);
        for (const int signal : signals) {
            ::sigaction(signal, &action, &actions_before_[signal]);
            sigaddset(&wanted, signal);
        }
        ::pthread_sigmask(SIG_UNBLOCK, &wanted, &mask_before_);
    }

    SignalQueue(const SignalQueue&) = delete;
    SignalQueue& operator=(const SignalQueue&) = delete;
    SignalQueue(SignalQueue&&) = delete;
    SignalQueue& operator=(SignalQueue&&) = delete;
    ~SignalQueue() {
        ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
        for (const auto& [signal, action] : actions_before_) ::sigaction(signal, &action, nullptr);
    }

    [[nodiscard]] int descriptor() const { return pipe_.reader.get(); }

    /// The next signal, without waiting for one.
    [[nodiscard]] std::optional<int> take() const {
        unsigned char signal = 0;
        if (::read(descriptor(), &signal, 1) != 1) return std::nullopt;
        return signal;
    }

private:
    static void enqueue(int signal) {
        const int error = errno;
        const auto byte = static_cast<unsigned char>(signal);
        // A fork has this handler until it sets its own, and its signals are not the owner's.
        [[maybe_unused]] const ssize_t written = ::getpid() == owner.load() ? ::write(writer.load(), &byte, 1) : 0;
        errno = error;
    }

    static inline std::atomic<int> writer{-1};
    static inline std::atomic<pid_t> owner{0};

    Pipe pipe_ = make_pipe();
    std::map<int, struct sigaction> actions_before_;
    sigset_t mask_before_{};
};

/// The signals, but without SIGHUP under nohup.
inline std::vector<int> unless_ignored(std::vector<int> signals) {
    struct sigaction action {};
    if (::sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) std::erase(signals, SIGHUP);
    return signals;
}

// A process group misses whatever calls setsid, so a tree of processes is found by parentage instead.

inline std::optional<pid_t> parent_of(const fs::path& process) {
    const Descriptor file{::open((process / "stat").c_str(), O_RDONLY | O_CLOEXEC)};
    char buffer[256];
    const ssize_t size = ::read(file.get(), buffer, sizeof buffer);
    // "PID (NAME) STATE PARENT ...", where the name may hold any character.
    const std::string_view line{buffer, size > 0 ? static_cast<std::size_t>(size) : 0};
    const std::size_t name_end = line.rfind(") ");
    if (name_end == std::string_view::npos || name_end + 4 > line.size()) return std::nullopt;
    const std::string_view rest = line.substr(name_end + 4);
    return parse_number<pid_t>(rest.substr(0, rest.find(' ')));
}

/// Parents come before their children.
inline std::vector<pid_t> descendants() {
    std::multimap<pid_t, pid_t> children;
    std::error_code error;
    for (fs::directory_iterator entry{linux_calls::processes, error}, end; !error && entry != end;
         entry.increment(error)) {
        const std::optional<pid_t> process = parse_number<pid_t>(entry->path().filename().native());
        const std::optional<pid_t> parent = process ? parent_of(entry->path()) : std::nullopt;
        if (process && parent) children.emplace(*parent, *process);
    }
    std::vector<pid_t> found{::getpid()};
    for (std::size_t i = 0; i != found.size(); ++i) {
        while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
    }
    found.erase(found.begin());
    return found;
}

/// Returns how many of them took the signal.
inline int signal_descendants(int signal) {
    int count = 0;
    for (const pid_t process : descendants()) count += ::kill(process, signal) == 0 ? 1 : 0;
    return count;
}

/// Kills and reaps until none is left, or none that this user may kill. Needs `adopt_orphans`.
inline void kill_descendants() {
    for (int idle_rounds = 0; idle_rounds != 3;) {
        const pid_t ended = ::waitpid(-1, nullptr, WNOHANG);
        if (ended < 0) return;
        if (ended > 0) continue;
        idle_rounds = signal_descendants(SIGKILL) == 0 ? idle_rounds + 1 : 0;
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
}

}  // namespace trainspec::detail
