#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/split.hpp>
#include <trainspec/platform/ending.hpp>
#include <trainspec/platform/kubernetes/objects.hpp>

// Puts what Kubernetes says in trainspec's terms.

namespace trainspec::detail::kubernetes {

/// One job's objects at one moment.
class JobObjects {
public:
    explicit JobObjects(Json items) {
        for (Json& item : items) {
            const std::string kind = text_at(item, "/kind");
            if (kind == "Service" || kind == "JobSet") is_wanted_ = is_wanted_ || !is_being_deleted(item);
            if (kind == "JobSet") {
                set_ = std::move(item);
            } else if (kind == "Job" || kind == "Pod") {
                (kind == "Job" ? jobs_ : pods_).push_back(std::move(item));
            }
        }
        for (const Json& job : jobs_) {
            for (int index = 0; index != job.value("/spec/completions"_json_pointer, 1); ++index) {
                Replica& replica = replicas_[replica_of(job.at("spec").at("template"), std::to_string(index))];
                replica.role = role_of(job);
                if (!condition(job, "Complete").is_null())
                    replica.succeeded = parse_timestamp(text_at(job, "/status/completionTime")).value_or(Time{});
            }
        }
        for (std::size_t i = 0; i != pods_.size(); ++i) note_pod(i);
    }

    [[nodiscard]] const std::vector<Json>& pods() const { return pods_; }
    [[nodiscard]] const std::vector<Json>& jobs() const { return jobs_; }

    /// False once the job has been cancelled. Only that deletes its Service or its JobSet; a restart does not.
    [[nodiscard]] bool is_wanted() const { return is_wanted_; }

    /// The end of what the chief wrote to /dev/termination-log.
    [[nodiscard]] std::string termination_message() const {
        const auto chief = std::find_if(pods_.begin(), pods_.end(), [](const Json& pod) {
            return replica_of(pod) == "chief-0" && exit_code_of(pod) == 0;
        });
        return chief == pods_.end() ? "" : text_at(trainer_state(*chief, "terminated"), "/message");
    }

    /// `jobs` is how many Jobs there should be. The replicas that are not waited for get `grace` after the chief.
    [[nodiscard]] Status status(std::size_t jobs, const Ending& ending, std::chrono::milliseconds grace) const {
        Status now = outcome(jobs, ending, grace).value_or(progress(ending));
        now.attempt = 1 + (set_.is_null() ? replacements() : set_.value("/status/restarts"_json_pointer, 0));
        return now;
    }

    /// How many attempts of these Jobs have come to grief, if only some of the replicas have started again since.
    /// It is 0 while all replicas run side by side, and when the Jobs are being stopped for another reason.
    [[nodiscard]] int failures_since_restart() const {
        const auto is_ending = [](const Json& job) {
            return is_being_deleted(job) || is_suspended(job) || is_past_deadline(job);
        };
        if (std::any_of(jobs_.begin(), jobs_.end(), is_ending)) return 0;
        // An evicted pod vanishes, and its replacement comes only after a pause.
        const auto has_failures = [](const Json& job) { return job.value("/status/failed"_json_pointer, 0) != 0; };
        int failures = std::any_of(jobs_.begin(), jobs_.end(), has_failures) ? 1 : 0;
        for (const Json& pod : pods_) failures = std::max(failures, predecessors_of(pod) + (is_lost(pod) ? 1 : 0));
        const bool has_restarted = std::all_of(replicas_.begin(), replicas_.end(), [&](const auto& entry) {
            const std::optional<std::size_t> pod = entry.second.latest_pod;
            return pod && predecessors_of(pods_[*pod]) == failures;
        });
        return has_restarted ? 0 : failures;
    }

    /// By the pod that failed first, since the others may have failed because of it.
    [[nodiscard]] Status first_failure(const std::string& otherwise) const {
        const Json* first = nullptr;
        for (const Json& pod : pods_) {
            if (exit_code_of(pod).value_or(0) == 0 || was_evicted(pod) || predecessors_of(pod) < replacements())
                continue;
            if (first == nullptr || end_of_trainer(pod) < end_of_trainer(*first)) first = &pod;
        }
        if (first == nullptr)
            return failed_by(
                std::any_of(pods_.begin(), pods_.end(), was_evicted) || holds_any(otherwise, {"DisruptionTarget"})
                    ? Cause::preempted
                    : Cause::none,
                otherwise);
        const std::string reason = text_at(trainer_state(*first, "terminated"), "/reason");
        return failed_by(reason == "OOMKilled" ? Cause::out_of_memory : Cause::user_code,
                         fmt::format("{} exited with status {}{}", replica_of(*first), exit_code_of(*first).value_or(0),
                                     reason.empty() || reason == "Error" ? "" : " (" + reason + ')'),
                         exit_code_of(*first));
    }

private:
    struct Replica {
        std::string role;
        std::optional<Time> succeeded;
        std::optional<std::size_t> latest_pod;
    };

    static bool is_past_deadline(const Json& job) { return text_at(failure_of(job), "/reason") == "DeadlineExceeded"; }

