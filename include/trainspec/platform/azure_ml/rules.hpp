#pragma once

#include <chrono>

#include <trainspec/platform/azure_ml/fields.hpp>
#include <trainspec/platform/azure_ml/request.hpp>

namespace trainspec::detail::azure_ml {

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

}  // namespace trainspec::detail::azure_ml
