#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/fill_in.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/engine/replica_scripts.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/platform/kubernetes/output.hpp>
#include <trainspec/platform/kubernetes/resources.hpp>
#include <trainspec/platform/kubernetes/rules.hpp>
#include <trainspec/platform/kubernetes/schemes.hpp>
#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/settings.hpp>
#include <trainspec/task/metric_lines.hpp>
#include <trainspec/task/task.hpp>

namespace trainspec::detail::kubernetes {

namespace sh {
inline constexpr const char* open_journal =
#include <trainspec/platform/kubernetes/open_journal.sh>
    ;
inline constexpr const char* watch_peers =
#include <trainspec/platform/kubernetes/watch_peers.sh>
    ;
inline constexpr const char* tell_peers =
#include <trainspec/platform/kubernetes/tell_peers.sh>
    ;
}  // namespace sh

/// The pods of one Job: all of a role's, or a single replica's.
struct PodGroup {
    const PlannedPool& pool;
    std::optional<int> replica = {};

    /// A TPU slice is one replica with a pod on each host.
    [[nodiscard]] int size() const { return replica ? 1 : pool.at.tpu ? pool.at.slice->hosts : pool.replicas; }
};

/// All that a job's manifests are made from.
struct JobPlan {
    const Checked& shape;
    const Settings& settings;
    std::string id;
    std::string base;
    std::string image;
    int restarts = 0;  ///< How many attempts came before.
    Plan plan = make_plan(shape.cluster(), shape.site());
    Layout layout = layout_of(shape, settings);

    static constexpr int port = 2222;

    [[nodiscard]] bool is_split(Role role) const { return layout == Layout::by_replica && shape.replicas(role) > 1; }

    [[nodiscard]] std::vector<PodGroup> groups() const {
        std::vector<PodGroup> all;
        for (const PlannedPool& pool : plan) {
            if (pool.role == Role::reduction_server) continue;
            if (!is_split(pool.role)) all.push_back({pool});
            for (int replica = 0; is_split(pool.role) && replica != pool.replicas; ++replica)
                all.push_back({pool, replica});
        }
        return all;
    }

    [[nodiscard]] int pod_count() const {
        int count = 0;
        for (const PodGroup& group : groups()) count += group.size();
        return count;
    }

    [[nodiscard]] bool has_one_pod() const {
        return running_replicas(shape) == 1 && PodGroup{plan.pools[0]}.size() == 1;
    }

    [[nodiscard]] std::string job_name(const PodGroup& group) const {
        return fmt::format("{}-{}{}", base, to_string(group.pool.role),
                           group.replica ? fmt::format("-{}", *group.replica) : "");
    }

    /// Kubernetes names the pods of an indexed Job, and a JobSet names its Jobs.
    [[nodiscard]] std::string host(Role role, int index) const { return host(role, std::to_string(index)); }

    [[nodiscard]] std::string host(Role role, std::string_view index) const {
        return fmt::format("{0}-{1}{2}-{3}{4}.{0}", base, to_string(role), settings[option::job_set] ? "-0" : "", index,
                           is_split(role) ? "-0" : "");
    }

    [[nodiscard]] Json labels() const {
        Json all = {{id_label, base}};
        for (const auto& [key, value] : settings.labels) all[key] = value;
        return all;
    }
};

/// How often a job without `retries` is started again after an interruption. Vertex AI does the same.
inline constexpr int usual_restarts = 3;

/// True if the job is started again after an interruption alone. An eviction makes the other pods save and exit, so
/// they too must be started again.
inline bool restarts_after_eviction(const JobPlan& job) {
    return !job.settings.retries && job.settings.restart == Restart::replica;
}

inline bool overlay_sets_failure_policy(const JobPlan& job) {
    return job.settings.overlay_mentions(on::kubernetes, "\"backoffLimit") ||
           job.settings.overlay_mentions(on::kubernetes, "\"podFailurePolicy\"");
}

/// How often the Job controller replaces each pod, unless a JobSet or an overlay decides that.
inline long long replacement_limit(const JobPlan& job) {
    if (restarts_after_eviction(job)) return usual_restarts;
    return std::max<long long>(job.settings.retries.value_or(0) - job.restarts, 0);
}

// Metrics travel in a pod's log, which goes with an evicted pod. So the entry script also appends them to a journal on
// the output volume, and the pod's replacement prints that journal into its own log.

/// Starts a line of the log that holds a `hypertune` report of an earlier pod.
inline constexpr std::string_view hypertune_marker = "@trainspec-hypertune ";

/// The start of the paths of one role's journals. The replica's index and a suffix follow.
inline std::string journal_prefix(const std::string& output, const std::string& base, std::string_view role) {
    return fmt::format("{}/logs/{}-{}-", output, base, role);
}

/// The trainer writes to a FIFO, so that the log still gets each line at once and in one piece. The FIFO is reached
/// through /proc, since a launcher may close its children's descriptors. Without one, the trainer prints its reports.
inline std::string open_journal(const std::string& prefix) {
    return fill_in(sh::open_journal,
                   {{"prefix", quote_sh(prefix)}, {"marker", hypertune_marker}, {"variable", metrics_variable}});
}

/// `hypertune` rewrites its file at each report, so that file is copied only when the trainer has been stopped.
inline std::string close_journal() {
    return fmt::format(R"sh([ -z "$trainspec_copier" ] || {{ printf '\nend\n' >&9; wait $trainspec_copier; }}
[ -z "$trainspec_stopped" ] || [ ! -s "${0}" ] || {{ cat "${0}"; echo; }} >>"$trainspec_journal.hypertune"
)sh",
                       hypertune_variable);
}