    void note_pod(std::size_t at) {
        const Json& pod = pods_[at];
        const auto found = replicas_.find(replica_of(pod));
        if (found == replicas_.end()) return;
        Replica& replica = found->second;
        if (!replica.latest_pod || predecessors_of(pods_[*replica.latest_pod]) < predecessors_of(pod))
            replica.latest_pod = at;
        // A trainer that is evicted may exit with 0 although its work is not done.
        if (!replica.succeeded && exit_code_of(pod) == 0 && !was_evicted(pod)) replica.succeeded = end_of_trainer(pod);
    }

    [[nodiscard]] int replacements() const {
        int most = 0;
        for (const Json& pod : pods_) most = std::max(most, predecessors_of(pod));
        return most;
    }

    /// When the last replica of the role succeeded; nothing if one has yet to.
    [[nodiscard]] std::optional<Time> end_of(const std::string& role) const {
        Time last{};
        for (const auto& [name, replica] : replicas_) {
            if (replica.role != role) continue;
            if (!replica.succeeded) return std::nullopt;
            last = std::max(last, *replica.succeeded);
        }
        return role == "chief" && !replicas_.contains("chief-0") ? std::nullopt : std::optional{last};
    }

    [[nodiscard]] std::vector<std::string> unfinished_workers() const {
        std::vector<std::string> names;
        for (const auto& [name, replica] : replicas_) {
            if (replica.role == "worker" && !replica.succeeded) names.push_back(name);
        }
        return names;
    }

    [[nodiscard]] std::optional<Status> outcome(std::size_t jobs, const Ending& ending,
                                                std::chrono::milliseconds grace) const {
        const bool lacks_a_job = jobs_.size() < jobs || std::any_of(jobs_.begin(), jobs_.end(), is_being_deleted);
        if (jobs == 0 ? !is_wanted_ : lacks_a_job)
            return Status{State::cancelled, is_wanted_ ? "one of its Jobs was deleted" : ""};
        if (!condition(set_.is_null() ? Json::object() : set_, "Completed").is_null()) {
            return ending.outcome(ending.awaits(Role::worker) ? std::vector<std::string>{} : unfinished_workers());
        }
        const std::optional<Time> chief_end = end_of("chief");
        const bool awaits_workers = ending.awaits(Role::worker) && !end_of("worker");
        // What happens to a parameter server long after the chief's success, while nobody looks, changes nothing.
        const Time cut_off = chief_end && !awaits_workers ? *chief_end + grace : Time::max();
        if (std::optional<Status> failure = failure_before(cut_off)) return failure;
        if (!chief_end) return std::nullopt;
        const auto has_succeeded = [](const auto& entry) { return entry.second.succeeded.has_value(); };
        const bool is_over = std::all_of(replicas_.begin(), replicas_.end(), has_succeeded) ||
                             std::chrono::system_clock::now() > (awaits_workers ? *chief_end + ending.wait : cut_off);
        return is_over ? std::optional{ending.outcome(unfinished_workers())} : std::nullopt;
    }

    [[nodiscard]] std::optional<Status> failure_before(Time cut_off) const {
        // A JobSet may still start its Jobs again, so only its own word counts.
        const Json of_set = set_.is_null() ? Json{} : condition(set_, "Failed");
        for (const Json& job : jobs_) {
            const Json failure = failure_of(job);
            if (failure.is_null() || (!set_.is_null() && of_set.is_null()) ||
                parse_timestamp(text_at(failure, "/lastTransitionTime")) > cut_off)
                continue;
            return is_past_deadline(job) ? past_time_limit() : first_failure(text_at(failure, "/message"));
        }
        const bool is_hidden_by_sidecar = std::any_of(pods_.begin(), pods_.end(), [cut_off](const Json& pod) {
            return has_sidecar(pod) && text_at(pod, "/status/phase") == "Running" &&
                   exit_code_of(pod).value_or(0) != 0 && !is_being_deleted(pod) && end_of_trainer(pod) <= cut_off;
        });
        if (of_set.is_null() && !is_hidden_by_sidecar) return std::nullopt;
        return first_failure(text_at(of_set, "/message"));
    }

    /// The status of a job that has not ended.
    [[nodiscard]] Status progress(const Ending& ending) const {
        const bool has_started = std::any_of(
            pods_.begin(), pods_.end(), [](const Json& pod) { return text_at(pod, "/status/phase") != "Pending"; });
        const State state = has_started ? State::running : State::queued;
        for (const Json& pod : pods_) {
            if (std::string reason = pending_reason_of(pod); !reason.empty()) return {state, std::move(reason)};
        }
        if (is_suspended(set_) || std::any_of(jobs_.begin(), jobs_.end(), is_suspended))
            return {state, "its queue has not admitted it yet"};
        // Most workers finish within a moment of their chief.
        const std::optional<Time> chief_end = end_of("chief");
        const bool is_waiting = ending.awaits(Role::worker) && chief_end && !end_of("worker") &&
                                std::chrono::system_clock::now() > *chief_end + std::chrono::seconds{2};
        return {state, is_waiting ? ending.waiting_message(unfinished_workers()) : ""};
    }

    bool is_wanted_ = false;
    Json set_;
    std::vector<Json> jobs_;
    std::vector<Json> pods_;
    std::map<std::string, Replica> replicas_;
};

}  // namespace trainspec::detail::kubernetes
