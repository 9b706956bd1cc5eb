#pragma once

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include <fmt/format.h>

#include <trainspec/detail/descriptor.hpp>
#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/platform/backend.hpp>
#include <trainspec/spec/problem.hpp>

namespace trainspec::detail::cli {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;  ///< An invalid spec or a failed job.
inline constexpr int exit_usage = 2;    ///< Bad usage or unreadable input.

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
          coloured_{::isatty(descriptor) == 1 && !lookup("NO_COLOR") && lookup("TERM") != "dumb"} {}

    [[nodiscard]] bool coloured() const { return coloured_; }

    [[nodiscard]] std::string paint(Colour colour, std::string_view text) const {
        return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string{text};
    }

    void write(std::string_view text) const { write_all(descriptor_, text, name_); }

private:
    int descriptor_;
    const char* name_;
    bool coloured_;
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

    [[nodiscard]] Progress progress() const {
        return [this](std::string_view line) { note(line); };
    }

    void error(std::string_view text) const { note(err.paint(Colour::red, "error:") + ' ' + std::string{text}); }
    void warning(std::string_view text) const { note(err.paint(Colour::yellow, "warning:") + ' ' + std::string{text}); }
};

using detail::describe;

/// Prints logs as they are, with coloured prefixes on a terminal, or as one JSON object a line.
inline LogSink log_printer(const Console& console) {
    return [&console](std::string_view lines) {
        if (!console.json && !console.out.coloured()) return console.out.write(lines);
        std::string text;
        for_each_line(lines, [&](std::string_view replica, std::string_view rest) {
            if (console.json) {
                text += to_text({{"replica", replica}, {"text", rest}}, -1);
            } else {
                const auto colour = static_cast<Colour>(32 + std::hash<std::string_view>{}(replica) % 5);
                text += fmt::format("{} {}\n", console.out.paint(colour, fmt::format("[{}]", replica)), rest);
            }
        });
        console.out.write(text);
    };
}

inline std::string describe(State state, const Stream& stream) {
    const Colour colour = state == State::succeeded ? Colour::green
                          : state == State::failed  ? Colour::red
                                                    : Colour::yellow;
    return stream.paint(colour, to_string(state));
}

/// "crimson-fog-711 failed: worker-1 exited with status 3"
inline std::string describe(const Record& record, const Stream& stream) {
    const std::string& message = record.status.message;
    return fmt::format("{} {}{}{}", record.id, describe(record.status.state, stream), message.empty() ? "" : ": ",
                       message);
}

inline void print_status(const Record& record, const Console& console) {
    console.out.write(console.json ? to_text(summary(record)) : describe(record, console.out) + '\n');
}

inline int exit_status_of(const Record& record) {
    return record.status.state == State::succeeded ? exit_success : exit_failure;
}

}  // namespace trainspec::detail::cli
