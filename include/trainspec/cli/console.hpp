#pragma once

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>

#include <fmt/format.h>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/monitor.hpp>
#include <trainspec/detail/process.hpp>
#include <trainspec/engine/driver.hpp>
#include <trainspec/version.hpp>

namespace trainspec::detail::cli {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;  ///< An invalid spec or a failed job.
inline constexpr int exit_usage = 2;    ///< Bad usage or unreadable input.

inline std::string release() {
    return fmt::format("{}.{}.{}", TRAINSPEC_VERSION_MAJOR, TRAINSPEC_VERSION_MINOR, TRAINSPEC_VERSION_PATCH);
}

class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// ANSI's numbers.
enum class Colour : unsigned char { red = 31, green, yellow, blue, magenta, cyan };

/// A standard stream, which has colour only if it is a terminal.
class Stream {
public:
    Stream(int descriptor, const char* name)
        : descriptor_{descriptor},
          name_{name},
          coloured_{::isatty(descriptor) == 1 && !lookup("NO_COLOR") && lookup("TERM") != "dumb"} {
        struct stat status {};
        has_reader_ = ::isatty(descriptor) == 1 ||
                      (::fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
    }

    [[nodiscard]] bool coloured() const { return coloured_; }

    [[nodiscard]] bool is_terminal() const { return ::isatty(descriptor_) == 1; }

    [[nodiscard]] std::string paint(Colour colour, std::string_view text) const {
        return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string{text};
    }

    void write(std::string_view text) const {
        // A write of this size to a pipe that is ready does not block.
        const std::size_t most = has_reader_ ? PIPE_BUF : text.size();
        for (; !text.empty() && await_reader(); text.remove_prefix(std::min(most, text.size())))
            write_all(descriptor_, text.substr(0, most), name_);
    }

    /// From now on, what a stalled or departed reader does not take is dropped. Any thread may call it.
    void stop_waiting() const { *patience_ = Patience::limited; }

    [[nodiscard]] bool is_ready() const {
        pollfd ready{descriptor_, POLLOUT, 0};
        return ::poll(&ready, 1, 0) > 0;
    }

private:
    enum class Patience : unsigned char { endless, limited, spent };

    [[nodiscard]] bool await_reader() const {
        for (pollfd ready{descriptor_, POLLOUT, 0}; has_reader_ && *patience_ != Patience::spent;) {
            const bool is_last_try = *patience_ == Patience::limited;
            const int count = retry_on_signal([&] { return ::poll(&ready, 1, is_last_try ? 1000 : 100); });
            if (count != 0 && (*patience_ == Patience::endless || ready.revents == POLLOUT)) return true;
            if (is_last_try) *patience_ = Patience::spent;
        }
        return !has_reader_;
    }

    int descriptor_;
    const char* name_;
    bool coloured_;
    bool has_reader_ = false;
    std::shared_ptr<std::atomic<Patience>> patience_ = std::make_shared<std::atomic<Patience>>();
};

/// Results go to standard output, and all else to standard error.
struct Console {
    Stream out{STDOUT_FILENO, "to standard output"};
    Stream err{STDERR_FILENO, "to standard error"};
    bool json = false;

    /// Losing a remark is no reason to fail.
    void note(std::string_view line) const {
        try {
            err.write(std::string{line} + '\n');
        } catch (const std::system_error&) {
            return;
        }
    }

    [[nodiscard]] Monitor monitor() const { return {progress()}; }

    [[nodiscard]] Progress progress() const {
        return [this](std::string_view line) { note(line); };
    }

    void error(std::string_view text) const { note(err.paint(Colour::red, "error:") + ' ' + std::string{text}); }
    void warning(std::string_view text) const { note(err.paint(Colour::yellow, "warning:") + ' ' + std::string{text}); }
};

inline bool is_readable(int descriptor) {
    pollfd watched{descriptor, POLLIN, 0};
    return ::poll(&watched, 1, 0) > 0;
}

/// It leaves a signal in the queue, so that one that comes too late to stop a submit still cancels the job.
inline Monitor monitor_for(const Console& console, const SignalQueue& signals) {
    return {console.progress(), [&signals] { return is_readable(signals.descriptor()); }};
}

/// While it lives, Ctrl-C cancels the job, and a second one skips any grace.
/// It has a thread of its own, since the main one may be stuck writing logs to a pager.
class CancelOnSignal {
public:
    CancelOnSignal(const SignalQueue& signals, const Follower& follower, const Record& record, const Console& console)
        : thread_{[&signals, &follower, &record, &console, done = done_.reader.get()] {
              try {
                  watch(signals, done, follower, record, console);
              } catch (const Interrupted&) {
                  return;  // The job has ended, or following it has failed and says why.
              } catch (const std::exception& error) {
                  console.error(error.what());
              }
          }} {}

    CancelOnSignal(const CancelOnSignal&) = delete;
    CancelOnSignal& operator=(const CancelOnSignal&) = delete;
    CancelOnSignal(CancelOnSignal&&) = delete;
    CancelOnSignal& operator=(CancelOnSignal&&) = delete;
    ~CancelOnSignal() {
        done_.writer.close();
        thread_.join();
    }

private:
    static void watch(const SignalQueue& signals, int done, const Follower& follower, const Record& record,
                      const Console& console) {
        bool cancelled = false;
        for (pollfd watched[] = {{signals.descriptor(), POLLIN, 0}, {done, POLLIN, 0}}; watched[1].revents == 0;) {
            ::poll(watched, 2, -1);
            const std::optional<int> signal = signals.take();
            if (!signal || (cancelled && signal != SIGINT)) continue;
            console.out.stop_waiting();
            console.err.stop_waiting();
            if (!cancelled && console.err.is_ready()) console.note("cancelling " + record.id);
            follower.cancel(record, {console.progress(), [done] { return is_readable(done); }}, endless_retries,
                            cancelled);
            cancelled = true;
        }
    }

    Pipe done_ = make_pipe();
    std::thread thread_;
};

}  // namespace trainspec::detail::cli