/// Tells which lines of metrics have already come from another pod of the same replica. One replica's pods never run
/// at the same time, so a report's time tells which pod it came from, and memory stays flat.
class ReplayFilter {
public:
    [[nodiscard]] bool is_repeat(const std::string& replica, const std::string& pod, std::string_view line) {
        const std::size_t at = line.find(metric_marker);
        if (at == std::string_view::npos) return false;
        std::optional<double> time;
        read_reports(line.substr(at + metric_marker.size()), [&time](const MetricValue& one) { time = one.time; });
        if (!time) return false;
        std::map<std::string, Span>& pods = spans_[replica];
        for (const auto& [other, span] : pods) {
            if (other != pod && span.first <= *time && *time <= span.last) return true;
        }
        Span& own = pods.try_emplace(pod, Span{*time, *time}).first->second;
        own = {std::min(own.first, *time), std::max(own.last, *time)};
        return false;
    }

private:
    struct Span {
        double first;
        double last;
    };

    std::map<std::string, std::map<std::string, Span>> spans_;
};

// The entry script of the trainer's container. The Job controller counts a pod that exits with 0 as succeeded even if
// it was being deleted, and the pod then vanishes, so only a process inside it can tell an interruption from a success.

/// A JobSet has no time limit for one role. If its success depended on an evaluator that polls for ever, it would never
/// end, so the chief's container does that waiting wherever it can.
inline bool chief_awaits_evaluator(const JobPlan& job) {
    return job.settings[option::job_set] && job.shape.replicas(Role::evaluator) != 0 &&
           Ending::of(job.shape, job.settings).awaits(Role::evaluator) && has_known_shell(job.settings);
}

/// What a replica does once its trainer has succeeded.
inline std::string after_success(const JobPlan& job, Role role) {
    if (role == Role::evaluator && chief_awaits_evaluator(job))
        return await_chiefs_call(std::to_string(first_barrier_port), interrupted_status);
    if (role != Role::chief || !job.settings[option::job_set]) return "";
    const Ending ending = Ending::of(job.shape, job.settings);
    std::string script;
    if (chief_awaits_evaluator(job)) {
        script = fmt::format("trainspec_pending=evaluator-0={}:{}\n{}", job.host(Role::evaluator, 0),
                             first_barrier_port, await_replicas(ending, interrupted_status));
    }
    // A JobSet stops the Jobs outside its success policy at once.
    const bool leaves_workers = job.shape.replicas(Role::worker) != 0 && !ending.awaits(Role::worker);
    if (leaves_workers || job.shape.replicas(Role::evaluator) != 0) script += linger_command();
    return script;
}

// The Job controller sees one Job at a time, and a pod may not be allowed to ask the API server. So the entry scripts
// tell each other of stop signals and final failures, through a relay in the chief's first pod. A client sends the
// job's base name and one of the words `interrupted`, `failed`, `ask` and `watch`. The relay answers with the job's
// state and the number of watchers, and sends each later change of the state to the watchers.
//
// A chief that ended without a word is missed in two ways, each only after a long wait: its host name is unknown, or
// its relay has closed the connection and answers no new one. The name alone would not do. The EndpointSlice controller
// does not react to a pod's phase, so a Service keeps an ended pod until another of its pods changes. A relay that
// never answered stops nothing, since a network policy may hide it, and one that is killed starts again.

inline constexpr int relay_port = first_barrier_port - 1;

/// Holds the pod's `failure_count_annotation`, by which its script knows whether the pod would be replaced.
inline constexpr const char* failure_count_variable = "JOB_INDEX_FAILURE_COUNT";

inline bool only_interruptions_restart(const JobPlan& job) {
    return restarts_after_eviction(job) && !overlay_sets_failure_policy(job);
}

