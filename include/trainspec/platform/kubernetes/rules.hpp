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
#include <trainspec/engine/platform_rules.hpp>
#include <trainspec/engine/replica_scripts.hpp>
#include <trainspec/engine/replica_start.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/kubernetes/objects.hpp>
#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/platform/kubernetes/output.hpp>
#include <trainspec/spec/plan.hpp>
#include <trainspec/spec/settings.hpp>
#include <trainspec/workspace/image/rules.hpp>

// A pod's resources, and the nodes that it may run on.

namespace trainspec::detail::kubernetes {

inline constexpr const char* instance_label = "node.kubernetes.io/instance-type";

/// The value of the label by which the site's Kubernetes service names the accelerator; empty if it has none.
inline std::string label_value_of(const Offering& offering, const Placement& at) {
    const catalog::AcceleratorNames& names = catalog::row_for(offering.accelerator_names, at.accelerator);
    return at.slice->hosts == 1 && *names.on_single_hosts != '\0' ? names.on_single_hosts : names.on_nodes;
}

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

/// The labels of the site's own machines, and those of its provider's Kubernetes service.
inline Json node_selector(const Plan& plan, const PlannedPool& pool) {
    Json selector = Json::object();
    const auto select = [&selector](std::string_view label) {
        const std::size_t equals = label.find('=');
        if (equals != std::string_view::npos) selector[std::string{label.substr(0, equals)}] = label.substr(equals + 1);
    };
    const MachineType& type = choose_machine(plan, pool);
    const Demand demand = demand_of(*pool.config, pool.at);
    if (demand.is_named || !plan.offering.shares_machines) select(type.label);
    if (demand.needs_its_kind()) select(type.gpu_type);
    if (type.architecture == Architecture::arm64) selector["kubernetes.io/arch"] = "arm64";
    if (plan.offering.machines.size == 0) return selector;

    const NodeLabels& labels = plan.offering.node_labels;
    const std::string accelerator = label_value_of(plan.offering, pool.at);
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

/// How a pod comes by its RANK. Kubernetes can put a pod's index into a variable, but cannot add the chief to it.
enum class Layout : unsigned char {
    by_role,     ///< One Job for each role. No sum is needed.
    by_replica,  ///< One Job for each replica, whose rank is then a constant. It asks nothing of the image.
    by_shell,    ///< One Job for each role, and a shell in the container works the ranks out.
    no_rank,     ///< One Job for each role, and only CLUSTER_SPEC and TF_CONFIG tell a replica its place.
};

inline Layout layout_of(const Checked& shape, const Settings& settings) {
    constexpr int most_jobs = 64;
    if (settings.processes() != 1) return Layout::by_shell;
    const auto has_several = [&shape](Role role) { return shape.replicas(role) > 1; };
    if (std::none_of(std::begin(running_roles), std::end(running_roles), has_several)) return Layout::by_role;
    // A queue admits each Job by itself, and a JobSet has room for only a few kinds of Job.
    if (!settings[option::job_set] && settings[option::queue].empty() && running_replicas(shape) <= most_jobs)
        return Layout::by_replica;
    return has_known_shell(settings) ? Layout::by_shell : Layout::no_rank;
}

/// Each pod is told every address in one variable, and Linux takes 128 KiB for one.
inline constexpr int most_pods = 1000;

using rules::is_label_text;

inline void labels_suit_kubernetes(const Settings& settings, Problems& found) {
    for (const auto& [key, value] : settings.labels) {
        if (key == id_label || key == role_label) {
            found.error("kubernetes-label", "the label {} is trainspec's own; rename yours", key);
        } else if (!rules::is_qualified_name(key) || !is_label_text(value)) {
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
        if (pool.at.tpu && (plan.pool_count != 1 || label_value_of(plan.offering, pool.at).empty())) {
            found.error("kubernetes-tpu", "on GKE a TPU slice is of v3 or later, is the chief and stands alone");
        }
        if (pool.at.has_unknown_machine && !is_label_text(pool.config->name_.view())) {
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
    for (const auto& [claim, path] : settings[option::volume]) {
        places.push_back({images::normal_path(path), claim});
        if (!path.starts_with('/'))
            found.error("kubernetes-volume", "a volume is mounted at an absolute path, not at {}", shown(path));
    }
    for (const auto& [on_node, in_pod] : settings[option::host_path]) {
        places.push_back({images::normal_path(in_pod), on_node});
        if (on_node.starts_with('/') && in_pod.starts_with('/')) continue;
        found.error("kubernetes-volume", "a host path is absolute on the node and in the pod, and {} is not",
                    shown(on_node.starts_with('/') ? in_pod : on_node));
    }
    rules::names_are_unique(places, "mount point", found);
    if (settings[option::shared_memory_gb].value_or(1) < 1) {
        found.error("kubernetes-volume", "shared memory is 1 GB or more, not {}; leave it out for no limit",
                    *settings[option::shared_memory_gb]);
    }
}

/// A number with an optional unit, such as 2, 500m or 4Gi.
inline bool is_quantity(std::string_view text) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::vector<std::string_view> units = split(",m,k,M,G,T,P,E,Ki,Mi,Gi,Ti,Pi,Ei", ',');
    return parse_number<double>(text.substr(0, end)) &&
           std::find(units.begin(), units.end(), text.substr(end)) != units.end();
}

inline void pod_options_are_sane(const Settings& settings, Problems& found) {
    rules::names_are_unique(settings[option::node_selector], "node selector", found);
    rules::names_are_unique(settings[option::annotation], "annotation", found);
    rules::names_are_unique(settings[option::resource], "resource", found);
    for (const auto& [key, value] : settings[option::node_selector]) {
        if (is_label_text(value)) continue;
        found.error("kubernetes-label",
                    "node selector {}={}: Kubernetes takes ASCII that starts and ends with a letter or digit", key,
                    shown(value));
    }
    for (const auto& [name, quantity] : settings[option::resource]) {
        const bool is_device = name.find('/') != std::string::npos;
        if (!is_device && name != "cpu" && name != "memory" && name != "ephemeral-storage" &&
            !name.starts_with("hugepages-")) {
            found.error("kubernetes-resource",
                        "Kubernetes has no resource {}; a device's name has a domain, like rdma/hca", name);
        } else if (is_device ? !parse_number<unsigned>(quantity) : !is_quantity(quantity)) {
            found.error("kubernetes-resource", "{} takes {}, not {}", name,
                        is_device ? "a whole number" : "a quantity such as 2 or 4Gi", shown(quantity));
        }
    }
}

/// A pod gets a node's InfiniBand or EFA device only by asking for it.
inline void pods_ask_for_the_fast_network(const Checked& shape, const Settings& settings, Problems& found) {
    if (!rules::lacks_a_fast_network(make_plan(shape.cluster(), shape.site())) || !settings[option::resource].empty() ||
        rules::configures_the_network(settings)) {
        return;
    }
    found.warning(
        "slow-network",
        "the pods ask for no network device, so their GPUs would exchange gradients over plain TCP; ask for your "
        "cluster's RDMA or EFA resource with kubernetes::resource, or say .fast_network() or --fast-network");
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_scheduler(job, settings, "Kubernetes");
    images::container_can_start(job, settings, "Kubernetes", found);
    shape_suits_kubernetes(job.cluster(), found);
    labels_suit_kubernetes(settings, found);
    volumes_are_sane(settings, found);
    pod_options_are_sane(settings, found);
    pods_ask_for_the_fast_network(job.cluster(), settings, found);
    if (found.ok()) rules::gpus_come_with_cores_and_memory(job.cluster(), settings, on::kubernetes, found);
    if (layout_of(job.cluster(), settings) == Layout::no_rank) {
        found.warning(
            "kubernetes-rank",
            "in this job only a shell can work out RANK, and the image may have none; if the trainer reads RANK, "
            "give a command and add nproc_per_node(1)");
    }
    rules::overlays_are_objects(settings, on::kubernetes, found);
    if (found.ok()) {
        rules::placeholders_have_values(settings, output_on_volume(settings),
                                        "on Kubernetes it is an output_dir on a volume; give --volume CLAIM=/out "
                                        "--output-dir /out/NAME",
                                        found);
    }
    const bool has_program = !settings.image.empty() || !settings.command.empty();
    if (found.ok() && has_program) output_is_on_a_volume(settings, Severity::warning, found);
    if (!settings[option::job_set] && settings.restart == Restart::whole_job && !settings.retries) {
        found.error("kubernetes-job-set", "only a JobSet can restart all roles together; add job_set()");
    }
    if (!settings[option::job_set] && !settings[option::queue].empty() && running_replicas(job.cluster()) > 1) {
        found.warning(
            "kubernetes-queue",
            "Kueue admits each role's Job by itself, so one may hold GPUs while another waits; add job_set()");
    }
    return found;
}

}  // namespace trainspec::detail::kubernetes
