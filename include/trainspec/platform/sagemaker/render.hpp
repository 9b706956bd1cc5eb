#pragma once

#include <chrono>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/cloud/aws/options.hpp>
#include <trainspec/cloud/aws/schemes.hpp>
#include <trainspec/engine/substitution.hpp>
#include <trainspec/format/field_table.hpp>
#include <trainspec/platform/sagemaker/request.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::sagemaker {

inline bool is_job_name(std::string_view name) {
    return rules::is_word(name, "-") && !name.starts_with('-') && !name.ends_with('-');
}
inline bool is_s3_uri(std::string_view uri) {
    return (uri.starts_with("s3://") && uri.size() > 5 && uri[5] != '/' &&
            rules::is_word(uri.substr(5, uri.find('/', 5) - 5), "._-")) ||
           uri.starts_with("https://");
}
inline bool is_one_line(std::string_view text) { return text.find_first_of("\r\n") == std::string_view::npos; }
inline bool is_identifier(std::string_view name) {
    return !name.empty() && !is_digit(name[0]) && rules::is_word(name, "_");
}
inline bool is_channel_name(std::string_view name) { return rules::is_word(name, "._-"); }
inline bool is_resource_id(std::string_view id) { return rules::is_word(id, "-"); }
inline bool is_tag_text(std::string_view text) { return rules::is_word(text, " _.:/=+-@", true); }
inline bool is_role(std::string_view arn) { return aws::is_role(arn); }

using Type = FieldRule::Type;
inline constexpr long long unbounded = std::numeric_limits<int>::max();

/// SageMaker's guide gives this limit, which its model does not.
inline constexpr std::chrono::seconds longest_run = std::chrono::days{28};

