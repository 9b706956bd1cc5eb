#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/json.hpp>
#include <trainspec/detail/numbers.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/detail/timestamps.hpp>
#include <trainspec/platform/process_script.hpp>
#include <trainspec/platform/status.hpp>

// Reads SageMaker's descriptions of a job.

namespace trainspec::detail::sagemaker {

/// SageMaker's times are seconds since 1970. Nothing if the field is absent or no time.
inline std::optional<Time> time_at(const Json& job, const char* key) {
    const Json seconds = job.value(key, Json{});
    if (!seconds.is_number() || seconds < 0 || seconds > 9e9) return std::nullopt;
    return Time{std::chrono::milliseconds{static_cast<long long>(seconds.get<double>() * 1000)}};
}

inline int times_in_phase(const Json& job, std::string_view phase) {
    const Json phases = job.value("SecondaryStatusTransitions", Json::array());
    return static_cast<int>(std::count_if(phases.begin(), phases.end(),
                                          [phase](const Json& one) { return text_at(one, "/Status") == phase; }));
}

/// A reason starts with its class. For the program's own failure it goes on with what the start script has written.
inline Status failure_of(std::string reason) {
    constexpr std::string_view own = "AlgorithmError: ";
    if (reason.starts_with("CapacityError")) return failed_by(Cause::no_capacity, reason);
    if (!reason.starts_with(own))
        return failed_by(holds_any(reason, {"memory"}) ? Cause::out_of_memory : Cause::none, reason);
    std::optional<int> code;
    if (const std::size_t at = reason.rfind(", exit code: "); at != std::string::npos) {
        code = parse_number<int>(trimmed(std::string_view{reason}.substr(at + 13)));
        if (code && at > own.size()) reason.erase(at);
    }
    return failed_by(code == interrupted_status ? Cause::preempted : Cause::user_code,
                     std::string{trimmed(std::string_view{reason}.substr(own.size()))}, code);
}

/// A job that has run out of time is Stopped, just as a cancelled one is.
inline Status stop_of(const Json& job, bool is_capped) {
    const std::string phase = text_at(job, "/SecondaryStatus");
    if (phase == "MaxRuntimeExceeded")
        return is_capped ? failed_by(Cause::time_limit, "it reached its max_cost") : past_time_limit();
    if (phase != "MaxWaitTimeExceeded") return {State::cancelled};
    if (times_in_phase(job, "Interrupted") != 0)
        return failed_by(Cause::preempted, "it was interrupted, and its wait for spot machines ran out");
    return times_in_phase(job, "Training") != 0 ? past_time_limit()
                                                : failed_by(Cause::no_capacity, "its wait for spot machines ran out");
}

/// From a job's description. SageMaker's summary in a list is enough for a job that has not finished.
inline Status status_of(const Json& job, bool is_capped) {
    const std::string state = text_at(job, "/TrainingJobStatus");
    const std::string phase = text_at(job, "/SecondaryStatus");
    const bool waits = phase.empty() || holds_any(phase, {"Starting", "Pending", "Downloading", "Launching",
                                                          "Preparing", "Interrupted", "Restarting"});
    Status status = state == "Completed" ? Status{State::succeeded, "", 0}
                    : state == "Failed"  ? failure_of(text_at(job, "/FailureReason"))
                    : state == "Stopped" ? stop_of(job, is_capped)
                                         : Status{waits && state == "InProgress" ? State::queued : State::running};
    if (!status.finished()) {
        status.message = phase == "Pending"       ? "it waits for machines"
                         : phase == "Interrupted" ? "its spot machines were taken away"
                         : phase == "Downloading" ? "its data and its image are being fetched"
                                                  : "";
    }
    status.attempt = 1 + times_in_phase(job, "Interrupted");
    return status;
}

}  // namespace trainspec::detail::sagemaker
