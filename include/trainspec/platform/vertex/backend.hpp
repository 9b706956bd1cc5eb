#pragma once

#include <string_view>

#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/vertex/client.hpp>
#include <trainspec/platform/vertex/file_format.hpp>
#include <trainspec/platform/vertex/inquiry.hpp>
#include <trainspec/platform/vertex/rehearsal.hpp>
#include <trainspec/platform/vertex/tuner.hpp>
#include <trainspec/providers/google/cloud.hpp>

namespace trainspec::detail::vertex {

inline constexpr Backend backend{
    .platform = on::vertex,
    .site = sites::vertex,
    .check = check,
    .render = render,
    .connect = make_client<VertexClient>,
    .reaches = [](std::string_view place) { return place.starts_with("gs://"); },
    .folder_advice = "Vertex AI cannot reach this machine's files; give a folder in gs://",
    .metrics = MetricRoute::bucket,
    .tuner = &tune::vertex_tuner,
    .format = &file_format,
    .survey = survey,
    .inquire = inquire,
    .rehearse = [](const RehearsalRequest& request) { return RehearsalPlanner{request}.plan(); },
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::vertex