// CreateTrainingJob, from SageMaker's service model of 2026-12.
// clang-format off
inline constexpr FieldRule fields[] = {
    {"/TrainingJobName", Type::text, 1, 63, "letters and digits, with - between them", is_job_name, true},
    {"/RoleArn", Type::text, 20, 2048, "a role's ARN", is_role, true},
    {"/HyperParameters", Type::map, 0, 100},
    {"/HyperParameters/#", Type::text, 0, 256},
    {"/HyperParameters/*", Type::text, 0, 2500, "one line", is_one_line},
    {"/Environment", Type::map, 0, 100},
    {"/Environment/#", Type::text, 0, 512, "named with letters, digits and _", is_identifier},
    {"/Environment/*", Type::text, 0, 512},
    {"/AlgorithmSpecification", Type::object},
    {"/AlgorithmSpecification/TrainingImage", Type::text, 0, 255},
    {"/AlgorithmSpecification/AlgorithmName", Type::text, 1, 170},
    {"/AlgorithmSpecification/TrainingInputMode", Type::text, 0, unbounded, "Pipe File FastFile", nullptr, true},
    {"/AlgorithmSpecification/MetricDefinitions", Type::list, 0, 40},
    {"/AlgorithmSpecification/EnableSageMakerMetricsTimeSeries", Type::boolean},
    {"/AlgorithmSpecification/ContainerEntrypoint", Type::list, 1, 100},
    {"/AlgorithmSpecification/ContainerEntrypoint/*", Type::text, 0, 256, "one line", is_one_line},
    {"/AlgorithmSpecification/ContainerArguments", Type::list, 1, 100},
    {"/AlgorithmSpecification/ContainerArguments/*", Type::text, 0, 256, "one line", is_one_line},
    {"/AlgorithmSpecification/TrainingImageConfig"},
    {"/InputDataConfig", Type::list, 1, 20},
    {"/InputDataConfig/*", Type::object},
    {"/InputDataConfig/*/ChannelName", Type::text, 1, 64, "letters, digits and ._-", is_channel_name, true},
    {"/InputDataConfig/*/DataSource", Type::object, 0, 0, "", nullptr, true},
    {"/InputDataConfig/*/DataSource/FileSystemDataSource"},
    {"/InputDataConfig/*/DataSource/DatasetSource"},
    {"/InputDataConfig/*/DataSource/S3DataSource", Type::object},
    {"/InputDataConfig/*/DataSource/S3DataSource/S3DataType", Type::text, 0, unbounded, "ManifestFile S3Prefix AugmentedManifestFile Converse", nullptr, true},
    {"/InputDataConfig/*/DataSource/S3DataSource/S3Uri", Type::text, 0, 1024, "a place in s3://", is_s3_uri, true},
    {"/InputDataConfig/*/DataSource/S3DataSource/S3DataDistributionType", Type::text, 0, unbounded, "FullyReplicated ShardedByS3Key"},
    {"/InputDataConfig/*/DataSource/S3DataSource/AttributeNames", Type::list, 0, 16},
    {"/InputDataConfig/*/DataSource/S3DataSource/InstanceGroupNames", Type::list, 0, 5},
    {"/InputDataConfig/*/DataSource/S3DataSource/ModelAccessConfig"},
    {"/InputDataConfig/*/DataSource/S3DataSource/HubAccessConfig"},
    {"/InputDataConfig/*/ContentType", Type::text, 0, 256},
    {"/InputDataConfig/*/CompressionType", Type::text, 0, unbounded, "None Gzip"},
    {"/InputDataConfig/*/RecordWrapperType", Type::text, 0, unbounded, "None RecordIO"},
    {"/InputDataConfig/*/InputMode", Type::text, 0, unbounded, "Pipe File FastFile"},
    {"/InputDataConfig/*/ShuffleConfig"},
    {"/OutputDataConfig", Type::object, 0, 0, "", nullptr, true},
    {"/OutputDataConfig/KmsKeyId", Type::text, 0, 2048},
    {"/OutputDataConfig/S3OutputPath", Type::text, 0, 1024, "a place in s3://", is_s3_uri, true},
    {"/OutputDataConfig/CompressionType", Type::text, 0, unbounded, "GZIP NONE"},
    {"/ResourceConfig", Type::object},
    {"/ResourceConfig/InstanceType", Type::text},
    {"/ResourceConfig/InstanceCount", Type::whole},
    {"/ResourceConfig/VolumeSizeInGB", Type::whole},
    {"/ResourceConfig/VolumeKmsKeyId", Type::text, 0, 2048},
    {"/ResourceConfig/KeepAlivePeriodInSeconds", Type::whole, 0, 21'600},
    {"/ResourceConfig/InstanceGroups", Type::list, 0, 5},
    {"/ResourceConfig/InstanceGroups/*", Type::object},
    {"/ResourceConfig/InstanceGroups/*/InstanceType", Type::text, 0, unbounded, "", nullptr, true},
    {"/ResourceConfig/InstanceGroups/*/InstanceCount", Type::whole, 0, unbounded, "", nullptr, true},
    {"/ResourceConfig/InstanceGroups/*/InstanceGroupName", Type::text, 1, 64, "", nullptr, true},
    {"/ResourceConfig/TrainingPlanArn", Type::text, 50, 2048},
    {"/ResourceConfig/InstancePlacementConfig"},
    {"/ResourceConfig/InstancePreferences", Type::list, 1, 5},
    {"/ResourceConfig/SelectedInstanceType"},
    {"/ResourceConfig/SelectedInstanceCount"},
    {"/VpcConfig", Type::object},
    {"/VpcConfig/SecurityGroupIds", Type::list, 1, 5, "", nullptr, true},
    {"/VpcConfig/SecurityGroupIds/*", Type::text, 1, 32, "an id such as sg-0123abcd", is_resource_id},
    {"/VpcConfig/Subnets", Type::list, 1, 16, "", nullptr, true},
    {"/VpcConfig/Subnets/*", Type::text, 1, 32, "an id such as subnet-0123abcd", is_resource_id},
    {"/StoppingCondition", Type::object},
    {"/StoppingCondition/MaxRuntimeInSeconds", Type::whole, 1, longest_run.count()},
    {"/StoppingCondition/MaxWaitTimeInSeconds", Type::whole, 1},
    {"/StoppingCondition/MaxPendingTimeInSeconds", Type::whole, 1800, 2'419'200},
    {"/Tags", Type::list, 0, 50},
    {"/Tags/*", Type::object},
    {"/Tags/*/Key", Type::text, 1, 128, "letters, digits, spaces and _.:/=+-@", is_tag_text, true},
    {"/Tags/*/Value", Type::text, 0, 256, "letters, digits, spaces and _.:/=+-@", is_tag_text, true},
    {"/EnableNetworkIsolation", Type::boolean},
    {"/EnableInterContainerTrafficEncryption", Type::boolean},
    {"/EnableManagedSpotTraining", Type::boolean},
    {"/CheckpointConfig", Type::object},
    {"/CheckpointConfig/S3Uri", Type::text, 0, 1024, "a place in s3://", is_s3_uri, true},
    {"/CheckpointConfig/LocalPath", Type::text, 0, 4096},
    {"/RetryStrategy", Type::object},
    {"/RetryStrategy/MaximumRetryAttempts", Type::whole, 1, 30, "", nullptr, true},
    {"/DebugHookConfig"}, {"/DebugRuleConfigurations"}, {"/TensorBoardOutputConfig"}, {"/ExperimentConfig"},
    {"/ProfilerConfig"}, {"/ProfilerRuleConfigurations"}, {"/RemoteDebugConfig"}, {"/InfraCheckConfig"},
    {"/SessionChainingConfig"}, {"/ServerlessJobConfig"}, {"/MlflowConfig"}, {"/ModelPackageConfig"},
};
// clang-format on

inline FieldChecker field_checker() { return {fields, "SageMaker", false}; }

/// The rules that tie one field of a request to another. `report` takes a pointer and a problem.
template <class Report>
void fields_agree(const Document& request, const Report& report) {
    const auto refuse_at = [&report](const char* pointer, const std::string& message) {
        report(pointer, problem_from(InvalidSpec{"[sagemaker-request] " + message}));
    };
    const bool is_spot = request.at("/EnableManagedSpotTraining") == true;
    const bool has_groups = !request.at("/ResourceConfig/InstanceGroups").empty();
    const std::optional<double> wait = request.number("/StoppingCondition/MaxWaitTimeInSeconds");
    if (has_groups &&
        (request.has("/ResourceConfig/InstanceType") || request.number("/ResourceConfig/InstanceCount") > 0)) {
        refuse_at("/ResourceConfig/InstanceGroups",
                  "a job has InstanceGroups or an InstanceType with its count, not both; keep one");
    }
    if (wait && !is_spot) {
        refuse_at("/StoppingCondition/MaxWaitTimeInSeconds",
                  "MaxWaitTimeInSeconds is for spot training; drop it, or set EnableManagedSpotTraining");
    } else if (is_spot && !request.is_invalid("/StoppingCondition") &&
               wait.value_or(0) < request.number("/StoppingCondition/MaxRuntimeInSeconds").value_or(86'400)) {
        refuse_at("/StoppingCondition/MaxWaitTimeInSeconds",
                  "spot training needs a MaxWaitTimeInSeconds of at least its MaxRuntimeInSeconds; raise it");
    }
    if (request.number("/ResourceConfig/KeepAlivePeriodInSeconds") > 0 && (is_spot || has_groups)) {
        refuse_at("/ResourceConfig/KeepAlivePeriodInSeconds",
                  "a warm pool cannot have spot machines or instance groups; drop KeepAlivePeriodInSeconds");
    }
    const std::string type = request.text("/ResourceConfig/InstanceType");
    if (!request.text("/ResourceConfig/VolumeKmsKeyId").empty() &&
        aws::devices_of(std::string_view{type}).local_disk_gb != 0) {
        refuse_at("/ResourceConfig/VolumeKmsKeyId",
                  type + " has a disk of its own, which takes no VolumeKmsKeyId; drop it");
    }
}

inline void image_is_in_the_regions_ecr(const Job& job, const Settings& settings, Problems& found) {
    const std::string image = images::image_or_repository(settings);
    if (image.empty() || image == rules::placeholder_image ||
        overlay_mentions(settings, on::sagemaker, "TrainingImageConfig"))
        return;
    const std::string own = region_of_image(settings);
    const std::string region = region_of(job, settings);
    if (own.empty()) {
        found.error(
            "sagemaker-image",
            "SageMaker pulls only from ECR, and {} is elsewhere; copy it to ACCOUNT.dkr.ecr.REGION.amazonaws.com",
            shown(image));
    } else if (!region.empty() && own != region) {
        found.error("sagemaker-image",
                    "the image is in {0} and the job in {1}, and SageMaker pulls only from its own region; copy the "
                    "image to {1}, or run in {0}",
                    own, region);
    }
}

inline void places_are_in_s3(const Settings& settings, Problems& found) {
    std::vector<NamedText> places{{"output_dir", settings.output_dir},
                                  {"checkpoint_uri", settings[option::checkpoint_uri]}};
    for (const auto& [name, path, uri] : settings.datasets) places.push_back({"the dataset " + name, uri});
    for (const auto& [what, place] : places) {
        if (place.empty() || place.starts_with("s3://")) continue;
        found.error("sagemaker-place", "SageMaker reads and writes only S3, and {} is {}; give a folder in s3://", what,
                    shown(place));
    }
    if (!settings.attach.empty())
        found.error("sagemaker-place",
                    "files cannot be attached to a job on SageMaker; put them into the image, or into a dataset");
    for (const auto& [name, reference] : settings.secrets) {
        const SecretReference place = parse_secret_reference(reference);
        if (place.is_in(aws::secret_scheme) || place.is_in(secret_in_file) || place.is_in(secret_in_variable)) continue;
        found.error("secret-place", "the secret {} is in {}, out of SageMaker's reach; keep it in Secrets Manager",
                    name, place.scheme->title);
    }
}

inline void plan_suits_the_capacity(const Job& job, const Settings& settings, Problems& found) {
    if ((job.cluster().cluster().capacity() == Capacity::reserved) == !settings[option::training_plan].empty()) return;
    found.error("capacity-option",
                "on SageMaker, reserved capacity and aws::training_plan go together; give both, or neither");
}

inline void retries_are_sagemakers_own(const Settings& settings, Problems& found) {
    if (settings.retries.value_or(0) <= 0) return;
    found.warning("sagemaker-retries",
                  "SageMaker starts a job again only after an error of its own, at most 30 times, and after a spot "
                  "interruption; a crash of the program is final");
}

/// The job must have no other error.
inline void request_is_within_limits(const Job& job, const Settings& settings, Problems& found) {
    Document sent{request(job, settings, {.job_id = "id"})};
    if (const std::size_t words = sent.at("/AlgorithmSpecification/ContainerEntrypoint").size();
        words > 100 && !overlay_mentions(settings, on::sagemaker, "ContainerEntrypoint")) {
        return found.error("sagemaker-request",
                           "SageMaker's entry point holds 100 words of 256 characters, and with the long arguments and "
                           "variables this job needs {}; move some to a file",
                           words);
    }
    for (const auto& [pointer, problem] : field_checker().check(sent.json)) {
        found.add(problem);
        sent.invalid.insert(pointer);
    }
    fields_agree(sent, [&found](const char* /*pointer*/, const Problem& problem) { found.add(problem); });
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_everywhere(job, settings, sites::sagemaker);
    const bool has_program = !settings.image.empty() || !settings.command.empty();
    if (has_program && settings[option::role].empty()) {
        found.error("aws-role",
                    "a SageMaker job runs as an IAM role, and this one has none; add aws::role(ARN) or --role");
    }
    images::container_can_start(job, settings, "SageMaker", found);
    image_is_in_the_regions_ecr(job, settings, found);
    places_are_in_s3(settings, found);
    plan_suits_the_capacity(job, settings, found);
    retries_are_sagemakers_own(settings, found);
    rules::options_mean_something(settings, "SageMaker", found);
    rules::overlays_are_objects(settings, on::sagemaker, found);
    if (found.ok()) {
        rules::placeholders_have_values(settings, synchronised_folder(settings),
                                        "on SageMaker it is the checkpoint folder, and the request has none; add a "
                                        "CheckpointConfig",
                                        found);
    }
    if (found.ok()) cost_cap.check(job, settings, found);
    if (found.ok()) request_is_within_limits(job, settings, found);
    return found;
}

/// Throws `InvalidSpec` if the job breaks a rule.
inline std::string render(const Job& job) {
    const Settings settings = settings_of(job);
    throw_errors(check(job, settings));
    return to_text(request(job, settings));
}

}  // namespace trainspec::detail::sagemaker
