#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <trainspec/detail/json.hpp>
#include <trainspec/spec/dataset.hpp>
#include <trainspec/task/job_environment.hpp>
#include <trainspec/task/task.hpp>

// What a trainer can learn from the files that SageMaker puts into its container. This is for a job that starts with
// its image's own entry point; trainspec's start script has set the same variables for any other.

namespace trainspec::detail::sagemaker {

/// The port in each address of CLUSTER_SPEC, and the chief's MASTER_PORT.
inline constexpr int trainer_port = 2222;

/// SageMaker sorts hosts as text, so that algo-10 comes before algo-2.
inline Json addresses_of(const JsonReader& group) {
    std::vector<std::string> hosts;
    for (const JsonReader& host : group.list("hosts"))
        hosts.push_back(host.as<std::string>() + ':' + std::to_string(trainer_port));
    std::sort(hosts.begin(), hosts.end(), [](const std::string& left, const std::string& right) {
        return left.size() != right.size() ? left.size() < right.size() : left < right;
    });
    return hosts;
}

/// Groups that are named after roles have those roles. Otherwise the first host is the chief, and the rest are workers.
inline Json cluster_spec_of(const JsonReader& config) {
    Json cluster = Json::object();
    for (const JsonReader& group : config.list("instance_groups"))
        cluster[group.at("instance_group_name").as<std::string>()] = addresses_of(group);
    if (!cluster.contains("chief")) {
        const Json all = addresses_of(config);
        if (all.empty()) config.fail("has no hosts");
        cluster = {{"chief", Json::array({all[0]})}, {"worker", std::vector<Json>(all.begin() + 1, all.end())}};
    }
    const std::string own = config.at("current_host").as<std::string>() + ':' + std::to_string(trainer_port);
    for (const auto& role : cluster.items()) {
        const auto found = std::find(role.value().begin(), role.value().end(), own);
        if (found != role.value().end())
            return {{"cluster", cluster}, {"task", {{"type", role.key()}, {"index", found - role.value().begin()}}}};
    }
    throw FormatError{"current_host is not among the hosts"};
}

/// SAGEMAKER_BASE_DIR moves /opt/ml, as it does for AWS's own toolkit.
inline void add_variables(Environment& environment) {
    const std::optional<std::string> name = lookup(environment, "TRAINING_JOB_NAME");
    if (!name || lookup(environment, "CLOUD_ML_JOB_ID")) return;
    const std::string base = lookup(environment, "SAGEMAKER_BASE_DIR").value_or("/opt/ml");
    const std::string file = base + "/input/config/resourceconfig.json";
    std::ifstream config{file};
    if (!config) return;

    environment.insert({{"CLOUD_ML_JOB_ID", *name},
                        {"AIP_MODEL_DIR", base + "/model"},
                        {"AIP_CHECKPOINT_DIR", base + "/checkpoints"},
                        {"AIP_TENSORBOARD_LOG_DIR", base + "/output/tensorboard"}});
    std::error_code none;
    for (const auto& channel : std::filesystem::directory_iterator{base + "/input/data", none})
        environment.emplace(dataset_variable(channel.path().filename().string()), channel.path().string());
    if (lookup(environment, "TF_CONFIG")) return;  // AWS's toolkit has given the hosts their roles.
    try {
        const Json json = parse_json(std::string{std::istreambuf_iterator<char>{config}, {}});
        environment.emplace("CLUSTER_SPEC", cluster_spec_of(JsonReader{json}).dump());
    } catch (const FormatError& error) {
        throw InvalidEnvironment{file + ": " + error.what()};
    }
}

inline constexpr JobFiles job_files{add_variables};

}  // namespace trainspec::detail::sagemaker
