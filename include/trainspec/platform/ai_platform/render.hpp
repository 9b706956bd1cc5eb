#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/cloud/google/rules.hpp>
#include <trainspec/cloud/google/study.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/engine/replica_start.hpp>
#include <trainspec/engine/substitution.hpp>
#include <trainspec/format/overlay.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::ai_platform {

/// The request has no field for these, and dropping one in silence would change the job.
inline void options_have_a_field(const Settings& settings, Problems& found) {
    const auto refuse_if = [&](bool given, std::string_view option) {
        if (given) {
            found.error("ai-platform-option", "AI Platform has no {}; drop that option, or render for Vertex AI",
                        option);
        }
    };
    refuse_if(!settings.env.empty(), "env");
    refuse_if(!settings.secrets.empty(), "secret");
    refuse_if(!settings.attach.empty(), "attach");
    refuse_if(!settings.datasets.empty(), "dataset");
    refuse_if(settings.nproc != 1, "nproc");
    refuse_if(settings.nproc_per_node.has_value(), "nproc_per_node");
    refuse_if(settings.retries.has_value(), "retries");
    refuse_if(settings[option::max_cost].has_value(), "max_cost");
    refuse_if(!settings[option::nfs].empty(), "nfs");
    refuse_if(!settings[option::tensorboard].empty(), "tensorboard");
    refuse_if(settings.restart != Restart::replica, "restart");
}

inline void tpu_has_a_version(const Job& job, const Settings& settings, Problems& found) {
    // Without an image of its own, the job had a runtime version.
    if (!settings[option::tensorflow].empty() || settings.image == rules::placeholder_image ||
        !place(job.cluster().cluster().machine(Role::worker), sites::ai_platform).tpu) {
        return;
    }
    found.warning("ai-platform-tpu", "a TPU worker needs the image's TensorFlow version; add tensorflow(...)");
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_google(job, settings, sites::ai_platform);
    images::container_can_start(job, settings, "AI Platform", found);
    options_have_a_field(settings, found);
    tpu_has_a_version(job, settings, found);
    rules::placeholders_have_values(settings, "",
                                    "AI Platform mounts no bucket; read its --job-dir, or render for Vertex AI", found);
    rules::overlays_are_objects(settings, on::ai_platform, found);
    return found;
}

/// What each role's fields start with, in the order of `Role`.
inline constexpr std::string_view role_prefixes[] = {"master", "worker", "parameterServer", "evaluator"};

/// A letter, then up to 127 letters, digits and underscores.
inline std::string job_id(std::string_view name) {
    std::string id = is_letter(name.front()) ? "" : "job_";
    for (const char c : name) {
        if (!continues_character(c)) id += is_letter(c) || is_digit(c) ? c : '_';
    }
    return id.substr(0, 128);
}

inline Json replica_config(const Checked& shape, Role role, const Settings& settings) {
    const Hardware hardware = shape.hardware(role);
    Json config = {{"imageUri", images::image_or_repository(settings)}};
    if (!settings.command.empty() && settings[option::python_packages].empty())
        config["containerCommand"] = images::container_command(settings);
    if (hardware.accelerator != Accelerator::none) {
        config["acceleratorConfig"] = {{"type", google::api_name_of(hardware.accelerator)},
                                       {"count", std::to_string(hardware.accelerator_count)}};
    }
    if (const std::string version = settings[option::tensorflow]; hardware.chips != 0 && !version.empty()) {
        config["tpuTfVersion"] = version.substr(0, version.find('.', version.find('.') + 1));
    }
    if (const MachineConfig& asked = shape.cluster().machine(role); asked.has_disk_) {
        config["diskConfig"] = disk_config(asked);
    }
    return config;
}

inline Json training_input(const Job& job, const Settings& settings) {
    const Checked shape = CheckedAccess::make(job.cluster(), site_for(job, settings, sites::ai_platform));
    const std::string region = region_of(job, settings);
    Json input = {{"scaleTier", "CUSTOM"},
                  {"useChiefInTfConfig", true},
                  {"region", region.empty() ? default_google_region : region}};

    for (const Role role : running_roles) {
        const std::string prefix{role_prefixes[static_cast<int>(role)]};
        if (shape.replicas(role) == 0) continue;
        input[prefix + "Type"] = shape.hardware(role).machine_type;
        input[prefix + "Config"] = replica_config(shape, role, settings);
        if (role != Role::chief) input[prefix + "Count"] = std::to_string(shape.replicas(role));
    }
    const bool is_package = !settings[option::python_packages].empty() && rules::runs_module(settings);
    if (is_package)
        input.update({{"packageUris", settings[option::python_packages]}, {"pythonModule", settings.command[2]}});
    const std::vector<std::string> arguments = is_package ? rules::module_arguments(settings) : settings.args;
    if (!arguments.empty()) input["args"] = arguments;
    if (!settings.output_dir.empty()) input["jobDir"] = settings.output_dir;
    if (!settings[option::service_account].empty()) input["serviceAccount"] = settings[option::service_account];
    if (!settings[option::network].empty()) input["network"] = settings[option::network];
    if (!settings[option::encryption_key].empty())
        input["encryptionConfig"] = {{"kmsKeyName", settings[option::encryption_key]}};
    if (settings.timeout) input["scheduling"] = {{"maxRunningTime", google_duration(*settings.timeout)}};
    return input;
}

inline Json request(const Job& job, const Settings& settings) {
    Json body = {{"jobId", job_id(settings.name_or_default())}, {"trainingInput", training_input(job, settings)}};
    for (const auto& [key, value] : settings.labels) body["labels"][key] = value;
    return with_overlays(std::move(body), settings, on::ai_platform);
}

/// Throws `InvalidSpec` if the job breaks a rule.
inline std::string render(const Job& job) {
    const Settings settings = settings_of(job);
    throw_errors(check(job, settings));
    return to_text(request(job, Substitution{"", settings.name_or_default()}.applied_to(settings)));
}

}  // namespace trainspec::detail::ai_platform
