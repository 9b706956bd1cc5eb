#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/kubernetes/entry.hpp>
#include <trainspec/platform/kubernetes/hardware.hpp>
#include <trainspec/platform/kubernetes/job_plan.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/kubernetes/schemes.hpp>
#include <trainspec/platform/process_script.hpp>

// The trainer's container: its command and its variables.

namespace trainspec::detail::kubernetes {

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
    for (const LateVariable& variable : of_place) list.set(variable);
    const auto output =
        settings.output_dir.empty() ? std::nullopt : std::optional<LateText>{with_final_slash(settings.output_dir)};
    for (const LateVariable& variable :
         job_variables(settings, output, [&](const Dataset& one) { return place_of_dataset(settings, one); })) {
        list.set(variable);
    }
    for (const auto& [name, reference] : settings.secrets) {
        if (const SecretPlace place = place_of_secret(reference); place.is_in(secret_scheme))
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
                      {"env", environment(job, group, std::move(in_manifest))},
                      {"resources", resources(job.plan, group.pool, settings)}};
    for (const std::string& word : entry_words(job, group.pool.role))
        container["command"].push_back(quote_dollars(word));
    for (const std::string& word : images::container_command(
             settings, has_shell ? process_starter(settings, in_shell, group.pool.at.accelerator, gpus)
                                 : std::vector<std::string>{}))
        container["command"].push_back(quote_dollars(word));
    for (const std::string& word : settings.args) container["args"].push_back(quote_dollars(word));
    if (!settings[option::capability].empty())
        container["securityContext"]["capabilities"]["add"] = settings[option::capability];
    return container;
}

}  // namespace trainspec::detail::kubernetes
