#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/engine/replica_scripts.hpp>
#include <trainspec/engine/replica_start.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/platform/kubernetes/output.hpp>
#include <trainspec/platform/kubernetes/rules.hpp>
#include <trainspec/spec/plan.hpp>
#include <trainspec/spec/settings.hpp>

// A pod's resources, and the nodes that it may run on.

namespace trainspec::detail::kubernetes {

inline constexpr const char* instance_label = "node.kubernetes.io/instance-type";

/// GKE also taints its Arm nodes with this key.
inline constexpr const char* architecture_label = "kubernetes.io/arch";

/// The resource under which its maker's device plug-in offers an accelerator. Its nodes' taint has the same name.
inline const char* resource_of(Accelerator accelerator) {
    if (catalog::is_tpu(accelerator)) return "google.com/tpu";
    if (catalog::uses_rocm(accelerator)) return "amd.com/gpu";
    return catalog::is_gpu(accelerator) ? "nvidia.com/gpu" : "aws.amazon.com/neuron";
}

inline Json hardware_resources(const Plan& plan, const PlannedPool& pool) {
    if (pool.at.tpu)
        return {{"limits", {{resource_of(pool.at.accelerator), pool.at.slice->chips / pool.at.slice->hosts}}}};
    const Demand demand = demand_of(*pool.config, pool.at);
    // A node keeps some of itself for the system, so a pod that asked for a whole machine would fit nowhere.
    constexpr double usable = 0.75;
    const double part =
        demand.is_named || (!plan.offering.shares_machines && demand.cpu_cores == pool.at.type->cpu_cores) ? usable : 1;
    const Resources share = fair_share(plan, pool);
    const double cores = demand.cpu_cores != 0 ? demand.cpu_cores * part : share.cpu_cores * usable;
    const double memory_gb = demand.memory_gb != 0 ? demand.memory_gb * part : share.memory_gb * usable;
    Json asked = Json::object();
    if (cores != 0) asked["requests"]["cpu"] = fmt::format("{:.0f}m", cores * 1000);
    if (memory_gb != 0) asked["requests"]["memory"] = fmt::format("{:.0f}Mi", std::ceil(memory_gb * 1024));
    if (demand.gpus != 0) asked["limits"][resource_of(demand.accelerator)] = demand.gpus;
    return asked;
}

inline Json resources(const Plan& plan, const PlannedPool& pool, const Settings& settings) {
    Json asked = hardware_resources(plan, pool);
    if (const NodeLabels& labels = plan.offering.node_labels;
        plan.cluster.has_fast_network_ && labels.network_devices != nullptr && pool.role <= Role::worker) {
        if (const int count = labels.network_devices(pool.at.type->name); count != 0)
            asked["limits"][labels.network_resource] = count;
    }
    for (const auto& [name, quantity] : settings[option::resource]) {
        if (pool.role <= Role::worker) asked["limits"][name] = asked["requests"][name] = quantity;
    }
    return asked;
}

/// A role that would suit any machine must still be able to run the image that is built for the others.
inline bool needs_arm(const Plan& plan, const PlannedPool& pool, const Settings& settings) {
    if (images::is_built(settings) && images::image_architecture(plan) == Architecture::arm64) return true;
    Placement at = pool.at;
    at.type = &choose_machine(plan, pool);
    return architecture_of(at) == Architecture::arm64;
}

/// GKE has flex-start for accelerators, and not for the small machines beside them.
inline bool needs_flex_start(const Plan& plan, const PlannedPool& pool) {
    return selects_flex_start(plan) && (pool.at.count != 0 || !plan.accelerated);
}

/// The labels of the site's own machines, and those of its provider's Kubernetes service.
inline Json node_selector(const Plan& plan, const PlannedPool& pool, const Settings& settings) {
    Json selector = Json::object();
    const auto select = [&selector](std::string_view label) {
        const std::size_t equals = label.find('=');
        if (equals != std::string_view::npos) selector[std::string{label.substr(0, equals)}] = label.substr(equals + 1);
    };
    const MachineType& type = choose_machine(plan, pool);
    const Demand demand = demand_of(*pool.config, pool.at);
    if (demand.is_named || !plan.offering.shares_machines) select(type.label);
    if (demand.needs_its_kind()) select(type.gpu_type);
    if (needs_arm(plan, pool, settings)) selector[architecture_label] = "arm64";
    if (needs_flex_start(plan, pool)) selector[flex_start_label] = "true";
    if (plan.offering.machines.size == 0) return selector;

    const NodeLabels& labels = plan.offering.node_labels;
    const std::string_view accelerator = label_value_of(plan.offering, pool.at);
    if (pool.at.tpu) {
        selector[labels.tpu] = accelerator;
        selector[labels.tpu_topology] = pool.at.slice->topology;
    } else if (demand.is_named && type.name.size == 0) {
        selector[instance_label] = pool.config->name_.view();
    } else if (*labels.gpu == '\0' && (demand.is_named || demand.gpus != 0) && *type.label == '\0') {
        selector[instance_label] =
            type.name.view().substr(type.name.starts_with(labels.name_prefix) ? labels.name_prefix.size : 0);
    } else if (!accelerator.empty() && *labels.gpu != '\0' && type.gpu_type[0] == '\0') {
        selector[labels.gpu] = accelerator;
    }
    if (plan.cluster.capacity() == Capacity::spot && *labels.other_spot == '\0') select(labels.spot);
    return selector;
}

/// Where spot nodes have one of two labels, which a selector cannot express. It is null elsewhere.
inline Json spot_affinity(const Plan& plan) {
    const NodeLabels& labels = plan.offering.node_labels;
    if (plan.cluster.capacity() != Capacity::spot || *labels.other_spot == '\0') return {};
    Json terms = Json::array();
    for (const std::string_view label : {labels.spot, labels.other_spot}) {
        const std::size_t equals = label.find('=');
        const Json is_spot = {
            {"key", label.substr(0, equals)}, {"operator", "In"}, {"values", Json::array({label.substr(equals + 1)})}};
        terms.push_back({{"matchExpressions", Json::array({is_spot})}});
    }
    return {{"nodeAffinity", {{"requiredDuringSchedulingIgnoredDuringExecution", {{"nodeSelectorTerms", terms}}}}}};
}

inline Json tolerations(const Plan& plan, const PlannedPool& pool, const Settings& settings) {
    Json all = Json::array();
    const auto tolerate = [&all](const char* key) {
        all.push_back({{"key", key}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
    };
    if (pool.at.count != 0) tolerate(resource_of(pool.at.accelerator));
    if (pool.at.count != 0 && *plan.offering.node_labels.gpu_taint != '\0')
        tolerate(plan.offering.node_labels.gpu_taint);
    if (needs_arm(plan, pool, settings)) tolerate(architecture_label);
    if (needs_flex_start(plan, pool)) {
        tolerate(flex_start_label);
        // Kueue obtains such nodes for a whole job at once, through queued provisioning.
        if (!settings[option::queue].empty()) tolerate("cloud.google.com/gke-queued");
    }
    if (plan.cluster.capacity() == Capacity::spot) {
        // Whichever service runs the cluster, since a site need not say.
        tolerate("cloud.google.com/gke-spot");
        tolerate("kubernetes.azure.com/scalesetpriority");
    }
    for (const std::string& taint : settings[option::toleration]) {
        const auto [key, value, effect] = rules::split_taint(taint);
        Json& one = all.emplace_back(Json{{"key", key}, {"operator", value.empty() ? "Exists" : "Equal"}});
        if (!value.empty()) one["value"] = value;
        if (!effect.empty()) one["effect"] = effect;
    }
    return all;
}

}  // namespace trainspec::detail::kubernetes