/// A JobSet stops all its Jobs by itself, so its pods need the relay only to tell a saved trainer from a crashed one.
inline bool watches_peers(const JobPlan& job) {
    return has_known_shell(job.settings) && !job.has_one_pod() &&
           (!job.settings[option::job_set] || only_interruptions_restart(job));
}

/// True if a pod's script can tell whether its failure ends the job.
inline bool knows_final_failure(const JobPlan& job) {
    return !job.settings[option::job_set] && !overlay_sets_failure_policy(job);
}

/// Shell code that starts the relay and the watchers. It follows `define_run`, one of whose traps it replaces.
inline std::string watch_peers(const JobPlan& job, Role role) {
    const std::string is_last =
        fmt::format(R"([ "${{{}:-0}}" -ge {} ])", failure_count_variable, replacement_limit(job));
    return fill_in(sh::watch_peers, {{"job", job.base},
                                     {"chief", job.host(Role::chief, 0)},
                                     {"host", job.host(role, "${JOB_COMPLETION_INDEX}")},
                                     {"port", relay_port},
                                     {"signal", name_of(job.settings[option::stop_signal])},
                                     {"is_last", knows_final_failure(job) ? is_last : "false"},
                                     {"watches_chief", !job.settings[option::job_set]},
                                     {"wait", Ending::of(job.shape, job.settings).wait.count()},
                                     {"linger", Ending::linger.count()},
                                     {"abandoned", abandoned_status}});
}

/// Shell code for the trainer's end. An abort and a trainer that has saved itself both give `retry_exit_status`, so
/// that status becomes `interrupted_status` only if some pod has had a stop signal.
inline std::string tell_peers(const JobPlan& job) {
    return fill_in(sh::tell_peers, {{"only_interruptions", only_interruptions_restart(job)},
                                    {"crash_is_final", knows_final_failure(job) && restarts_after_eviction(job)},
                                    {"pods", job.pod_count()},
                                    {"saved", retry_exit_status},
                                    {"interrupted", interrupted_status},
                                    {"abandoned", abandoned_status}});
}

/// The words to put before the container's command. There are none if the image may have no shell.
inline std::vector<std::string> entry_words(const JobPlan& job, Role role) {
    const Settings& settings = job.settings;
    if (!has_known_shell(settings)) return {};
    const bool may_report = role == Role::chief || role == Role::evaluator;
    const std::string on_volume = output_on_volume(settings);
    const bool keeps_journal = may_report && !on_volume.empty();
    const std::string output = on_volume.empty() && !is_uri(settings.output_dir) ? settings.output_dir : on_volume;

    std::string script = define_run(settings);
    if (may_report && chief_awaits_evaluator(job)) script += define_barrier;
    if (!output.empty()) script += make_output_folders(output);
    if (keeps_journal) script += open_journal(journal_prefix(on_volume, job.base, to_string(role)));
    if (watches_peers(job)) script += watch_peers(job, role);
    script += run_trainer(settings);
    if (keeps_journal) script += close_journal();
    if (watches_peers(job)) script += tell_peers(job);
    return {"sh", "-c", script + exit_unless_finished(interrupted_status) + after_success(job, role), "sh"};
}

// The trainer's container: its command and its variables.

inline ReplicaStart start_of(const JobPlan& job, const PodGroup& group) {
    const bool is_slice = group.pool.at.tpu && group.size() != 1;
    return {job.shape,
            job.settings,
            {.role = group.pool.role,
             .index = group.size() == 1 ? LateText::number(group.replica.value_or(0))
                                        : LateText::variable("JOB_COMPLETION_INDEX"),
             .job_id = job.id,
             .restarts = job.settings[option::job_set] ? LateText::variable("JOB_SET_RESTARTS")
                                                       : LateText::number(job.restarts),
             .nodes = is_slice ? std::optional{group.size()} : std::nullopt}};
}

inline Hosts hosts_of(const JobPlan& job, const PodGroup& group) {
    Hosts hosts{job.host(Role::chief, 0), LateText::number(JobPlan::port)};
    if (group.pool.at.tpu && group.size() != 1) return hosts;  // The hosts of a slice have no roles.
    hosts.addresses = [&job](Role role) {
        return address_list(job.shape.replicas(role),
                            [&](int index) { return fmt::format("{}:{}", job.host(role, index), JobPlan::port); });
    };
    return hosts;
}

/// A path counts only if a volume holds it, or if there is nothing else.
inline std::string place_of_dataset(const Settings& settings, const Dataset& dataset) {
    const auto holds = [&dataset](const NamedText& volume) {
        return (dataset.path + '/').starts_with(images::normal_path(volume.value) + '/');
    };
    const auto is_in = [&holds](const std::vector<NamedText>& volumes) {
        return std::any_of(volumes.begin(), volumes.end(), holds);
    };
    const bool is_mounted = is_in(settings[option::volume]) || is_in(settings[option::host_path]);
    return is_mounted || dataset.uri.empty() ? dataset.path : dataset.uri;
}

