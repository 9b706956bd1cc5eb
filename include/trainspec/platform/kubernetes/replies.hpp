#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/detail/timestamps.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/status.hpp>

// Puts what Kubernetes says in trainspec's terms.

namespace trainspec::detail::kubernetes {

inline std::string role_of(const Json& object) { return text_at(object, "/metadata/labels/trainspec-role"); }

inline std::string replica_of(const Json& pod) {
    return role_of(pod) + '-' + text_at(pod, "/metadata/annotations/batch.kubernetes.io~1job-completion-index");
}

/// Null unless the object has that condition in that state.
inline Json condition(const Json& object, const char* type, const char* state = "True") {
    for (const Json& one : object.value("/status/conditions"_json_pointer, Json::array())) {
        if (text_at(one, "/type") == type && text_at(one, "/status") == state) return one;
    }
    return nullptr;
}

/// One job's objects at one moment.
class Snapshot {
public:
    explicit Snapshot(const Json& items) {
        for (const Json& item : items) {
            const std::string kind = text_at(item, "/kind");
            if (kind == "JobSet") set_ = item;
            if (kind == "Job") jobs_.push_back(item);
            if (kind == "Pod") pods_.push_back(item);
        }
    }

    [[nodiscard]] const std::vector<Json>& pods() const { return pods_; }
    [[nodiscard]] const std::vector<Json>& jobs() const { return jobs_; }

    /// The end of what the chief wrote to /dev/termination-log.
    [[nodiscard]] std::string last_words() const {
        const auto chief = std::find_if(pods_.begin(), pods_.end(), [](const Json& pod) {
            return replica_of(pod) == "chief-0" && text_at(pod, "/status/phase") == "Succeeded";
        });
        return chief == pods_.end() ? "" : text_at(*chief, "/status/containerStatuses/0/state/terminated/message");
    }

    /// `roles` is how many Jobs there should be. After the chief, the others get `grace` to finish.
    [[nodiscard]] Status status(std::size_t roles, std::chrono::milliseconds grace) const {
        if (set_.is_null() && jobs_.size() < roles) return {State::cancelled, "one of its Jobs was deleted"};
        if (const std::optional<Status> outcome = set_.is_null() ? outcome_of_jobs(grace) : outcome_of_set())
            return *outcome;
        const bool has_started = std::any_of(
            pods_.begin(), pods_.end(), [](const Json& pod) { return text_at(pod, "/status/phase") != "Pending"; });
        return {has_started ? State::running : State::queued, hindrance()};
    }

private:
    /// Kubernetes names the failure before it has stopped the Job's other pods.
    static Json failure_of(const Json& job) {
        const Json failed = condition(job, "Failed");
        return failed.is_null() ? condition(job, "FailureTarget") : failed;
    }

    [[nodiscard]] std::optional<Status> outcome_of_jobs(std::chrono::milliseconds grace) const {
        const auto is_complete = [](const Json& job) { return !condition(job, "Complete").is_null(); };
        const auto chief =
            std::find_if(jobs_.begin(), jobs_.end(), [](const Json& job) { return role_of(job) == "chief"; });
        std::optional<Time> settled;
        if (chief != jobs_.end() && is_complete(*chief)) {
            settled = parse_timestamp(text_at(*chief, "/status/completionTime")).value_or(Time{}) + grace;
        }
        for (const Json& job : jobs_) {
            // What happens to a parameter server long after the chief's success, while nobody looks, changes nothing.
            const Json failure = failure_of(job);
            if (!failure.is_null() && (!settled || parse_timestamp(text_at(failure, "/lastTransitionTime")) <= settled))
                return failed(failure);
        }
        if (settled &&
            (std::all_of(jobs_.begin(), jobs_.end(), is_complete) || std::chrono::system_clock::now() > *settled)) {
            return Status{State::succeeded, "", 0};
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Status> outcome_of_set() const {
        if (!condition(set_, "Completed").is_null()) return Status{State::succeeded, "", 0};
        if (condition(set_, "Failed").is_null()) return std::nullopt;
        for (const Json& job : jobs_) {
            if (!failure_of(job).is_null()) return failed(failure_of(job));
        }
        return failed(condition(set_, "Failed"));
    }

    /// By the pod that failed first, since the others may have failed because of it.
    [[nodiscard]] Status failed(const Json& failure) const {
        if (text_at(failure, "/reason") == "DeadlineExceeded") return {State::failed, "it ran past its time limit"};
        Status status{State::failed, text_at(failure, "/message")};
        std::optional<std::string> earliest;
        for (const Json& pod : pods_) {
            const Json end = pod.value("/status/containerStatuses/0/state/terminated"_json_pointer, Json::object());
            const int code = end.value("exitCode", 0);
            if (code == 0 || !condition(pod, "DisruptionTarget").is_null() ||
                (earliest && text_at(end, "/finishedAt") >= *earliest))
                continue;
            earliest = text_at(end, "/finishedAt");
            const std::string reason = text_at(end, "/reason");
            status = {State::failed,
                      fmt::format("{} exited with status {}{}", replica_of(pod), code,
                                  reason.empty() || reason == "Error" ? "" : " (" + reason + ')'),
                      code};
        }
        return status;
    }

    /// Why some pod does not run; empty if nothing is wrong.
    [[nodiscard]] std::string hindrance() const {
        for (const Json& pod : pods_) {
            if (const Json unplaced = condition(pod, "PodScheduled", "False"); !unplaced.is_null()) {
                return fmt::format("{} fits no node: {}", replica_of(pod), text_at(unplaced, "/message"));
            }
            const Json waiting = pod.value("/status/containerStatuses/0/state/waiting"_json_pointer, Json::object());
            const std::string reason = text_at(waiting, "/reason");
            if (reason.find("Image") != std::string::npos) {
                return fmt::format(
                    "{} cannot pull its image: {} (likely cure: check its name, and the nodes' access to the registry)",
                    replica_of(pod), text_at(waiting, "/message"));
            }
            if (reason.ends_with("Error"))
                return fmt::format("{} cannot start: {}", replica_of(pod), text_at(waiting, "/message"));
        }
        const auto is_suspended = [](const Json& object) {
            return object.is_object() && object.value("/spec/suspend"_json_pointer, false);
        };
        return is_suspended(set_) || std::any_of(jobs_.begin(), jobs_.end(), is_suspended)
                   ? "its queue has not admitted it yet"
                   : "";
    }

    Json set_;
    std::vector<Json> jobs_;
    std::vector<Json> pods_;
};

}  // namespace trainspec::detail::kubernetes
