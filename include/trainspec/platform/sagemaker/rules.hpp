#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <trainspec/platform/placeholder_rules.hpp>
#include <trainspec/platform/sagemaker/fields.hpp>
#include <trainspec/platform/sagemaker/request.hpp>
#include <trainspec/providers/aws/schemes.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::sagemaker {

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
        const SecretPlace place = place_of_secret(reference);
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
        sent.doubtful.insert(pointer);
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

}  // namespace trainspec::detail::sagemaker
