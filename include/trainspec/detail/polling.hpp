#pragma once

#include <chrono>
#include <stdexcept>

#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/environment.hpp>

namespace trainspec::detail {

/// The time between polls, and before the first retry. Google's Logging allows a whole project one call a second.
inline std::chrono::milliseconds poll_interval() {
    const auto interval = parse_duration(lookup("TRAINSPEC_POLL_INTERVAL").value_or("2s"));
    if (!interval || interval->count() == 0) {
        throw std::invalid_argument{"TRAINSPEC_POLL_INTERVAL must be a duration such as 2s"};
    }
    return *interval;
}

}  // namespace trainspec::detail
