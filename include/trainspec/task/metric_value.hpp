#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace trainspec {

/// One report of a metric. Its name is valid only during the call that it is passed to.
struct MetricValue {
    std::string_view name;
    std::int64_t step = 0;
    double value = 0;
    double time = 0;  ///< When it was reported, in seconds since 1970.
};

/// Takes a job's reports one at a time, in the order in which they were made.
using MetricSink = std::function<void(const MetricValue&)>;

namespace detail {

/// A summary keeps no more names than this, so that its memory is bounded.
inline constexpr std::size_t most_summarised_metrics = 1000;

}  // namespace detail
}  // namespace trainspec