/// A container's `env`. A later variable replaces an earlier one of its name.
class VariableList {
public:
    void set(const LateVariable& variable) {
        put({{"name", variable.name}, {"value", variable.value.with_references(quote_dollars)}});
    }

    void set_from_annotation(const char* name, const char* annotation) {
        put({{"name", name},
             {"valueFrom", {{"fieldRef", {{"fieldPath", fmt::format("metadata.annotations['{}']", annotation)}}}}}});
    }

    void set_from_secret(const std::string& name, std::string_view place) {
        const std::size_t slash = place.find('/');
        put({{"name", name},
             {"valueFrom", {{"secretKeyRef", {{"name", place.substr(0, slash)}, {"key", place.substr(slash + 1)}}}}}});
    }

    [[nodiscard]] const Json& json() const { return all_; }

private:
    void put(Json variable) {
        const auto same = std::find_if(all_.begin(), all_.end(), [&variable](const Json& other) {
            return other.at("name") == variable.at("name");
        });
        if (same != all_.end()) all_.erase(same);
        all_.push_back(std::move(variable));
    }

    Json all_ = Json::array();
};

/// `of_place` are the variables of the replica's place in the job.
inline Json environment(const JobPlan& job, const PodGroup& group, const LateVariables& of_place) {
    const Settings& settings = job.settings;
    VariableList list;
    // The controller would add it last, and a value can refer only to those before it.
    list.set_from_annotation("JOB_COMPLETION_INDEX", group.replica ? replica_annotation : index_annotation);
    if (settings[option::job_set]) list.set_from_annotation("JOB_SET_RESTARTS", "jobset.sigs.k8s.io/restart-attempt");
    if (watches_peers(job) && knows_final_failure(job))
        list.set_from_annotation(failure_count_variable, failure_count_annotation);
    for (const LateVariable& variable : of_place) list.set(variable);
    const auto output =
        settings.output_dir.empty() ? std::nullopt : std::optional<LateText>{with_final_slash(settings.output_dir)};
    for (const LateVariable& variable :
         job_variables(settings, output, [&](const Dataset& one) { return place_of_dataset(settings, one); })) {
        list.set(variable);
    }
    for (const auto& [name, reference] : settings.secrets) {
        if (const SecretReference place = parse_secret_reference(reference); place.is_in(secret_scheme))
            list.set_from_secret(name, place.name);
    }
    return list.json();
}

inline Json trainer(const JobPlan& job, const PodGroup& group) {
    const Settings& settings = job.settings;
    const ReplicaStart start = start_of(job, group);
    LateVariables in_manifest = start.cluster_variables(hosts_of(job, group));
    LateVariables in_shell;
    for (LateVariable& variable : start.process_variables(local_rank_in_script(settings))) {
        const bool is_for_shell =
            variable.value.needs_shell() || (variable.is_default && job.layout == Layout::by_shell);
        (is_for_shell ? in_shell : in_manifest).push_back(std::move(variable));
    }
    const bool has_shell = job.layout == Layout::by_shell && (!in_shell.empty() || settings.processes() != 1);
    const int gpus = group.pool.at.tpu ? 0 : group.pool.at.count;

    Json container = {{"name", trainer_container},
                      {"image", job.image},
                      {"env", environment(job, group, in_manifest)},
                      {"resources", resources(job.plan, group.pool, settings)}};
    for (const std::string& word : entry_words(job, group.pool.role))
        container["command"].push_back(quote_dollars(word));
    std::vector<std::string> starter;
    if (has_shell) starter = process_starter(settings, in_shell, group.pool.at.accelerator, gpus);
    for (const std::string& word : accelerate_prefix(job.shape, settings)) starter.push_back(word);
    for (const std::string& word : images::container_command(settings, starter))
        container["command"].push_back(quote_dollars(word));
    for (const std::string& word : settings.args) container["args"].push_back(quote_dollars(word));
    if (!settings[option::capability].empty())
        container["securityContext"]["capabilities"]["add"] = settings[option::capability];
    return container;
}

inline Json pod_template(const JobPlan& job, const PodGroup& group) {
    const Settings& settings = job.settings;
    const PlannedPool& pool = group.pool;
    Json container = trainer(job, group);
    // Service links would add variables for every Service of the namespace, and one named master would set MASTER_PORT.
    Json pod = {{"restartPolicy", "Never"}, {"subdomain", job.base}, {"enableServiceLinks", false}};
    add_volumes(settings, job.base, pod, container);
    pod["containers"] = Json::array({container});
    if (Json selector = node_selector(job.plan, pool, settings); !selector.empty())
        pod["nodeSelector"] = std::move(selector);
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
