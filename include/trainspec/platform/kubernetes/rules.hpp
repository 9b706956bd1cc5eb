#pragma once

#include <cstddef>
#include <string_view>

#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/spec/placeholders.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::kubernetes {

using rules::is_label_text;

inline constexpr const char* title = "Kubernetes";

/// Every object of a job has this label, with the job's base name as its value.
inline constexpr const char* id_label = "trainspec-id";
inline constexpr const char* role_label = "trainspec-role";

/// Each pod is told every address in one variable, and Linux takes 128 KiB for one.
inline constexpr int most_pods = 1000;

/// The resources under which device plug-ins offer accelerators.
inline constexpr const char* accelerator_resources[] = {"nvidia.com/gpu", "amd.com/gpu", "google.com/tpu",
                                                        "aws.amazon.com/neuron"};

/// The value of the label by which the site's Kubernetes service names the accelerator; empty if it has none.
constexpr std::string_view label_value_of(const Offering& offering, const Placement& at) {
    const catalog::AcceleratorNames& names = catalog::row_for(offering.accelerator_names, at.accelerator);
    return at.slice->hosts == 1 && *names.on_single_hosts != '\0' ? names.on_single_hosts : names.on_nodes;
}

constexpr bool is_gke_label(std::string_view key) { return key.starts_with("cloud.google.com/"); }

/// GKE's label for flex-start nodes, which may also be their taint.
inline constexpr const char* flex_start_label = "cloud.google.com/gke-flex-start";

constexpr bool selects_flex_start(const Plan& plan) {
    return plan.cluster.capacity() == Capacity::flex_start && is_gke_label(plan.offering.node_labels.gpu);
}

/// How a pod comes by its RANK. Kubernetes can put a pod's index into a variable, but cannot add the chief to it.
enum class Layout : unsigned char {
    by_role,     ///< One Job for each role. No sum is needed.
    by_replica,  ///< One Job for each replica, whose rank is then a constant. It asks nothing of the image.
    by_shell,    ///< One Job for each role, and a shell in the container works the ranks out.
    no_rank,     ///< One Job for each role, and only CLUSTER_SPEC and TF_CONFIG tell a replica its place.
};

constexpr Layout layout_of(const Checked& shape, const AnySettings auto& settings) {
    constexpr int most_jobs = 64;
    if (settings.processes() != 1) return Layout::by_shell;
    bool has_several = false;
    for (const Role role : running_roles) has_several = has_several || shape.replicas(role) > 1;
    if (!has_several) return Layout::by_role;
    // A queue admits each Job by itself, and a JobSet has room for only a few kinds of Job.
    if (!settings[option::job_set] && settings[option::queue].empty() && running_replicas(shape) <= most_jobs)
        return Layout::by_replica;
    return images::has_known_shell(settings) ? Layout::by_shell : Layout::no_rank;
}

/// The `output_dir` as the trainer names it, with a bucket at the place where `mounted_path` looks for it. It is empty
/// for a bucket that has no such place. `start` is the container's working folder, if the manifest names one.
template <class Result>
constexpr Result output_in_container(const AnySettings auto& settings, std::string_view start) {
    std::string_view folder = settings.output_dir;
    if (folder.empty() || folder.starts_with('/')) return images::normal_path<Result>(folder);
    if (is_uri(folder)) {
        const UriScheme& scheme = scheme_or_none(folder);
        start = scheme.mount;
        for (const auto& [name, value] : settings.env) {
            if (name == scheme.mount_variable) start = value;
        }
        folder.remove_prefix(folder.find("://") + 3);
    } else if (start.empty() && images::is_built(settings)) {
        start = "/app";
    }
    if (start.empty()) return {};
    Text path{start};
    path += "/";
    path += folder;
    return images::normal_path<Result>(path);
}

/// Whether one of the job's options mounts lasting storage at that path or above it.
constexpr bool is_on_a_volume(const PlannedJob& job, std::string_view path) {
    if (!path.starts_with('/') || images::is_within(path, "/dev/shm")) return false;
    for (const auto& mounts : {job[option::volume], job[option::host_path]}) {
        for (const auto& [source, in_pod] : mounts) {
            if (images::is_within(path, in_pod)) return true;
        }
    }
    for (const SettingsView::Words& share : job.rows(option::nfs)) {
        Text folder{"/mnt/nfs/"};
        folder += share[2];
        if (images::is_within(path, folder)) return true;
    }
    return false;
}

constexpr Problem lost_output(std::string_view output_dir) {
    Message fault;
    if (output_dir.empty()) {
        Writer{fault} << "the job has no output_dir";
    } else {
        Writer{fault} << "the output_dir " << Given{output_dir} << " is "
                      << (is_uri(output_dir) ? "in a bucket that is not mounted" : "on no writable, persistent volume");
    }
    Problem problem = problem_of(Severity::warning, "kubernetes-output", fault.view(),
                                 ", so its files would be lost with its pods; give --volume CLAIM=/out --output-dir "
                                 "/out/NAME, or --no-output if it stores its own results");
    problem.is_suppliable_ = output_dir.empty();
    return problem;
}

