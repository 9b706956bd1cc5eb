#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include <trainspec/task/metric_writer.hpp>

namespace trainspec {

/// Keeps one value of a metric, for `watch`, `metrics` and TensorBoard. In a search, a trial's last report counts.
/// Every rank and every thread may call it: only the chief and the evaluator write. Outside a job it does nothing.
///
///     ts::report_metric("loss", loss, step);
inline void report_metric(std::string_view name, double value, std::int64_t step = 0) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    detail::MetricWriter::instance().report({name, step, value, now.count()});
}

}  // namespace trainspec
