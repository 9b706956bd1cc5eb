#pragma once

#include <string>
#include <string_view>

#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/sagemaker/client.hpp>
#include <trainspec/platform/sagemaker/inquiry.hpp>
#include <trainspec/platform/sagemaker/reader.hpp>
#include <trainspec/platform/sagemaker/rehearsal.hpp>
#include <trainspec/platform/sagemaker/render.hpp>
#include <trainspec/providers/aws/cloud.hpp>

namespace trainspec::detail::sagemaker {

inline constexpr Backend backend{
    .platform = on::sagemaker,
    .site = sites::sagemaker,
    .check = check,
    .render = render,
    .connect = make_client<SageMakerClient>,
    .reaches = [](std::string_view place) { return place.starts_with("s3://"); },
    .folder_advice = "SageMaker cannot reach this machine's files; give a folder in s3://",
    .checkpoints =
        [](const Settings& settings) {
            const std::string own = settings[option::checkpoint_uri];
            return own.empty() ? checkpoints_in_a_bucket(settings) : without_final_slash(own);
        },
    .with_folder = [](const Job& job,
                      const std::string& folder) { return job.with(trainspec::aws::checkpoint_uri(runtime(folder))); },
    .metrics = MetricRoute::checkpoints,
    .metric_file = checkpoint_folder,
    .format = &file_format,
    .survey = survey,
    .inquire = inquire,
    .rehearse = [](const RehearsalRequest& request) { return RehearsalPlanner{request}.plan(); },
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::sagemaker
