#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/json.hpp>
#include <trainspec/engine/replica_start.hpp>
#include <trainspec/engine/substitution.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/kubernetes/names.hpp>
#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/platform/kubernetes/rules.hpp>
#include <trainspec/spec/schemes.hpp>
#include <trainspec/workspace/image/program.hpp>

// Merges an overlay's lists as Kubernetes' strategic merge patch does: by each list's own key.

namespace trainspec::detail::kubernetes {

struct KeyedList {
    std::string_view name;
    const char* key;
    const char* needed = nullptr;  ///< A second field without which an item cannot stand alone.
};

inline constexpr KeyedList keyed_lists[] = {
    {"containers", "name", "image"},
    {"initContainers", "name", "image"},
    {"env", "name"},
    {"volumes", "name"},
    {"volumeMounts", "mountPath", "name"},
    {"volumeDevices", "devicePath", "name"},
    {"ports", "containerPort"},
    {"imagePullSecrets", "name"},
    {"hostAliases", "ip"},
    {"resourceClaims", "name"},
    {"schedulingGates", "name"},
    {"topologySpreadConstraints", "topologyKey"},
    {"tolerations", "key"},
};

/// An item with its list's key is merged with the item that has the same, or else added. Any other goes by position.
inline std::size_t place_by_key(std::string_view list_name, const Json& list, const Json& item, std::size_t position) {
    const auto* const row = std::find_if(std::begin(keyed_lists), std::end(keyed_lists),
                                         [list_name](const KeyedList& one) { return one.name == list_name; });
    if (row == std::end(keyed_lists)) return position;
    // A toleration without a key is for every taint, and two with one key may differ in their effect.
    const bool is_toleration = list_name == "tolerations";
    if (!item.contains(row->key))
        return is_toleration && text_at(item, "/operator") == "Exists" ? list.size() : position;
    const auto same = std::find_if(list.begin(), list.end(), [&](const Json& other) {
        return other.value(row->key, Json{}) == item.at(row->key) &&
               (!is_toleration || text_at(other, "/effect") == text_at(item, "/effect"));
    });
    if (same == list.end() && row->needed != nullptr && !item.contains(row->needed)) return position;
    return static_cast<std::size_t>(same - list.begin());
}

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

// Whether a job's output folder outlives its pods. The job's overlays must be JSON objects.

/// The list at that pointer; empty if an overlay has removed it.
inline Json list_at(const Json& object, const char* pointer) {
    const Json::json_pointer place{pointer};
    return object.contains(place) && object.at(place).is_array() ? object.at(place) : Json::array();
}

inline Json item_named(const Json& list, const std::string& name) {
    const auto found =
        std::find_if(list.begin(), list.end(), [&name](const Json& item) { return text_at(item, "/name") == name; });
    return found == list.end() ? Json::object() : *found;
}

/// The path of the output folder in the trainer's container; empty unless a writable, persistent volume holds it.
inline std::string output_on_volume(const Settings& settings) {
    if (settings.output_dir.empty()) return "";
    Json own = {{"name", trainer_container}};
    Json job;
    Json& pod = job["spec"]["template"]["spec"];
    add_volumes(settings, "attached", pod, own);
    pod["containers"] = Json::array({own});
    const Json merged = with_overlays(job, settings, on::kubernetes, place_by_key);
    const Json trainer = item_named(list_at(merged, "/spec/template/spec/containers"), trainer_container);
    const auto path = output_in_container<std::string>(settings, text_at(trainer, "/workingDir"));

    Json innermost = Json::object();
    std::string innermost_path;
    for (const Json& mount : list_at(trainer, "/volumeMounts")) {
        const std::string at = with_final_slash(images::normal_path(text_at(mount, "/mountPath")));
        if (!mount.is_object() || !(path + '/').starts_with(at) || at.size() <= innermost_path.size()) continue;
        innermost = mount;
        innermost_path = at;
    }
    const Json volume = item_named(list_at(merged, "/spec/template/spec/volumes"), text_at(innermost, "/name"));
    // A volume with nothing but a name is an emptyDir.
    if (volume.size() < 2 || innermost.value("readOnly", Json{}) == true) return "";
    for (const char* kind : {"emptyDir", "ephemeral", "configMap", "secret", "projected", "downwardAPI", "image"}) {
        if (volume.contains(kind)) return "";
    }
    const auto is_read_only = [](const Json& source) {
        return source.is_object() && source.value("readOnly", Json{}) == true;
    };
    return std::any_of(volume.begin(), volume.end(), is_read_only) ? "" : path;
}

inline Settings with_placeholders_replaced(const Settings& settings, const std::string& job_id) {
    return Substitution{output_on_volume(settings), job_id}.applied_to(settings);
}

}  // namespace trainspec::detail::kubernetes
