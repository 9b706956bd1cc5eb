#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/split.hpp>
#include <trainspec/detail/timestamps.hpp>
#include <trainspec/platform/exit_barrier.hpp>
#include <trainspec/platform/status.hpp>
#include <trainspec/platform/vertex/rules.hpp>
#include <trainspec/spec/role.hpp>

// Puts what Vertex AI says in trainspec's terms.
namespace trainspec::detail::vertex {

/// Vertex AI ends a job at its timeout as CANCELLED. Its message, or else how long the job ran, tells that from a
/// user's cancel.
inline bool reached_its_timeout(const Json& job) {
    std::string message = text_at(job, "/error/message");
    std::transform(message.begin(), message.end(), message.begin(), to_lower);
    if (message.find("timeout") != std::string::npos || message.find("timed out") != std::string::npos) return true;
    const std::optional<Time> start = parse_timestamp(text_at(job, "/startTime"));
    const std::optional<Time> end = parse_timestamp(text_at(job, "/endTime"));
    const auto limit = parse_duration(text_at(job, "/jobSpec/scheduling/timeout")).value_or(default_timeout);
    return job.contains("jobSpec") && start && end && *end - *start >= limit;
}

/// Vertex AI tells the cause only in words, apart from the code for exhausted resources.
inline Cause cause_of(const Json& job) {
    std::string message = text_at(job, "/error/message");
    std::transform(message.begin(), message.end(), message.begin(), to_lower);
    if (holds_any(message, {"out-of-memory", "out of memory", "low on memory", "low memory"}))
        return Cause::out_of_memory;
    if (holds_any(message, {"preempt"})) return Cause::preempted;
    if (holds_any(message, {"non-zero status of " + std::to_string(late_worker_status)})) return Cause::time_limit;
    if (holds_any(message, {"exited with"})) return Cause::user_code;
    const bool lacks_machines =
        job.value("/error/code"_json_pointer, Json{}) == 8 || holds_any(message, {"resources are insufficient"});
    return lacks_machines || text_at(job, "/state") == "JOB_STATE_EXPIRED" ? Cause::no_capacity : Cause::none;
}

/// A state that this release does not know counts as running, so that a wait goes on. `is_capped` says that the job's
/// timeout stands for its `max_cost`.
inline Status status_of(const Json& job, bool is_capped) {
    const std::string state = text_at(job, "/state");
    const std::string message = text_at(job, "/error/message");
    if (state == "JOB_STATE_SUCCEEDED") return {State::succeeded};
    if (state == "JOB_STATE_CANCELLED" && reached_its_timeout(job)) {
        return is_capped ? failed_by(Cause::time_limit, "it reached its cost cap, which was its time limit")
                         : past_time_limit();
    }
    if (state == "JOB_STATE_CANCELLED") return {State::cancelled};
    if (state == "JOB_STATE_FAILED" || state == "JOB_STATE_EXPIRED" || state == "JOB_STATE_PARTIALLY_SUCCEEDED") {
        return failed_by(cause_of(job), message.empty() ? state : message);
    }
    if (state == "JOB_STATE_QUEUED") return {State::queued, "a job that stays queued may lack quota"};
    if (state == "JOB_STATE_PENDING") return {State::queued, "its machines are being prepared"};
    return {State::running, state == "JOB_STATE_RUNNING" ? "" : state};
}

/// A tuning job's trials, without each one's list of measurements.
inline Json brief_trials(Json trials) {
    for (Json& trial : trials) {
        if (trial.is_object()) trial.erase("measurements");
    }
    return trials;
}

/// `workerpool1-0` is `worker-0`, as in a local run. Vertex AI's own lines come from `service`.
inline std::string replica_of(const Json& entry) {
    std::string task = text_at(entry, "/resource/labels/task_name");
    for (int pool = 0; pool != 4; ++pool) {
        const std::string name = "workerpool" + std::to_string(pool);
        if (task.starts_with(name + '-')) task.replace(0, name.size(), role_names[pool]);
    }
    std::erase_if(task, [](char c) { return c == ']' || is_control(c); });
    return task.empty() ? "service" : task;
}

/// A log entry as prefixed lines. A structured one without a message stays JSON.
inline std::string lines_of(const Json& entry) {
    std::string text = text_at(entry, "/textPayload");
    if (const auto payload = entry.find("jsonPayload"); payload != entry.end()) {
        const auto message = payload->find("message");
        text = message != payload->end() && message->is_string() ? message->get<std::string>() : payload->dump();
    }
    if (text.ends_with('\n')) text.pop_back();
    const std::string prefix = '[' + replica_of(entry) + "] ";
    std::string lines;
    for (const std::string_view line : split(text, '\n')) lines.append(prefix).append(line) += '\n';
    return lines;
}

}  // namespace trainspec::detail::vertex
