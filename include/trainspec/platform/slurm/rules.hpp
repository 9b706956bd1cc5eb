#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/platform/scheduler_rules.hpp>
#include <trainspec/platform/slurm/allocation.hpp>
#include <trainspec/platform/slurm/options.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::slurm {

using trainspec::slurm::Runtime;

inline Runtime runtime_of(const Settings& settings) {
    return settings.image.empty() && settings.repository.empty() ? Runtime::none : settings[option::container_runtime];
}

inline void there_is_something_to_run(const Job& job, const Settings& settings, Problems& found) {
    const Runtime runtime = runtime_of(settings);
    if (runtime != Runtime::none && images::is_built(settings)) {
        images::image_can_be_made(job, settings, found);
    } else if (settings.command.empty() && runtime != Runtime::apptainer) {
        found.error("command-missing",
                    "on Slurm only Apptainer can do without a command; add command(...) or -- COMMAND");
    }
    for (const std::string& path : settings.attach) images::path_is_in_the_context(path, found);
}

/// The site's rules passed for the partition that the site chose, which the job's own replaces.
inline void partition_has_the_nodes(const Checked& shape, const Settings& settings, Problems& found) {
    const Site& site = shape.site();
    const std::string partition = settings[option::partition];
    if (partition.empty() || !site.offering_->shares_machines) return;
    const std::vector<std::string_view> asked = split(partition, ',');
    for (const Component& component : components_of(shape, settings)) {
        long long supply = 0;
        for_each_added_machine(site, [&](const MachineType& type) {
            if (std::find(asked.begin(), asked.end(), type.partition) == asked.end()) return;
            supply = std::max(supply, supply_of(site, type, component.demand));
        });
        if (supply >= component.nodes) continue;
        found.error("slurm-partition",
                    "the partition {} has {} nodes that suit the job, not {}; leave the choice to the site",
                    shown(partition), supply, component.nodes);
    }
}

inline void requeues_are_sane(const Settings& settings, Problems& found) {
    const long long lead = warning_seconds(settings);
    const long long longest = std::min<long long>(65'535, settings.timeout ? settings.timeout->count() - 1 : 65'535);
    if (lead < 0 || (lead != 0 && lead > longest)) {
        found.error("slurm-requeue", "the warning comes from 0 to {} seconds before the time limit, not {}", longest,
                    lead);
    }
    if (most_requeues(settings) < 0)
        found.error("slurm-requeue", "requeues is 0 or more, not {}", most_requeues(settings));
}

/// Each member becomes a line of the script.
inline void overlays_are_options(const Settings& settings, Problems& found) {
    rules::overlays_are_objects(settings, on::slurm, found);
    if (!found.ok()) return;
    const Json options = with_overlays(Json::object(), settings, on::slurm);
    for (const auto& option : options.items()) {
        const Json& value = option.value();
        if (!option.key().empty() && rules::is_word(option.key(), "-") && value.is_primitive() &&
            !(value.is_string() && rules::has_control(value.get<std::string>()))) {
            continue;
        }
        found.error("overlay", "an overlay for Slurm maps sbatch's long options to one line each, and {} does not",
                    shown(option.key()));
    }
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_scheduler(job, settings, "Slurm");
    const Checked& shape = job.cluster();
    if (found.ok()) partition_has_the_nodes(shape, settings, found);
    if (found.ok()) rules::gpus_come_with_cores_and_memory(shape, settings, on::slurm, found);
    there_is_something_to_run(job, settings, found);
    requeues_are_sane(settings, found);
    overlays_are_options(settings, found);
    if (shape.hardware(Role::chief).chips + shape.hardware(Role::worker).chips != 0) {
        found.error("slurm-tpu", "Slurm has no TPU slices; use machines with GPUs");
    }
    if (is_uri(settings.output_dir)) {
        found.warning("option-ignored", "Slurm does not write to {}; the output goes beside the job's record",
                      shown(settings.output_dir));
    }
    for (const auto& [name, reference] : settings.secrets) {
        if (!place_of_secret(reference).scheme->is_injected) continue;
        found.error("secret-place", "the secret {} is in {}, out of Slurm's reach; use file:PATH", name,
                    place_of_secret(reference).scheme->title);
    }
    return found;
}

}  // namespace trainspec::detail::slurm
