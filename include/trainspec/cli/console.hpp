#pragma once

#include <unistd.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include <fmt/format.h>

#include <trainspec/detail/descriptor.hpp>
#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/monitor.hpp>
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

}  // namespace trainspec::detail::cli
