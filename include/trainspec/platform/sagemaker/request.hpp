#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/cost_cap.hpp>
#include <trainspec/platform/sagemaker/start_script.hpp>
#include <trainspec/platform/substitution.hpp>
#include <trainspec/providers/aws/options.hpp>
#include <trainspec/providers/aws/sites.hpp>

namespace trainspec::detail::sagemaker {

inline constexpr CostCap cost_cap{sites::sagemaker, std::chrono::days{1}};

inline constexpr const char* checkpoint_folder = "/opt/ml/checkpoints";

/// A name of at most `longest` characters that SageMaker takes. One that had to be changed ends in a hash of the
/// original, so that different names stay different.
inline std::string job_name_for(const std::string& name, std::size_t longest = 63) {
    std::string plain;
    for (const char c : name) {
        if (is_letter(c) || is_digit(c)) {
            plain += c;
        } else if (!plain.empty() && (plain.back() != '-' || c == '-')) {
            plain += '-';
        }
    }
    if (plain == name && name.size() <= longest && !name.ends_with('-')) return name;
    std::uint32_t hash = 0;
    for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16'777'619U;
    plain = plain.substr(0, longest - 9);
    return fmt::format("{}{}{:08x}", plain, plain.empty() || plain.ends_with('-') ? "" : "-", hash);
}

/// The region of the job's image in ECR; empty if it is elsewhere.
inline std::string region_of_image(const Settings& settings) {
    const std::string image = images::image_or_repository(settings);
    return std::string{aws::registry_region(rules::split_image(image).host)};
}

/// The bucket that SageMaker's Python SDK uses too, for a job without an output folder.
inline std::string default_bucket(const Job& job, const Settings& settings) {
    std::string region = region_of(job, settings);
    if (region.empty()) region = region_of_image(settings);
    return fmt::format("sagemaker-{}-{}", region.empty() ? "us-east-1" : region,
                       aws::arn_part(settings[option::role], 4));
}

inline std::string without_final_slash(std::string uri) { return uri.erase(uri.find_last_not_of('/') + 1); }

/// The largest that a role asks for. Without one it is 100 GB, unless a type's own disk is smaller.
inline int volume_gb(const Plan& plan) {
    int asked = 0;
    int usual = 100;
    for (const PlannedPool& pool : plan) {
        asked = std::max(asked, pool.config->disk_gb_);
        if (const int fixed = aws::devices_of(pool.at.type->name).local_disk_gb; fixed != 0)
            usual = std::min(usual, fixed);
    }
    return asked != 0 ? asked : usual;
}

inline Json resource_config(const Checked& shape, const Settings& settings) {
    const Plan plan = make_plan(shape.cluster(), shape.site());
    Json config = {{"VolumeSizeInGB", volume_gb(plan)}};
    if (!settings[option::training_plan].empty()) config["TrainingPlanArn"] = settings[option::training_plan];
    if (!aws::needs_instance_groups(plan)) {
        config.update(
            {{"InstanceType", plan.pools[0].at.type->name.view()}, {"InstanceCount", running_replicas(shape)}});
        return config;
    }
    for (const PlannedPool& pool : plan) {
        config["InstanceGroups"].push_back({{"InstanceGroupName", to_string(pool.role)},
                                            {"InstanceType", pool.at.type->name.view()},
                                            {"InstanceCount", pool.replicas}});
    }
    return config;
}

/// A spot job's wait covers its run too. By default it may queue for as long again as it may run.
inline Json stopping_condition(const Job& job, const Settings& settings) {
    const std::chrono::seconds run = cost_cap.time_limit(job, settings).value_or(cost_cap.default_timeout);
    Json condition = {{"MaxRuntimeInSeconds", run.count()}};
    if (job.cluster().cluster().capacity() == Capacity::spot) {
        const std::chrono::seconds queue = settings[option::max_wait].value_or(run);
        condition["MaxWaitTimeInSeconds"] =
            (queue.count() == 0 ? std::max<std::chrono::seconds>(run, std::chrono::days{30}) : run + queue).count();
    }
    return condition;
}

inline void add_options(const Settings& settings, Json& body) {
    for (const NamedText& variable : settings.env) {
        if (is_plain_variable(variable) || settings.command.empty())
            body["Environment"][variable.name] = variable.value;
    }
    for (const auto& [key, value] : settings.labels) body["Tags"].push_back({{"Key", key}, {"Value", value}});
    for (const auto& [name, path, uri] : settings.datasets) {
        if (uri.empty()) continue;
        const Json source = {{"S3DataType", "S3Prefix"}, {"S3Uri", uri}, {"S3DataDistributionType", "FullyReplicated"}};
        body["InputDataConfig"].push_back({{"ChannelName", name}, {"DataSource", {{"S3DataSource", source}}}});
    }
    if (!settings[option::subnets].empty()) body["VpcConfig"]["Subnets"] = settings[option::subnets];
    if (!settings[option::security_groups].empty())
        body["VpcConfig"]["SecurityGroupIds"] = settings[option::security_groups];
    if (settings.retries > 0)
        body["RetryStrategy"] = {{"MaximumRetryAttempts", std::min(settings.retries.value_or(0), 30LL)}};
}

/// The request before overlays. `name` must be one that SageMaker takes.
inline Json plain_request(const Job& job, const Settings& settings, const std::string& name, const std::string& image) {
    const Checked shape = CheckedAccess::make(job.cluster(), site_for(job, settings, sites::sagemaker));
    const bool has_output = !settings.output_dir.empty();
    const std::string output =
        has_output ? without_final_slash(settings.output_dir) : "s3://" + default_bucket(job, settings);
    // SageMaker puts the model under the job's name. The rest must not be, if a later job is to resume from it.
    const std::string own = has_output ? output : output + '/' + name;
    const std::string checkpoints = settings[option::checkpoint_uri].empty()
                                        ? own + "/checkpoints"
                                        : without_final_slash(settings[option::checkpoint_uri]);

    Json program = {{"TrainingImage", image}, {"TrainingInputMode", "File"}};
    std::vector<std::string> arguments = settings.args;
    if (!settings.command.empty()) {
        const StartScript script{shape, settings, checkpoints};
        program["ContainerEntrypoint"] = entry_point(script.text());
        arguments = script.arguments();
    }
    if (!arguments.empty()) program["ContainerArguments"] = arguments;

    Json body = {
        {"TrainingJobName", name},
        {"RoleArn", settings[option::role]},
        {"AlgorithmSpecification", std::move(program)},
        {"ResourceConfig", resource_config(shape, settings)},
        {"StoppingCondition", stopping_condition(job, settings)},
        {"OutputDataConfig", {{"S3OutputPath", output}, {"CompressionType", "NONE"}}},
        {"CheckpointConfig", {{"S3Uri", checkpoints}, {"LocalPath", checkpoint_folder}}},
        {"TensorBoardOutputConfig", {{"S3OutputPath", own + "/logs"}, {"LocalPath", "/opt/ml/output/tensorboard"}}}};
    if (shape.cluster().capacity() == Capacity::spot) body["EnableManagedSpotTraining"] = true;
    add_options(settings, body);
    return body;
}

/// The folder that SageMaker synchronises with S3; empty if an overlay or a job file leaves it out.
inline std::string synchronised_folder(const Settings& settings) {
    const Json body = with_overlays({{"CheckpointConfig", Json::object()}}, settings, on::sagemaker);
    if (!body.contains("CheckpointConfig")) return "";
    const std::string own = text_at(body, "/CheckpointConfig/LocalPath");
    return own.empty() ? checkpoint_folder : without_final_slash(own);
}

/// What tells one launch from another. A request that is only printed has none of it.
struct LaunchNames {
    std::string job_id = {};
    std::string job_name = {};  ///< SageMaker's own name for the job.
    std::string image = {};
};

inline Json request(const Job& job, const Settings& given, const LaunchNames& launch = {}) {
    const std::string job_id = launch.job_id.empty() ? given.name_or_default() : launch.job_id;
    const Settings settings = Substitution{synchronised_folder(given), job_id}.applied_to(given);
    Json body = plain_request(job, settings,
                              launch.job_name.empty() ? job_name_for(settings.name_or_default()) : launch.job_name,
                              launch.image.empty() ? images::image_or_repository(settings) : launch.image);
    body = with_overlays(std::move(body), settings, on::sagemaker);
    if (!launch.job_name.empty()) body["TrainingJobName"] = launch.job_name;
    return body;
}

}  // namespace trainspec::detail::sagemaker
