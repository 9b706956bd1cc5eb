#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/azure_ml/command.hpp>
#include <trainspec/platform/cost_cap.hpp>
#include <trainspec/providers/azure/options.hpp>
#include <trainspec/providers/azure/sites.hpp>
#include <trainspec/workspace/image/program.hpp>

namespace trainspec::detail::azure_ml {

/// A job lives this long at most.
inline constexpr CostCap cost_cap{sites::azure_ml, std::chrono::days{21}};

/// TensorFlow's jobs get TF_CONFIG, and all others PyTorch's variables. Null for one process.
inline Json distribution(const Checked& shape, const Settings& settings) {
    const int nodes = 1 + shape.replicas(Role::worker);
    const int servers = shape.replicas(Role::parameter_server);
    if (servers != 0 || (shape.cluster().strategy() == Strategy::multi_worker_mirrored && settings.processes() == 1)) {
        return {{"type", "tensorflow"}, {"worker_count", nodes}, {"parameter_server_count", servers}};
    }
    if (nodes == 1 && settings.processes() == 1 && !settings.nproc_per_node) return {};
    return {{"type", "pytorch"}, {"process_count_per_instance", settings.processes()}};
}

/// The default of 2 GB of shared memory is too little for NCCL and for PyTorch's loaders, so a job gets half of its
/// node's.
inline Json resources(const Checked& shape) {
    const Hardware hardware = shape.hardware(Role::chief);
    Json asked = {{"instance_count", 1 + shape.replicas(Role::worker)}};
    if (hardware.machine_type.empty()) return asked;
    asked.update({{"instance_type", hardware.machine_type},
                  {"shm_size", fmt::format("{:.0f}g", std::max(hardware.memory_gb / 2, 2.0))}});
    return asked;
}

inline Json mounted_output() { return {{"type", "uri_folder"}, {"mode", "rw_mount"}}; }

/// The file before overlays. It has no `name`, so that `az` makes a fresh one for each launch.
inline Json plain_request(const Job& job, const Settings& settings) {
    const Checked shape = CheckedAccess::make(job.cluster(), site_for(job, settings, sites::azure_ml));
    Json file = {{"$schema", "https://azuremlschemas.azureedge.net/latest/commandJob.schema.json"},
                 {"display_name", settings.name_or_default()},
                 {"command", command_line(shape, settings)},
                 {"environment", {{"image", settings.image}}},
                 {"resources", resources(shape)},
                 {"outputs", {{"output", mounted_output()}}}};
    if (!settings.output_dir.empty()) file["outputs"]["output"]["path"] = settings.output_dir;
    if (Json spread = distribution(shape, settings); !spread.is_null()) file["distribution"] = std::move(spread);
    if (!settings[option::compute].empty()) file["compute"] = "azureml:" + settings[option::compute];
    if (!settings[option::experiment].empty()) file["experiment_name"] = settings[option::experiment];
    if (shape.cluster().capacity() == Capacity::spot) file["queue_settings"] = {{"job_tier", "spot"}};
    if (const auto limit = cost_cap.time_limit(job, settings)) file["limits"] = {{"timeout", limit->count()}};
    for (const NamedText& variable : settings.env) {
        if (is_plain_variable(variable)) file["environment_variables"][variable.name] = variable.value;
    }
    for (const auto& [key, value] : settings.labels) file["tags"][key] = value;
    for (const Dataset& dataset : settings.datasets) {
        // az uploads a local folder, whose path it reads from where the file is.
        const std::string path =
            dataset.uri.empty() ? (images::working_folder(settings) / dataset.path).lexically_normal().generic_string()
                                : dataset.uri;
        file["inputs"][input_of(dataset)] = {{"type", "uri_folder"}, {"path", path}};
    }
    return file;
}

/// Replaces the placeholders of a job file's own command, and those of the variables. Expressions are documented only
/// for the command, so a variable that names the output is exported there.
inline void replace_placeholders(Json& file, const Settings& settings) {
    const Substitution known{"${{outputs.output}}", settings.name_or_default()};
    const std::string given = text_at(file, "/command");
    if (given.empty()) return;
    Substitution{"mount", settings.name_or_default()}.refuse_code_for_a_shell({"sh", "-c", given});
    std::string exports;
    const Json variables = file.value("environment_variables", Json{});
    for (const auto& variable : variables.items()) {
        const std::string value = text_at(variable.value(), "");
        if (!variables.is_object() || value.empty()) continue;
        file["environment_variables"][variable.key()] = known(value).known();
        if (find_placeholder(value, output_placeholder) == std::string::npos) continue;
        exports += fmt::format("export {}={}; ", variable.key(), quote_replaced(value, settings));
        file["environment_variables"].erase(variable.key());
    }
    file["command"] = with_line_breaks(exports) + known(given).known();
    const bool uses_output = !exports.empty() || find_placeholder(given, output_placeholder) != std::string::npos;
    if (uses_output && !file.contains("/outputs/output"_json_pointer))
        lay_over(file, {{"outputs", {{"output", mounted_output()}}}});
}

inline Json request(const Job& job, const Settings& settings) {
    Json file = with_overlays(plain_request(job, settings), settings, on::azure_ml);
    replace_placeholders(file, settings);
    return file;
}

}  // namespace trainspec::detail::azure_ml
