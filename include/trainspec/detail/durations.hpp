#pragma once

#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/text.hpp>

namespace trainspec::detail {

/// Longer than any job, and short enough to add to a clock.
inline constexpr std::chrono::seconds longest_duration = std::chrono::days{36'500};

struct TimeUnit {
    std::string_view name;
    double nanoseconds;
};

inline constexpr TimeUnit time_units[] = {{"d", 86'400e9}, {"h", 3600e9}, {"m", 60e9}, {"s", 1e9},
                                          {"ms", 1e6},     {"us", 1e3},   {"ns", 1}};

/// Reads `90s`, `1.5h`, `1h30m` or a bare number of seconds. `min` is another spelling of `m`.
inline std::optional<double> parse_nanoseconds(std::string_view text) {
    constexpr std::string_view digits = "0123456789.";
    if (text.empty()) return std::nullopt;
    const bool bare = text.find_first_not_of(digits) == std::string_view::npos;
    double total = 0;
    while (!text.empty()) {
        const std::string_view number = text.substr(0, text.find_first_not_of(digits));
        text.remove_prefix(number.size());
        std::string_view name = text.substr(0, text.find_first_of(digits));
        text.remove_prefix(name.size());
        name = bare ? "s" : name == "min" ? "m" : name;

        double unit = 0;
        for (const TimeUnit& known : time_units) unit = known.name == name ? known.nanoseconds : unit;
        const std::optional<double> amount = parse_number<double>(number);
        if (unit == 0 || !amount) return std::nullopt;
        total += *amount * unit;
    }
    return total;
}

/// The same, up to `longest_duration`.
inline std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
    const std::optional<double> total = parse_nanoseconds(text);
    if (!total || *total > 1e9 * static_cast<double>(longest_duration.count())) return std::nullopt;
    return std::chrono::milliseconds{std::llround(*total / 1e6)};
}

/// Writes `1h30m`.
inline std::string format_duration(std::chrono::milliseconds duration) {
    long long left = duration.count();
    std::string text;
    for (const TimeUnit& unit : time_units) {
        const auto milliseconds = static_cast<long long>(unit.nanoseconds / 1e6);
        if (milliseconds == 0 || left < milliseconds) continue;
        text.append(std::to_string(left / milliseconds)).append(unit.name);
        left %= milliseconds;
    }
    return text.empty() ? "0s" : text;
}

}  // namespace trainspec::detail
