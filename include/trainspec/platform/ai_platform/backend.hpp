#pragma once

#include <memory>
#include <stdexcept>

#include <trainspec/platform/ai_platform/file_format.hpp>
#include <trainspec/platform/ai_platform/render.hpp>
#include <trainspec/platform/backend.hpp>

namespace trainspec::detail::ai_platform {

inline constexpr Backend backend{
    .platform = on::ai_platform,
    .site = sites::ai_platform,
    .check = check,
    .render = render,
    .connect = [](const JobRecords& /*records*/) -> std::unique_ptr<Client> {
        throw std::runtime_error{
            "AI Platform Training closed on 2025-01-31; render --to vertex gives the same job for Vertex AI"};
    },
    .format = &file_format,
};
inline const bool is_included = include(backend);

}  // namespace trainspec::detail::ai_platform
