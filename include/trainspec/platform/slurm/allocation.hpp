#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/fair_share.hpp>
#include <trainspec/platform/replica_start.hpp>
#include <trainspec/platform/slurm/options.hpp>
#include <trainspec/platform/slurm/quoting.hpp>
#include <trainspec/spec/demand.hpp>

// What sbatch is asked for: a node for each replica.

namespace trainspec::detail::slurm {

/// Neighbouring roles with one kind of machine. A job with several of these is heterogeneous.
struct Component {
    int nodes = 0;
    Demand demand;
    std::string partition;
    std::string gpu_type;
};

inline int cpus_per_task(const Demand& demand, int nproc) {
    return demand.cpu_cores == 0 ? 0 : std::max(demand.cpu_cores / nproc, 1);
}

/// What the job leaves open is filled with its GPUs' share of the node.
inline Demand full_demand(const Plan& plan, const PlannedPool& pool, const Settings& settings) {
    Demand demand = demand_of(*pool.config, pool.at);
    const Resources share = fair_share(plan, pool);
    // sbatch refuses memory or cores that are asked for in two ways.
    const auto is_overlaid = [&settings](const char* option) { return overlay_mentions(settings, on::slurm, option); };
    if (demand.cpu_cores == 0 && share.cpu_cores >= settings.processes() && !is_overlaid("\"cpus-per"))
        demand.cpu_cores = share.cpu_cores;
    if (demand.memory_gb == 0 && !is_overlaid("\"mem")) demand.memory_gb = share.memory_gb;
    return demand;
}

inline Component component_for(const Plan& plan, const PlannedPool& pool, const Settings& settings) {
    Component component{0, full_demand(plan, pool, settings), settings[option::partition], ""};
    const Demand& demand = component.demand;
    const MachineType* type = &choose_machine(plan, pool);
    // The job's own partition may spell its GPUs in another way.
    for_each_added_machine(plan.site, [&](const MachineType& row) {
        if (type->partition != component.partition && row.partition == component.partition &&
            room_in(plan.site, row, demand) != 0)
            type = &row;
    });
    if (component.partition.empty()) {
        component.partition = demand.is_named && type->name.size == 0 ? pool.config->name_.view() : type->partition;
    }
    if (plan.offering.shares_machines || type->gpu_type[0] != '\0') {
        if (demand.needs_its_kind()) component.gpu_type = type->gpu_type;
    } else if (demand.accelerator != Accelerator::gpu) {
        component.gpu_type = to_string(demand.accelerator);
    }
    return component;
}

inline std::vector<Component> components_of(const Checked& shape, const Settings& settings) {
    std::vector<Component> components;
    const Plan plan = make_plan(shape.cluster(), shape.site());
    const MachineConfig* previous = nullptr;
    for (const PlannedPool& pool : plan) {
        if (pool.role == Role::reduction_server) continue;
        if (previous == nullptr || *previous != *pool.config) components.push_back(component_for(plan, pool, settings));
        components.back().nodes += pool.replicas;
        previous = pool.config;
    }
    return components;
}

inline int most_requeues(const Settings& settings) {
    return settings.restart == Restart::never ? 0 : static_cast<int>(settings[option::requeues].value_or(10));
}

/// Slurm may send the warning a minute early, which a short job cannot spare.
inline long long warning_seconds(const Settings& settings) {
    const bool is_short = settings.timeout && *settings.timeout < std::chrono::minutes{10};
    return settings[option::warning].value_or(std::chrono::seconds{is_short ? 0 : 120}).count();
}

/// Unless the job sets the warning itself, the warning comes after the job has had its whole timeout.
inline bool extends_time_limit(const Settings& settings) {
    return settings.timeout && !settings[option::warning] && warning_seconds(settings) != 0 &&
           !overlay_mentions(settings, on::slurm, "\"time\"");
}

inline long long time_limit_minutes(const Settings& settings) {
    constexpr std::chrono::minutes earliest_warning{1};
    const std::chrono::seconds extra = extends_time_limit(settings)
                                           ? std::chrono::seconds{warning_seconds(settings)} + earliest_warning
                                           : std::chrono::seconds{};
    return std::chrono::ceil<std::chrono::minutes>(*settings.timeout + extra).count();
}

inline std::string resource_directives(const Component& component, const Settings& settings) {
    const Demand& demand = component.demand;
    Json options = {{"nodes", component.nodes}, {"ntasks-per-node", settings.processes()}};
    if (demand.cpu_cores != 0) options["cpus-per-task"] = cpus_per_task(demand, settings.processes());
    if (demand.memory_gb != 0)
        options["mem"] = fmt::format("{:.0f}M", std::max(std::floor(demand.memory_gb * 1024 + 0.5), 1.0));
    if (demand.gpus != 0)
        options["gres"] =
            fmt::format("gpu:{}{}{}", component.gpu_type, component.gpu_type.empty() ? "" : ":", demand.gpus);
    if (settings.timeout) options["time"] = time_limit_minutes(settings);
    for (const auto& [key, value] : {std::pair{"partition", component.partition},
                                     {"account", settings[option::account]},
                                     {"qos", settings[option::qos]},
                                     {"constraint", settings[option::constraint]}}) {
        if (!value.empty()) options[key] = value;
    }
    options = with_overlays(std::move(options), settings, on::slurm);

    std::string text;
    for (const auto& option : options.items()) {
        const Json& value = option.value();
        if (value != false)
            text += directive(option.key(), value == true       ? ""
                                            : value.is_string() ? value.get<std::string>()
                                                                : value.dump());
    }
    return text;
}

inline std::string directives(const std::vector<Component>& components, const Settings& settings) {
    std::string text = directive("job-name", settings.name_or_default()) + directive("open-mode", "append") +
                       directive(settings.restart == Restart::never ? "no-requeue" : "requeue");
    if (!settings.working_dir.empty()) text += directive("chdir", settings.working_dir);
    if (const long long lead = warning_seconds(settings); lead != 0)
        text += directive("signal", fmt::format("B:USR1@{}", lead));
    for (const Component& component : components) {
        text += (&component == components.data() ? "" : "#SBATCH hetjob\n") + resource_directives(component, settings);
    }
    return text;
}

}  // namespace trainspec::detail::slurm
