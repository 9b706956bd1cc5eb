#pragma once

#include <string>
#include <utility>

#include <trainspec/platform/kubernetes/container.hpp>
#include <trainspec/platform/kubernetes/volumes.hpp>

namespace trainspec::detail::kubernetes {

inline Json pod_template(const JobPlan& job, const PodGroup& group) {
    const Settings& settings = job.settings;
    const PlannedPool& pool = group.pool;
    Json container = trainer(job, group);
    // Service links would add variables for every Service of the namespace, and one named master would set MASTER_PORT.
    Json pod = {{"restartPolicy", "Never"}, {"subdomain", job.base}, {"enableServiceLinks", false}};
    add_volumes(settings, job.base, pod, container);
    pod["containers"] = Json::array({container});
    if (Json selector = node_selector(job.plan, pool); !selector.empty()) pod["nodeSelector"] = std::move(selector);
    for (const auto& [key, value] : settings[option::node_selector]) pod["nodeSelector"][key] = value;
    if (Json affinity = spot_affinity(job.plan); !affinity.is_null()) pod["affinity"] = std::move(affinity);
    if (Json tolerated = tolerations(job.plan, pool, settings); !tolerated.empty())
        pod["tolerations"] = std::move(tolerated);
    if (!settings[option::pod_account].empty()) pod["serviceAccountName"] = settings[option::pod_account];
    if (!settings[option::priority_class].empty()) pod["priorityClassName"] = settings[option::priority_class];
    for (const std::string& name : settings[option::pull_secret]) pod["imagePullSecrets"].push_back({{"name", name}});

    Json metadata = {{"labels", job.labels()}};
    metadata["labels"][role_label] = to_string(pool.role);
    for (const auto& [key, value] : settings[option::annotation]) metadata["annotations"][key] = value;
    if (group.replica) metadata["annotations"][replica_annotation] = std::to_string(*group.replica);
    return {{"metadata", metadata}, {"spec", pod}};
}

}  // namespace trainspec::detail::kubernetes
