#pragma once

#include <utility>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/kubernetes/job_plan.hpp>
#include <trainspec/platform/process_script.hpp>
#include <trainspec/task/retry_status.hpp>

// What the cluster does by itself when a pod fails, whether or not anybody follows the job.

namespace trainspec::detail::kubernetes {

/// How often a job without `retries` is started again after its pods have saved themselves. Vertex AI does the same.
inline constexpr int usual_restarts = 3;

inline Json when_evicted(const char* action) {
    return {{"action", action}, {"onPodConditions", Json::array({{{"type", "DisruptionTarget"}, {"status", "True"}}})}};
}

/// `relation` is `In` for the exit statuses after which a pod is replaced, and `NotIn` for any other failure. A pod
/// that was deleted has no condition that says so, and is known only by its entry script's status.
inline Json fail_by_exit_status(const JobPlan& job, const char* relation) {
    Json statuses = Json::array();
    if (!job.has_one_pod()) statuses.push_back(retry_exit_status);
    statuses.push_back(interrupted_status);
    return {{"action", "FailJob"},
            {"onExitCodes", {{"containerName", trainer_container}, {"operator", relation}, {"values", statuses}}}};
}

/// True if the job is started again after an interruption alone. An eviction makes the other pods save and exit, so
/// they too must be started again.
inline bool restarts_after_eviction(const JobPlan& job) {
    return !job.settings.retries && job.settings.restart == Restart::replica;
}

/// The fields of a Job's spec. An overlay that has its own policy is laid over the plainest one.
inline Json job_failure_policy(const JobPlan& job) {
    const Settings& settings = job.settings;
    const bool is_overlaid = overlay_mentions(settings, on::kubernetes, "\"backoffLimit") ||
                             overlay_mentions(settings, on::kubernetes, "\"podFailurePolicy\"");
    Json spec = {{"backoffLimit", 0}};
    Json rules = Json::array();
    if (restarts_after_eviction(job) && !is_overlaid && settings[option::job_set] && !job.has_one_pod()) {
        // The JobSet tells by the Job's reason for failing whether to start all its Jobs again.
        rules = Json::array({when_evicted("FailJob"), fail_by_exit_status(job, "In")});
    } else if (restarts_after_eviction(job) && !is_overlaid) {
        spec = {{"backoffLimitPerIndex", usual_restarts}, {"maxFailedIndexes", 0}};
        rules = Json::array({when_evicted("Ignore"), fail_by_exit_status(job, "NotIn")});
    } else if (settings.retries.value_or(0) > job.restarts && !is_overlaid && !settings[option::job_set]) {
        spec = {{"backoffLimitPerIndex", *settings.retries - job.restarts},
                {"maxFailedIndexes", 0},
                {"podReplacementPolicy", "Failed"}};
    } else if (!settings.retries && settings.restart == Restart::replica) {
        rules.push_back(when_evicted("Ignore"));
    }
    if (!rules.empty()) spec["podFailurePolicy"] = {{"rules", rules}};
    return spec;
}

inline Json job_set_failure_policy(const JobPlan& job) {
    const auto unless = [](long long most, Json reasons) {
        return Json{{"maxRestarts", most},
                    {"rules", Json::array({{{"name", "finalFailures"},
                                            {"action", "FailJobSet"},
                                            {"onJobFailureReasons", std::move(reasons)}}})}};
    };
    if (job.settings.retries) return unless(*job.settings.retries, Json::array({"DeadlineExceeded"}));
    if (restarts_after_eviction(job) && !job.has_one_pod())
        return unless(usual_restarts, Json::array({"DeadlineExceeded", "BackoffLimitExceeded"}));
    return {{"maxRestarts", job.settings.restart == Restart::whole_job ? usual_restarts : 0}};
}

}  // namespace trainspec::detail::kubernetes
