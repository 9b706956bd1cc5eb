#pragma once

// A job's logs and status, as the verbs print them.

#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/cli/console.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/platform/attempts.hpp>
#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/places.hpp>

namespace trainspec::detail::cli {

using detail::describe;

/// Prints logs as they are, with coloured prefixes on a terminal, or as one JSON object a line.
inline void print_lines(std::string_view lines, const Console& console, const std::string& time = {}) {
    if (!console.json && !console.out.coloured() && time.empty()) return console.out.write(lines);
    std::string text;
    for_each_line(lines, [&](std::string_view replica, std::string_view rest) {
        if (console.json) {
            Json line = {{"replica", replica}, {"text", rest}};
            if (!time.empty()) line["time"] = time;
            text += to_text(line, -1);
        } else {
            const auto colour = static_cast<Colour>(32 + std::hash<std::string_view>{}(replica) % 5);
            text += fmt::format("{}{}{} {}\n", time, time.empty() ? "" : " ",
                                console.out.paint(colour, fmt::format("[{}]", replica)), rest);
        }
    });
    console.out.write(text);
}

inline LogSink log_printer(const Console& console) {
    return [&console](std::string_view lines) { print_lines(lines, console); };
}

inline std::string describe(State state, const Stream& stream) {
    const Colour colour = state == State::succeeded ? Colour::green
                          : state == State::failed  ? Colour::red
                                                    : Colour::yellow;
    return stream.paint(colour, to_string(state));
}

/// "crimson-fog-711 failed: worker-1 exited with status 3"
inline std::string describe(const Record& record, const Stream& stream) {
    return fmt::format("{} {}{}", record.id, describe(record.status.state, stream), details_of(record.status));
}

/// A line for each attempt of a job that has several places. It is empty for any other job.
inline std::string attempt_lines(const Record& record, const Stream& stream) {
    if (shown_platform(record) != first_of_platform.name) return "";
    std::string text;
    int number = 0;
    for (const Attempt& one : Route::stored_in(record).attempts) {
        text += fmt::format("  {}. {}: {}\n", ++number, one.name,
                            one.left_because.empty() ? describe(one.status.state, stream) + details_of(one.status)
                                                     : "left because " + one.left_because);
    }
    return text;
}

inline void print_status(const Record& record, const Console& console) {
    if (record.sight == Sight::hidden) console.warning("this is the state that was last stored: " + record.why_hidden);
    console.out.write(console.json ? to_text(summary(record)) : describe(record, console.out) + '\n');
}

inline int exit_status_of(const Record& record) {
    return record.status.state == State::succeeded ? exit_success : exit_failure;
}

}  // namespace trainspec::detail::cli
