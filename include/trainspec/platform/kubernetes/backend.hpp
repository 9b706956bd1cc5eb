#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/crc32c.hpp>
#include <trainspec/engine/rehearsal.hpp>
#include <trainspec/platform/kubernetes/client.hpp>
#include <trainspec/platform/kubernetes/inquiry.hpp>
#include <trainspec/platform/kubernetes/objects.hpp>
#include <trainspec/platform/kubernetes/render.hpp>

// Plays the part of the Job controller and the kubelet: turns manifests into the trainer's containers.

namespace trainspec::detail::kubernetes {

/// The value of a variable that the kubelet takes from the pod, or from a Secret, for which this machine's variable of
/// the same name stands in.
inline std::string value_from(const Json& variable, const Json& pod) {
    const std::string name = text_at(variable, "/name");
    const std::string path = text_at(variable, "/valueFrom/fieldRef/fieldPath");
    if (path.empty()) {
        if (const std::optional<std::string> value = lookup(name.c_str())) return *value;
        refuse("[rehearsal] only the cluster has the value of this variable; set it on this machine", name);
    }
    const std::size_t bracket = path.find("['");
    const std::string field = path.substr(path.find('.') + 1, bracket - path.find('.') - 1);
    const Json value = pod.at(path.starts_with("spec.") ? "spec" : "metadata").value(field, Json{});
    if (bracket == std::string::npos) return value.is_string() ? value.get<std::string>() : "";
    return value.is_object() ? value.value(path.substr(bracket + 2, path.size() - bracket - 4), "") : "";
}

inline std::vector<Mount> mounts_of(const RehearsalRequest& asked, const Json& pod, const Json& trainer) {
    std::vector<Mount> mounts;
    for (const Json& mount : trainer.value("volumeMounts", Json::array())) {
        const std::string target = text_at(mount, "/mountPath");
        const std::string part = text_at(mount, "/subPath");
        const Json volume = item_named(pod.at("spec").at("volumes"), text_at(mount, "/name"));
        if (target == "/dev/shm") continue;  // Every container of a rehearsal has a large one.
        if (volume.contains("configMap") && part.starts_with("file-")) {
            mounts.push_back(
                {images::working_folder(asked.settings) / asked.settings.attach.at(std::stoul(part.substr(5))), target,
                 true});
            continue;
        }
        const std::string name = volume.contains("persistentVolumeClaim")
                                     ? text_at(volume, "/persistentVolumeClaim/claimName")
                                 : volume.contains("hostPath")     ? text_at(volume, "/hostPath/path")
                                 : volume.contains("emptyDir")     ? replica_of(pod) + '/' + text_at(volume, "/name")
                                 : target.starts_with("/mnt/nfs/") ? target.substr(9)
                                                                   : text_at(volume, "/name");
        const fs::path folder = asked.stand_ins.folder_for(name);
        if (!part.empty()) make_folders(folder / part);
        mounts.push_back({part.empty() ? folder : folder / part, target, mount.value("readOnly", false)});
    }
    return mounts;
}

inline Container container_of(const RehearsalRequest& asked, const Json& pod, Role role) {
    const Json trainer = item_named(pod.at("spec").at("containers"), trainer_container);
    const std::string host = text_at(pod, "/metadata/name");
    const Json limits = trainer.value("/resources/limits"_json_pointer, Json::object());
    const Json gpus = limits.value("nvidia.com/gpu", limits.value("amd.com/gpu", Json(0)));
    const Json user = trainer.value("/securityContext/runAsUser"_json_pointer,
                                    pod.value("/spec/securityContext/runAsUser"_json_pointer, Json{}));
    Container made{
        .replica = replica_of(pod),
        .role = role,
        .host_names = {host, host + '.' + text_at(pod, "/spec/subdomain")},
        .image = text_at(trainer, "/image"),
        .mounts = mounts_of(asked, pod, trainer),
        .gpus = gpus.is_string() ? parse_number<int>(gpus.get<std::string>()).value_or(0) : gpus.get<int>(),
        .capabilities = trainer.value("/securityContext/capabilities/add"_json_pointer, std::vector<std::string>{}),
        .working_dir = text_at(trainer, "/workingDir"),
        .user = user.is_null() ? "" : user.dump()};
    for (const Json& variable : trainer.value("env", Json::array())) {
        made.variables[text_at(variable, "/name")] =
            variable.contains("valueFrom") ? value_from(variable, pod)
                                           : expand_references(text_at(variable, "/value"), made.variables);
    }
    for (const std::string word : trainer.value("command", Json::array()))
        made.command.push_back(expand_references(word, made.variables));
    for (const std::string word : trainer.value("args", Json::array()))
        made.args.push_back(expand_references(word, made.variables));
    return made;
}

/// The settings must outlive the plan. Each attempt has its own base name, and so its own journal of metrics, since a
/// rehearsal's log still has the earlier attempts' values.
inline JobPlan job_plan_for(const RehearsalRequest& asked, const Settings& settings, int attempt) {
    const std::string base = base_name(settings.name_or_default(), crc32c(fmt::format("{}/{}", asked.id, attempt)));
    return {asked.job.cluster(), settings, asked.id, base, asked.image, attempt - 1};
}

inline std::vector<Container> containers_of(const RehearsalRequest& asked, int attempt) {
    const Settings settings = with_placeholders_replaced(asked.settings, asked.id);
    const JobPlan job = job_plan_for(asked, settings, attempt);
    std::vector<Container> containers;
    for (const PodGroup& group : job.groups()) {
        const Json spec = group_job(job, group).at("spec");
        for (int index = 0; index != spec.value("completions", 1); ++index) {
            Json pod = spec.at("template");
            pod["metadata"]["name"] =
                fmt::format("{}{}-{}", job.job_name(group), asked.settings[option::job_set] ? "-0" : "", index);
            pod["metadata"]["annotations"][index_annotation] = std::to_string(index);
            pod["metadata"]["annotations"]["jobset.sigs.k8s.io/restart-attempt"] = std::to_string(attempt - 1);
            containers.push_back(container_of(asked, pod, group.pool.role));
        }
    }
    return containers;
}

inline Rehearsal rehearse(const RehearsalRequest& asked) {
    const JobPlan job = job_plan_for(asked, asked.settings, 1);
    const Json chief = group_job(job, job.groups().front());
    const bool restarts_whole = asked.settings.restart == Restart::whole_job;
    return {.containers = [asked](int attempt) { return containers_of(asked, attempt); },
            .ending = Ending::of(asked.job.cluster(), asked.settings),
            .retry =
                restarts_after_eviction(job)
                    ? RetryRule{usual_restarts, {interrupted_status}}
                    : RetryRule{static_cast<int>(asked.settings.retries.value_or(restarts_whole ? usual_restarts : 0))},
            .timeout = asked.settings.timeout,
            .stop_grace = std::chrono::seconds{
                chief.value("/spec/template/spec/terminationGracePeriodSeconds"_json_pointer, 30)}};
}

inline constexpr Backend backend{
    .platform = on::kubernetes,
    .site = any_site,
    .check = check,
    .render = render,
    .connect = make_client<KubernetesClient>,
    .metrics = MetricRoute::status,
    .metric_file = "/dev/termination-log",
    .survey = [](const SiteQuery& query, const Monitor& /*monitor*/) { return survey(query.context); },
    .inquire = inquire,
    .rehearse = rehearse,
    .kept_variables = "KUBECONFIG",
};
[[gnu::init_priority(101)]] inline const Included included_backend{backend};

}  // namespace trainspec::detail::kubernetes
