#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/detail/timestamps.hpp>
#include <trainspec/engine/status.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/kubernetes/rules.hpp>
#include <trainspec/spec/role.hpp>

// Reads single facts from the objects that the API server returns.

namespace trainspec::detail::kubernetes {

inline std::string role_of(const Json& object) { return text_at(object, "/metadata/labels/trainspec-role"); }
inline bool is_being_deleted(const Json& object) { return !text_at(object, "/metadata/deletionTimestamp").empty(); }
inline bool is_suspended(const Json& object) {
    return object.is_object() && object.value("/spec/suspend"_json_pointer, false);
}

/// Empty if the object, or a pod's template, has no such annotation.
inline std::string annotation_of(const Json& object, const char* key) {
    return object.value("/metadata/annotations"_json_pointer, Json::object()).value(key, "");
}

/// The name of the replica that a pod, or the pod of a template with that completion index, runs.
inline std::string replica_of(const Json& pod, const std::string& completion_index) {
    const std::string own = annotation_of(pod, replica_annotation);
    return role_of(pod) + '-' + (own.empty() ? completion_index : own);
}

inline std::string replica_of(const Json& pod) { return replica_of(pod, annotation_of(pod, index_annotation)); }

/// Null unless the object has that condition in that state.
inline Json condition(const Json& object, const char* type, const char* state = "True") {
    for (const Json& one : object.value("/status/conditions"_json_pointer, Json::array())) {
        if (text_at(one, "/type") == type && text_at(one, "/status") == state) return one;
    }
    return nullptr;
}

/// Kubernetes names the failure before it has stopped the Job's other pods. Null if there is none.
inline Json failure_of(const Json& job) {
    const Json failed = condition(job, "Failed");
    return failed.is_null() ? condition(job, "FailureTarget") : failed;
}

/// The exit status for which a rule of the Job's pod failure policy has failed it. Only the condition's message has it.
inline std::optional<int> exit_code_in_failure_of(const Json& job) {
    constexpr std::string_view before = "with exit code ";
    const std::string message = text_at(failure_of(job), "/message");
    const std::size_t at = message.find(before);
    if (at == std::string::npos) return std::nullopt;
    const std::string_view rest = std::string_view{message}.substr(at + before.size());
    return parse_number<int>(rest.substr(0, rest.find(' ')));
}

/// The details of the trainer's container if it is `waiting` or `terminated`, and else an empty object. A pod may have
/// other containers, such as a service mesh's, in any order.
inline Json trainer_state(const Json& pod, const char* state) {
    for (const Json& container : pod.value("/status/containerStatuses"_json_pointer, Json::array())) {
        if (text_at(container, "/name") == trainer_container)
            return container.value("state", Json::object()).value(state, Json::object());
    }
    return Json::object();
}

inline std::optional<int> exit_code_of(const Json& pod) {
    const Json end = trainer_state(pod, "terminated");
    return end.contains("exitCode") ? std::optional{end.at("exitCode").get<int>()} : std::nullopt;
}

/// The end of what the trainer wrote to /dev/termination-log.
inline std::string termination_message_of(const Json& pod) {
    return text_at(trainer_state(pod, "terminated"), "/message");
}

inline Time end_of_trainer(const Json& pod) {
    return parse_timestamp(text_at(trainer_state(pod, "terminated"), "/finishedAt")).value_or(Time{});
}

/// Such a pod runs on after its trainer has ended, so the Job controller never learns the outcome.
inline bool has_sidecar(const Json& pod) {
    return std::max(pod.value("/spec/containers"_json_pointer, Json::array()).size(),
                    pod.value("/status/containerStatuses"_json_pointer, Json::array()).size()) > 1;
}

inline constexpr std::string_view rejection_prefix = "Pod was rejected: ";

/// True if the kubelet has refused to admit the pod, as it does if the node's GPUs are unhealthy. A kubelet that
/// restarts admits its running pods again. If it rejects one of those, it reports the exit status 137.
inline bool was_rejected(const Json& pod) { return text_at(pod, "/status/message").starts_with(rejection_prefix); }

inline bool was_rejected_before_start(const Json& pod) { return was_rejected(pod) && !exit_code_of(pod); }

/// True after a rejection, node pressure, a node's shutdown or a breach of the pod's own storage limit, of which the
/// first and the last leave no condition. Unlike a pod that was evicted through the API, such a pod is not deleted.
inline bool was_evicted_by_kubelet(const Json& pod) {
    return was_rejected(pod) || text_at(pod, "/status/reason") == "Evicted" ||
           text_at(condition(pod, "DisruptionTarget"), "/reason") == "TerminationByKubelet";
}

inline bool was_evicted(const Json& pod) {
    return was_evicted_by_kubelet(pod) || !condition(pod, "DisruptionTarget").is_null();
}

/// Names the replica of a pod that the kubelet has evicted or rejected, and gives the kubelet's reason.
inline Status eviction_of(const Json& pod) {
    std::string reason = text_at(pod, "/status/message");
    if (reason.empty()) reason = text_at(condition(pod, "DisruptionTarget"), "/message");
    reason.erase(reason.find_last_not_of(". ") + 1);
    if (was_rejected(pod)) {
        const Cause cause = was_rejected_before_start(pod) ? Cause::no_capacity : Cause::preempted;
        reason.erase(0, rejection_prefix.size());
        return on_host(replica_failed(cause, replica_of(pod), "was rejected by the kubelet: " + reason),
                       text_at(pod, "/spec/nodeName"));
    }
    return replica_failed(Cause::preempted, replica_of(pod),
                          "was evicted by the kubelet" + (reason.empty() ? "" : ": " + reason));
}

inline bool was_abandoned(const Json& pod) { return exit_code_of(pod) == abandoned_status; }

/// True if the pod was evicted or deleted while it ran. A pod that had ended before is deleted with no grace period.
inline bool was_stopped(const Json& pod) {
    return was_evicted(pod) || pod.value("/metadata/deletionGracePeriodSeconds"_json_pointer, 0) != 0;
}

/// True if the trainer has failed with no stop signal from the cluster or from its entry script.
inline bool has_crashed(const Json& pod) {
    return exit_code_of(pod).value_or(0) != 0 && !was_evicted(pod) && !is_being_deleted(pod) && !was_abandoned(pod);
}

/// True if the pod has failed, or is going, before its trainer has succeeded.
inline bool is_lost(const Json& pod) {
    const std::string phase = text_at(pod, "/status/phase");
    if (phase == "Succeeded" || exit_code_of(pod) == 0) return false;
    return phase == "Failed" || exit_code_of(pod) || is_being_deleted(pod);
}

/// How many pods of this replica the Job controller has replaced before this one.
inline int predecessors_of(const Json& pod) {
    const auto count = [&pod](const char* key) {
        return parse_number<std::uint16_t>(annotation_of(pod, key)).value_or(0);
    };
    return count(failure_count_annotation) + count("batch.kubernetes.io/job-index-ignored-failure-count");
}

/// Why the pod does not run; empty if nothing is wrong.
inline std::string pending_reason_of(const Json& pod) {
    if (const Json unplaced = condition(pod, "PodScheduled", "False"); !unplaced.is_null()) {
        return fmt::format("{} fits no node: {}", replica_of(pod), text_at(unplaced, "/message"));
    }
    const Json waiting = trainer_state(pod, "waiting");
    const std::string reason = text_at(waiting, "/reason");
    if (reason.find("Image") != std::string::npos) {
        return fmt::format(
            "{} cannot pull its image: {} (likely cure: check its name, and the nodes' access to the registry)",
            replica_of(pod), text_at(waiting, "/message"));
    }
    return reason.ends_with("Error") ? fmt::format("{} cannot start: {}", replica_of(pod), text_at(waiting, "/message"))
                                     : "";
}

}  // namespace trainspec::detail::kubernetes
