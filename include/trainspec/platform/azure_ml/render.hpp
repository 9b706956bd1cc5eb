#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/format/field_table.hpp>
#include <trainspec/format/yaml_text.hpp>
#include <trainspec/platform/azure_ml/request.hpp>
#include <trainspec/workspace/image/base.hpp>

namespace trainspec::detail::azure_ml {

inline bool is_job_name(std::string_view name) {
    return rules::is_word(name.substr(0, 1), "") && rules::is_word(name, "_-");
}
inline bool is_identifier(std::string_view name) {
    return !name.empty() && !is_digit(name[0]) && rules::is_word(name, "_");
}
inline bool is_size(std::string_view size) {
    return size.size() > 1 && rules::is_number(size.substr(0, size.size() - 1)) &&
           holds_any("bkmgBKMG", {size.substr(size.size() - 1)});
}

/// Microsoft's SDK reads the words of a choice in any case.
template <const char* const& choices>
bool is_among(std::string_view word) {
    std::string lower = fmt::format(" {} ", word);
    std::transform(lower.begin(), lower.end(), lower.begin(), to_lower);
    return word.find(' ') == std::string_view::npos && holds_any(choices, {lower});
}

inline constexpr const char* distributions = " pytorch tensorflow mpi ray ";
inline constexpr const char* tiers = " spot basic standard premium null ";

using Type = FieldRule::Type;
inline constexpr long long unbounded = std::numeric_limits<int>::max();

// A command job's file, from Microsoft's reference and the schema in azure-ai-ml 1.28.
// clang-format off
inline constexpr FieldRule fields[] = {
    {"/command", Type::text, 1, unbounded, "", nullptr, true},
    {"/environment", Type::any, 0, 0, "", nullptr, true},
    {"/name", Type::text, 1, 255, "letters, digits, _ and -, with a letter or a digit first", is_job_name},
    {"/display_name", Type::text, 0, 256},
    {"/experiment_name", Type::text, 0, 256},
    {"/description", Type::text, 0, 5000},
    {"/tags", Type::map, 0, 50},
    {"/tags/#", Type::text, 1, 100},
    {"/tags/*", Type::text, 0, 1000},
    {"/compute", Type::text},
    {"/environment_variables", Type::map},
    {"/environment_variables/*", Type::text},
    {"/inputs", Type::map},
    {"/inputs/#", Type::text, 1, unbounded, "named with letters, digits and _", is_identifier},
    {"/outputs", Type::map, 0, 20},
    {"/outputs/#", Type::text, 1, unbounded, "named with letters, digits and _", is_identifier},
    {"/resources", Type::object},
    {"/resources/instance_type", Type::text},
    {"/resources/instance_count", Type::whole, 1},
    {"/resources/shm_size", Type::text, 0, unbounded, "digits and then b, k, m or g", is_size},
    {"/resources/docker_args"}, {"/resources/locations"}, {"/resources/properties"}, {"/resources/max_instance_count"},
    {"/distribution", Type::object},
    {"/distribution/type", Type::text, 0, unbounded, "pytorch, tensorflow, mpi or ray", is_among<distributions>, true},
    {"/distribution/process_count_per_instance", Type::whole, 1, 256},
    {"/distribution/worker_count", Type::whole},
    {"/distribution/parameter_server_count", Type::whole},
    {"/distribution/port"}, {"/distribution/address"}, {"/distribution/include_dashboard"}, {"/distribution/dashboard_port"},
    {"/distribution/head_node_additional_args"}, {"/distribution/worker_node_additional_args"},
    {"/queue_settings", Type::object},
    {"/queue_settings/job_tier", Type::text, 0, unbounded, "spot, basic, standard or premium", is_among<tiers>},
    {"/queue_settings/priority"},
    {"/limits", Type::object},
    {"/limits/timeout", Type::whole, 1},
    {"/$schema"}, {"/type"}, {"/code"}, {"/properties"}, {"/identity"}, {"/services"}, {"/parent_job_name"},
};
// clang-format on

inline FieldChecker field_checker() { return {fields, "Azure ML", true}; }

/// Each `${{inputs.NAME}}` and `${{outputs.NAME}}` of the command that the file does not declare, as an error.
inline std::vector<Problem> undeclared_references(const Document& file) {
    std::vector<Problem> found;
    const std::string command = file.text("/command");
    for (std::size_t at = 0; (at = command.find("${{", at)) != std::string::npos;) {
        at += 3;
        const std::string_view name =
            trimmed(std::string_view{command}.substr(at, std::min<std::size_t>(command.find("}}", at) - at, 300)));
        const std::string kind{name.substr(0, name.find('.'))};
        if (kind != "inputs" && kind != "outputs") continue;
        const Json& declared = file.at('/' + kind);
        if (declared.contains(name.substr(std::min(kind.size() + 1, name.size())))) continue;
        found.push_back(problem_from(InvalidSpec{fmt::format(
            "[azure-reference] the command uses {}, which is not declared; add it under {}", shown(name), kind)}));
    }
    return found;
}

inline void program_is_in_a_ready_image(const Settings& settings, Problems& found) {
    if (settings.image.empty()) {
        found.error("image-missing", "Azure ML runs a container, and the job has no image; add image(...) or --image{}",
                    settings.repository.empty() ? "" : ", with the name that the verb build prints");
    }
    if (settings.command.empty())
        found.error("command-missing",
                    "Azure ML ignores an image's own command, and the job has none; add command(...)");
}

inline void processes_suit_azure(const Checked& shape, const Settings& settings, Problems& found) {
    const Hardware hardware = shape.hardware(Role::chief);
    if (hardware.accelerator_count != 0 && settings.processes() > hardware.accelerator_count) {
        found.error("azure-processes",
                    "Azure ML runs at most one process for each GPU, and {0} has {1}, not {2}; ask for {1}",
                    hardware.machine_type, hardware.accelerator_count, settings.processes());
    } else if (settings.processes() != 1 && shape.replicas(Role::parameter_server) != 0) {
        found.error("azure-processes",
                    "a job with parameter servers has one process for each replica on Azure ML; ask for 1");
    }
}

inline void places_are_in_reach(const Settings& settings, Problems& found) {
    if (!settings.output_dir.empty() && !settings.output_dir.starts_with("azureml://")) {
        found.error("azure-place",
                    "Azure ML writes only to a datastore, not to {}; write output_dir like "
                    "azureml://datastores/workspaceblobstore/paths/FOLDER",
                    shown(settings.output_dir));
    }
    for (const auto& [name, path, uri] : settings.datasets) {
        if (uri.empty() || holds_any(" azureml https wasbs abfss adl ", {' ' + uri.substr(0, uri.find(':')) + ' '}))
            continue;
        found.error(
            "azure-place",
            "Azure ML cannot mount {}; give the dataset {} a place in azureml://, https://, wasbs:// or abfss://",
            shown(uri), name);
    }
    if (!settings.attach.empty())
        found.error("azure-place",
                    "files cannot be attached to a job on Azure ML; put them into the image, or into a dataset");
    for (const NamedText& secret : settings.secrets) {
        found.error("secret-place",
                    "an Azure ML job has no field for a secret such as {}; have the program read it from Key Vault",
                    secret.name);
    }
}

inline void limits_suit_azure(const Job& job, const Settings& settings, Problems& found) {
    const std::chrono::days longest{job.cluster().cluster().capacity() == Capacity::spot ? 7 : 21};
    if (settings.timeout > longest && settings.timeout <= longest_duration) {
        found.warning("azure-timeout", "Microsoft ends such a job after {} days, before its timeout of {}",
                      longest.count(), format_duration(settings.timeout.value_or(longest)));
    }
    if (settings.retries > 0) found.warning("option-ignored", "an Azure ML job has no field for retries");
    if (!settings.region.empty())
        found.warning("option-ignored", "an Azure ML job runs in its workspace's region, whatever region says");
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_everywhere(job, settings, sites::azure_ml);
    program_is_in_a_ready_image(settings, found);
    processes_suit_azure(CheckedAccess::make(job.cluster(), site_for(job, settings, sites::azure_ml)), settings, found);
    places_are_in_reach(settings, found);
    limits_suit_azure(job, settings, found);
    rules::options_mean_something(settings, "Azure ML", found);
    rules::overlays_are_objects(settings, on::azure_ml, found);
    if (found.ok()) cost_cap.check(job, settings, found);
    try {
        Substitution{"mount", settings.name_or_default()}.refuse_code_for_a_shell(settings.argv());
    } catch (const InvalidSpec& error) {
        found.add(problem_from(error));
    }
    if (!found.ok()) return found;
    const Document file{request(job, settings)};
    for (const auto& [pointer, problem] : field_checker().check(file.json)) found.add(problem);
    found.add_all(undeclared_references(file));
    return found;
}

/// Throws `InvalidSpec` if the job breaks a rule.
inline std::string render(const Job& job) {
    const Settings settings = settings_of(job);
    throw_errors(check(job, settings));
    return to_yaml(request(job, settings));
}

}  // namespace trainspec::detail::azure_ml
