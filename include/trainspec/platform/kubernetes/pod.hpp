#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/kubernetes/rules.hpp>

namespace trainspec::detail::kubernetes {

/// All that a job's manifests are made from.
struct Blueprint {
    const Checked& shape;
    const Settings& settings;
    std::string id;
    std::string base;
    std::string image;
    Plan plan = make_plan(shape.cluster(), shape.site());

    static constexpr int port = 2222;

    /// Kubernetes names the pods of an indexed Job, and a JobSet names its Jobs.
    [[nodiscard]] std::string host(Role role, int index) const {
        return fmt::format("{0}-{1}{2}-{3}.{0}", base, to_string(role), settings.job_set ? "-0" : "", index);
    }

    /// A TPU slice is one replica with a pod on each host.
    static int pods(const PlannedPool& pool) { return pool.at.tpu ? pool.at.slice->hosts : pool.replicas; }

    [[nodiscard]] Json labels() const {
        Json all = {{id_label, base}};
        for (const auto& [key, value] : settings.labels) all[key] = value;
        return all;
    }
};

/// Kubernetes can put a pod's index in a value but cannot add to it, so only a job of one role gets RANK.
inline std::vector<NamedText> cluster_variables(const Blueprint& job, const PlannedPool& pool) {
    const std::string index = "$(JOB_COMPLETION_INDEX)";
    const int trainers = Blueprint::pods(job.plan.pools[0]) + job.shape.replicas(Role::worker);
    std::vector<NamedText> variables{{"CLOUD_ML_JOB_ID", job.id},
                                     {"WORLD_SIZE", std::to_string(trainers)},
                                     {"MASTER_ADDR", job.host(Role::chief, 0)},
                                     {"MASTER_PORT", std::to_string(Blueprint::port)}};
    if (running_replicas(job.shape) == 1) variables.push_back({"RANK", index});
    if (Blueprint::pods(pool) != pool.replicas) return variables;

    ClusterDescription cluster;
    for (const Role role : running_roles) {
        std::string addresses;
        for (int i = 0; i != job.shape.replicas(role); ++i)
            addresses += fmt::format(",\"{}:{}\"", job.host(role, i), Blueprint::port);
        if (!addresses.empty()) cluster.add(role, addresses.substr(1));
    }
    variables.push_back({"CLUSTER_SPEC", cluster.cluster_spec(pool.role, index)});
    if (running_replicas(job.shape) != 1)
        variables.push_back({"TF_CONFIG", cluster.tf_config(pool.role, index, job.id)});
    return variables;
}

/// The job's own come last, and so win.
inline std::vector<NamedText> own_variables(const Settings& settings) {
    std::vector<NamedText> variables{{"PYTHONUNBUFFERED", "1"}};
    for (const OutputFolder& folder : output_folders) {
        if (!settings.output_dir.empty())
            variables.push_back(
                {folder.variable, settings.output_dir + (settings.output_dir.ends_with('/') ? "" : "/") + folder.name});
    }
    for (const Dataset& dataset : settings.datasets) {
        const bool is_mounted =
            std::any_of(settings.volumes.begin(), settings.volumes.end(), [&dataset](const NamedText& volume) {
                return (dataset.path + '/').starts_with(images::normal_path(volume.value) + '/');
            });
        variables.push_back(
            {dataset_variable(dataset.name), is_mounted || dataset.uri.empty() ? dataset.path : dataset.uri});
    }
    variables.insert(variables.end(), settings.env.begin(), settings.env.end());
    return variables;
}

inline Json environment(const Blueprint& job, const PlannedPool& pool) {
    Json all = Json::array();
    const auto set = [&all](Json variable) {
        const auto same = std::find_if(
            all.begin(), all.end(), [&variable](const Json& other) { return other.at("name") == variable.at("name"); });
        if (same != all.end()) all.erase(same);
        all.push_back(std::move(variable));
    };
    // The controller would add it last, and a value can refer only to those before it.
    set({{"name", "JOB_COMPLETION_INDEX"},
         {"valueFrom", {{"fieldRef", {{"fieldPath", fmt::format("metadata.annotations['{}']", index_annotation)}}}}}});
    for (const auto& [name, value] : cluster_variables(job, pool)) set({{"name", name}, {"value", value}});
    for (const auto& [name, value] : own_variables(job.settings))
        set({{"name", name}, {"value", quote_dollars(value)}});
    for (const auto& [name, reference] : job.settings.secrets) {
        const auto [vault, place] = place_of_secret(reference);
        if (vault != Vault::kubernetes) continue;
        const std::size_t slash = place.find('/');
        set({{"name", name},
             {"valueFrom", {{"secretKeyRef", {{"name", place.substr(0, slash)}, {"key", place.substr(slash + 1)}}}}}});
    }
    return all;
}

inline std::string attachment_key(std::size_t index) { return fmt::format("file-{}", index); }

inline void add_volumes(const Blueprint& job, Json& pod, Json& container) {
    const Settings& settings = job.settings;
    const auto mount = [&](const char* kind, const Json& source, const std::string& path) -> Json& {
        Json& volumes = pod["volumes"];
        auto same = std::find_if(volumes.begin(), volumes.end(),
                                 [&](const Json& other) { return other.value(kind, Json{}) == source; });
        const std::string name =
            same != volumes.end() ? same->at("name").get<std::string>() : fmt::format("volume-{}", volumes.size());
        if (same == volumes.end()) volumes.push_back({{"name", name}, {kind, source}});
        return container["volumeMounts"].emplace_back(Json{{"name", name}, {"mountPath", path}});
    };
    // The default of 64 MB is too small for NCCL and for PyTorch's loaders.
    Json memory = {{"medium", "Memory"}};
    if (settings.shared_memory) memory["sizeLimit"] = fmt::format("{}Gi", *settings.shared_memory);
    mount("emptyDir", memory, "/dev/shm");
    for (const auto& [claim, path] : settings.volumes) mount("persistentVolumeClaim", {{"claimName", claim}}, path);
    for (const auto& [server, path, point] : settings.nfs)
        mount("nfs", {{"server", server}, {"path", path}}, "/mnt/nfs/" + point);
    for (std::size_t i = 0; i != settings.attach.size(); ++i) {
        mount("configMap", {{"name", job.base}, {"defaultMode", 0755}},
              "/app/" + images::normal_path(settings.attach[i]))["subPath"] = attachment_key(i);
    }
}

inline Json pod_template(const Blueprint& job, const PlannedPool& pool) {
    const Settings& settings = job.settings;
    Json container = {{"name", "trainer"},
                      {"image", job.image},
                      {"env", environment(job, pool)},
                      {"resources", resources(job.plan, pool)}};
    for (const std::string& word : images::container_command(settings))
        container["command"].push_back(quote_dollars(word));
    for (const std::string& word : settings.args) container["args"].push_back(quote_dollars(word));

    // Service links would add variables for every Service of the namespace, and one named master would set MASTER_PORT.
    Json pod = {{"restartPolicy", "Never"}, {"subdomain", job.base}, {"enableServiceLinks", false}};
    add_volumes(job, pod, container);
    pod["containers"] = Json::array({container});
    if (Json selector = node_selector(job.plan, pool); !selector.empty()) pod["nodeSelector"] = std::move(selector);
    if (Json tolerated = tolerations(job.plan, pool); !tolerated.empty()) pod["tolerations"] = std::move(tolerated);
    if (!settings.pod_account.empty()) pod["serviceAccountName"] = settings.pod_account;

    Json labels = job.labels();
    labels[role_label] = to_string(pool.role);
    return {{"metadata", {{"labels", labels}}}, {"spec", pod}};
}

}  // namespace trainspec::detail::kubernetes
