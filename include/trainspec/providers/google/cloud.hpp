#pragma once

#include <memory>
#include <string>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/providers/google/builder.hpp>
#include <trainspec/providers/google/secret_manager.hpp>

namespace trainspec::detail::google {

inline constexpr Cloud cloud{
    .scheme = uri_scheme.name,
    .open_store = [](const Monitor& monitor) -> std::unique_ptr<ObjectStore> {
        return std::make_unique<Storage>(Caller{.monitor = monitor});
    },
    .registry = {is_google_registry,
                 [](const http::Request& request, const std::string& doing, const Monitor& monitor) {
                     return exchange({.monitor = monitor}, request, doing, {404});
                 },
                 "gcloud auth configure-docker"},
    .secrets = {secret_scheme.name, access_secret},
    .build = build_in_the_cloud,
};
inline const bool is_cloud_included = include(cloud);

}  // namespace trainspec::detail::google