/// `path` is the output folder in the trainer's container, or empty unless a volume holds it. Manifests that are only
/// printed may get their volume from another tool, so only a submit is refused for the lack of one.
constexpr void output_outlives_the_pods(const AnySettings auto& settings, std::string_view path, Report& found) {
    rules::output_placeholder_has_a_value(
        settings, path,
        "on Kubernetes it is an output_dir on a volume; give --volume CLAIM=/out --output-dir /out/NAME", found);
    const bool has_program = !settings.image.empty() || !settings.command.empty();
    if (found.ok() && has_program && path.empty() && !settings[option::no_output])
        found.add(lost_output(settings.output_dir));
}

/// An overlay may add volumes, and then the merged manifest decides.
constexpr void files_are_on_volumes(const PlannedJob& job, Report& found) {
    if (job.overlay_mentions(on::kubernetes)) return;
    const auto is_mounted = [&job](std::string_view path) { return is_on_a_volume(job, path); };
    images::datasets_reach_the_container(job, title, "mount a volume that holds it", is_mounted, found);
    const Text path = output_in_container<Text>(job, "");
    if (found.ok()) output_outlives_the_pods(job, is_mounted(path) ? path.view() : "", found);
}

constexpr void labels_suit_kubernetes(const PlannedJob& job, Report& found) {
    for (const auto& [key, value] : job.labels) {
        if (key == id_label || key == role_label) {
            found.error("kubernetes-label", "the label ", key, " is trainspec's own; rename yours");
        } else if (!rules::is_qualified_name(key) || !is_label_text(value)) {
            found.error("kubernetes-label", "label ", Given{key}, "=", Given{value},
                        ": Kubernetes takes ASCII that starts and ends with a letter or digit, after any domain/");
        }
    }
}

constexpr void shape_suits_kubernetes(const PlannedJob& job, Report& found) {
    for (const PlannedPool& pool : job.plan) {
        if (pool.at.tpu && (job.plan.pool_count != 1 || label_value_of(job.plan.offering, pool.at).empty()))
            found.error("kubernetes-tpu", "on GKE a TPU slice is of v3 or later, is the chief and stands alone");
        if (pool.at.has_unknown_machine && !is_label_text(pool.config->name_.view())) {
            found.error("kubernetes-label", "the machine ", Given{pool.config->name_.view()},
                        " cannot be a node's instance type");
        }
    }
    if (const long long replicas = running_replicas(job.shape); replicas > most_pods) {
        found.error("kubernetes-replicas", "a job has at most ", most_pods, " replicas on Kubernetes, not ", replicas,
                    "; ask for fewer");
    }
}

/// Warns of what the job asks for and no selector expresses, unless the job selects its nodes itself.
constexpr void nodes_can_be_selected(const PlannedJob& job, Report& found) {
    if (job.given.has(option::node_selector) || job.overlay_mentions(on::kubernetes)) return;
    const NodeLabels& labels = job.plan.offering.node_labels;
    const bool is_selected = job.capacity() == Capacity::spot ? *labels.spot != '\0' : selects_flex_start(job.plan);
    if (job.capacity() != Capacity::on_demand && !is_selected) {
        found.warning("option-ignored", "the site has no label for ", job.capacity(),
                      " nodes, so the pods may run on any node; select them with kubernetes::node_selector");
    }
    for (const PlannedPool& pool : job.plan) {
        const Accelerator kind = pool.at.accelerator;
        if (pool.repeats || !catalog::is_gpu(kind) || kind == Accelerator::gpu || *labels.gpu == '\0') continue;
        const bool has_own_label = *pool.at.type->gpu_type != '\0' || *pool.at.type->label != '\0';
        if (has_own_label || pool.config->name_.size != 0 || !label_value_of(job.plan.offering, pool.at).empty())
            continue;
        found.warning("option-ignored", "the site has no label for ", kind,
                      " nodes, so the pods may get any GPU; take the cluster's own labels with site --from kubernetes");
    }
}

constexpr void volumes_are_sane(const PlannedJob& job, Report& found) {
    Vector<Text> paths;
    for (const auto& [claim, path] : job[option::volume]) {
        paths.push_back(images::normal_path<Text>(path));
        if (!path.starts_with('/'))
            found.error("kubernetes-volume", "a volume is mounted at an absolute path, not at ", Given{path});
    }
    for (const auto& [on_node, in_pod] : job[option::host_path]) {
        paths.push_back(images::normal_path<Text>(in_pod));
        if (on_node.starts_with('/') && in_pod.starts_with('/')) continue;
        found.error("kubernetes-volume", "a host path is absolute on the node and in the pod, and ",
                    Given{on_node.starts_with('/') ? in_pod : on_node}, " is not");
    }
    SettingsView::Pairs mount_points{{"/dev/shm", ""}};
    for (const Text& path : paths) mount_points.push_back({path, ""});
    rules::names_are_unique(mount_points, "mount point", found);
    if (const int limit = job[option::shared_memory_gb].value_or(1); limit < 1)
        found.error("kubernetes-volume", "shared memory is 1 GB or more, not ", limit, "; leave it out for no limit");
}

