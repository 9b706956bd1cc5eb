#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/kubernetes/hardware.hpp>
#include <trainspec/platform/kubernetes/layout.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/kubernetes/output.hpp>
#include <trainspec/platform/replica_start.hpp>
#include <trainspec/platform/scheduler_rules.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::kubernetes {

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
