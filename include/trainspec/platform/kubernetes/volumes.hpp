#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/workspace/image/program.hpp>

namespace trainspec::detail::kubernetes {

inline std::string attachment_key(std::size_t index) { return fmt::format("file-{}", index); }

/// `config_map` names the object that holds the attached files.
inline void add_volumes(const Settings& settings, const std::string& config_map, Json& pod, Json& container) {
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
    if (settings[option::shared_memory_gb])
        memory["sizeLimit"] = fmt::format("{}Gi", *settings[option::shared_memory_gb]);
    mount("emptyDir", memory, "/dev/shm");
    for (const auto& [claim, path] : settings[option::volume])
        mount("persistentVolumeClaim", {{"claimName", claim}}, path);
    for (const auto& share : settings.rows(option::nfs))
        mount("nfs", {{"server", share[0]}, {"path", share[1]}}, "/mnt/nfs/" + share[2]);
    for (std::size_t i = 0; i != settings.attach.size(); ++i) {
        mount("configMap", {{"name", config_map}, {"defaultMode", 0755}},
              "/app/" + images::normal_path(settings.attach[i]))["subPath"] = attachment_key(i);
    }
    for (const auto& [on_node, in_pod] : settings[option::host_path]) mount("hostPath", {{"path", on_node}}, in_pod);
}

}  // namespace trainspec::detail::kubernetes