/// A number with an optional unit, such as 2, 500m or 4Gi.
constexpr bool is_quantity(std::string_view text) {
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
    return !number.empty() && number != "." && number.find('.') == number.rfind('.') &&
           is_one_of(text.substr(number.size()),
                     {"", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"});
}

constexpr void pod_options_are_sane(const PlannedJob& job, Report& found) {
    const SettingsView::Pairs selectors = job[option::node_selector];
    const SettingsView::Pairs resources = job[option::resource];
    rules::names_are_unique(selectors, "node selector", found);
    rules::names_are_unique(job[option::annotation], "annotation", found);
    rules::names_are_unique(resources, "resource", found);
    for (const auto& [key, value] : selectors) {
        if (is_label_text(value)) continue;
        found.error("kubernetes-label", "node selector ", key, "=", Given{value},
                    ": Kubernetes takes ASCII that starts and ends with a letter or digit");
    }
    for (const auto& [name, quantity] : resources) {
        const bool is_device = holds_any(name, {"/"});
        for (const char* accelerator : accelerator_resources) {
            if (job.site.quotas_.bits == 0 || name != accelerator) continue;
            found.error("kubernetes-resource", "as a resource, ", name,
                        " cannot be counted against the site's quota; ask for them with gpus(KIND, COUNT)");
        }
        if (!is_device && !is_one_of(name, {"cpu", "memory", "ephemeral-storage"}) && !name.starts_with("hugepages-")) {
            found.error("kubernetes-resource", "Kubernetes has no resource ", name,
                        "; a device's name has a domain, like rdma/hca");
        } else if (is_device ? !rules::is_number(quantity) || quantity.size() > 9 : !is_quantity(quantity)) {
            found.error("kubernetes-resource", name, " takes ",
                        is_device ? "a whole number" : "a quantity such as 2 or 4Gi", ", not ", Given{quantity});
        }
    }
}

/// A pod gets a node's InfiniBand or EFA device only by asking for it.
constexpr void pods_ask_for_the_fast_network(const PlannedJob& job, Report& found) {
    if (!rules::lacks_a_fast_network(job.plan) || job.given.has(option::resource) || rules::configures_the_network(job))
        return;
    found.warning(
        "slow-network",
        "the pods ask for no network device, so their GPUs would exchange gradients over plain TCP; ask for your "
        "cluster's RDMA or EFA resource with kubernetes::resource, or say .fast_network() or --fast-network");
}

constexpr void pods_learn_their_ranks(const PlannedJob& job, Report& found) {
    if (layout_of(job.shape, job) != Layout::no_rank) return;
    found.warning("kubernetes-rank",
                  "in this job only a shell can work out RANK, and the image may have none; if the trainer reads RANK, "
                  "give a command and add nproc_per_node(1)");
}

constexpr void roles_act_together(const PlannedJob& job, Report& found) {
    if (job[option::job_set]) return;
    if (job.restart == Restart::whole_job && !job.retries)
        found.error("kubernetes-job-set", "only a JobSet can restart all roles together; add job_set()");
    if (!job[option::queue].empty() && running_replicas(job.shape) > 1) {
        found.warning(
            "kubernetes-queue",
            "Kueue admits each role's Job by itself, so one may hold GPUs while another waits; add job_set()");
    }
}

constexpr void check_options(const PlannedJob& job, Report& found) {
    rules::check_for_scheduler(job, title, found);
    images::container_can_start(job, title, found);
    rules::check_for_containers(job, title, images::has_known_shell(job), found);
    shape_suits_kubernetes(job, found);
    nodes_can_be_selected(job, found);
    labels_suit_kubernetes(job, found);
    volumes_are_sane(job, found);
    pod_options_are_sane(job, found);
    pods_ask_for_the_fast_network(job, found);
    if (found.ok()) rules::gpus_come_with_cores_and_memory(job, on::kubernetes, found);
    pods_learn_their_ranks(job, found);
    files_are_on_volumes(job, found);
    roles_act_together(job, found);
    rules::unread_options_are_named(job,
                                    {title,
                                     job.image.empty(),
                                     {option::shell,
                                      option::clean_environment,
                                      {option::in_place, !job.image.empty()},
                                      {option::files, images::skips_its_build(job)},
                                      {option::libraries, images::skips_its_build(job)},
                                      {option::working_dir, !job.image.empty() && job.attach.empty()},
                                      {option::overlay, !job.overlay_mentions(on::kubernetes)},
                                      option::region,
                                      option::max_wait}},
                                    found);
}

inline constexpr PlatformRules platform_rules{on::kubernetes, any_site, check_options};

}  // namespace trainspec::detail::kubernetes
