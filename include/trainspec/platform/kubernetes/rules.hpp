#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <trainspec/format/overlay.hpp>
#include <trainspec/image/rules.hpp>
#include <trainspec/platform/kubernetes/hardware.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/replica_variables.hpp>
#include <trainspec/platform/scheduler_rules.hpp>

namespace trainspec::detail::kubernetes {

/// Each pod is told every address in one variable, and Linux takes 128 KiB for one.
inline constexpr int most_pods = 1000;

inline bool is_label_text(std::string_view text) {
    return text.size() <= 63 && rules::is_word(text, "_-.") &&
           (text.empty() ||
            (rules::is_word(text.substr(0, 1), "") && rules::is_word(text.substr(text.size() - 1), "")));
}

inline void labels_suit_kubernetes(const Settings& settings, Problems& found) {
    for (const auto& [key, value] : settings.labels) {
        const std::size_t slash = key.find('/');
        const bool has_good_prefix =
            slash == std::string::npos || rules::is_domain(std::string_view{key}.substr(0, slash));
        if (key == id_label || key == role_label) {
            found.error("kubernetes-label", "the label {} is trainspec's own; rename yours", key);
        } else if (!has_good_prefix || !is_label_text(std::string_view{key}.substr(slash + 1)) ||
                   !is_label_text(value)) {
            found.error(
                "kubernetes-label",
                "label {}={}: Kubernetes takes ASCII that starts and ends with a letter or digit, after any domain/",
                shown(key), shown(value));
        }
    }
}

inline void shape_suits_kubernetes(const Checked& shape, Problems& found) {
    const Plan plan = make_plan(shape.cluster(), shape.site());
    for (const PlannedPool& pool : plan) {
        if (pool.at.tpu && (plan.pool_count != 1 || gke_tpu(*pool.at.slice).empty())) {
            found.error("kubernetes-tpu", "on GKE a TPU slice is of v3 or later, is the chief and stands alone");
        }
        if (pool.at.opaque && !is_label_text(pool.config->name_.view())) {
            found.error("kubernetes-label", "the machine {} cannot be a node's instance type",
                        shown(pool.config->name_.view()));
        }
    }
    if (running_replicas(shape) > most_pods) {
        found.error("kubernetes-replicas", "a job has at most {} replicas on Kubernetes, not {}; ask for fewer",
                    most_pods, running_replicas(shape));
    }
    if (const Capacity capacity = shape.cluster().capacity();
        capacity == Capacity::flex_start || capacity == Capacity::reserved) {
        found.warning("option-ignored", "{} capacity is up to the cluster's node pools", to_string(capacity));
    }
}

inline void volumes_are_sane(const Settings& settings, Problems& found) {
    std::vector<NamedText> places{{"/dev/shm", ""}};
    for (const auto& [claim, path] : settings.volumes) {
        places.push_back({images::normal_path(path), claim});
        if (!path.starts_with('/'))
            found.error("kubernetes-volume", "a volume is mounted at an absolute path, not at {}", shown(path));
    }
    rules::names_are_unique(places, "mount point", found);
    if (settings.shared_memory.value_or(1) < 1) {
        found.error("kubernetes-volume", "shared memory is 1 GB or more, not {}; leave it out for no limit",
                    *settings.shared_memory);
    }
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_scheduler(job, settings, "Kubernetes");
    images::container_can_start(job, settings, "Kubernetes", found);
    shape_suits_kubernetes(job.cluster(), found);
    labels_suit_kubernetes(settings, found);
    volumes_are_sane(settings, found);
    rules::overlays_are_objects(settings, on::kubernetes, found);
    if (!settings.job_set && settings.restart == Restart::whole_job) {
        found.error("kubernetes-job-set", "only a JobSet can restart all roles together; add job_set()");
    }
    if (!settings.job_set && !settings.queue.empty() && running_replicas(job.cluster()) > 1) {
        found.warning(
            "kubernetes-queue",
            "Kueue admits each role's Job by itself, so one may hold GPUs while another waits; add job_set()");
    }
    return found;
}

}  // namespace trainspec::detail::kubernetes
