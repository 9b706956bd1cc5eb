#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <string_view>

#include <trainspec/format/overlay.hpp>
#include <trainspec/spec/job_rules.hpp>
#include <trainspec/spec/plan.hpp>

namespace trainspec::detail {

/// The cores and memory that go with a replica's GPUs, for a job that asks only for those. Both are 0 if the site does
/// not know the node. Of the nodes that the scheduler may choose, the one with the least for each GPU decides, so that
/// the share rules none of them out.
inline Resources fair_share(const Plan& plan, const PlannedPool& pool) {
    const Demand demand = demand_of(*pool.config, pool.at);
    const MachineType& chosen = choose_machine(plan, pool);
    if (pool.at.tpu || demand.gpus == 0 || chosen.accelerator_count == 0) return {};
    const auto share_of = [&demand](const MachineType& type) {
        return Resources{std::max(type.cpu_cores * demand.gpus / type.accelerator_count, 1),
                         type.memory_gb * demand.gpus / type.accelerator_count};
    };
    Resources least = share_of(chosen);
    for_each_added_machine(plan.site, [&](const MachineType& type) {
        if (type.accelerator_count == 0 || replicas_per_machine(plan.site, type, demand) == 0) return;
        least = {std::min(least.cpu_cores, share_of(type).cpu_cores),
                 std::min(least.memory_gb, share_of(type).memory_gb)};
    });
    // Whole megabytes, rounded down, so that the shares of a node never add up to more than it has.
    return {least.cpu_cores, std::floor(least.memory_gb * 1024) / 1024};
}

}  // namespace trainspec::detail

namespace trainspec::detail::rules {

inline void gpus_come_with_cores_and_memory(const Checked& shape, const Settings& settings, Platform platform,
                                            Problems& found) {
    if (overlay_mentions(settings, platform, "\"mem")) return;  // Slurm has mem and mem-per-gpu, and Kubernetes memory.
    const Plan plan = make_plan(shape.cluster(), shape.site());
    for (const PlannedPool& pool : plan) {
        const Demand demand = demand_of(*pool.config, pool.at);
        if (pool.at.tpu || demand.gpus == 0 || demand.cpu_cores != 0 || demand.memory_gb != 0 ||
            fair_share(plan, pool).cpu_cores != 0)
            continue;
        found.warning(
            "gpu-resources",
            "the job asks for GPUs but for no cores or memory, and the cluster's default may be far too little; "
            "add --cpus and --memory, or give a site that knows the nodes");
    }
}

inline void in_place_has_no_commit(const Settings& settings, Problems& found) {
    if (!settings[option::in_place] || settings[option::commit].empty()) return;
    found.error("in-place", "a commit runs in a copy, so the job cannot run in place; drop in_place or commit");
}

/// The rules for a cluster of the user's own, to which a job that was written for a cloud may be sent.
inline Problems check_for_scheduler(const Job& job, const Settings& settings, std::string_view title) {
    Problems found = check_everywhere(job, settings);
    if (settings[option::max_cost])
        found.error("max-cost", "{} has no prices, so max_cost cannot be kept; use timeout", title);
    if (job.cluster().replicas(Role::reduction_server) != 0) {
        found.warning("option-ignored", "{} has no reduction servers, and leaves them out", title);
    }
    in_place_has_no_commit(settings, found);
    options_mean_something(settings, title, found);
    return found;
}

}  // namespace trainspec::detail::rules

namespace trainspec::detail {

/// Keeps a job's `max_cost` by a time limit, which the platform enforces even when nobody follows the job.
struct CostCap {
    const Site& site;
    std::chrono::seconds default_timeout;  ///< The platform's own limit for a job that gives none.

    /// The job's timeout, shortened if its `max_cost` would run out before.
    [[nodiscard]] std::optional<std::chrono::seconds> time_limit(const Job& job, const Settings& settings) const {
        if (!settings[option::max_cost]) return settings.timeout;
        const double affordable = *settings[option::max_cost] / hourly_cost_at(job, settings, site).usd_per_hour * 3600;
        if (affordable >= static_cast<double>(settings.timeout.value_or(default_timeout).count()))
            return settings.timeout;
        return std::chrono::seconds{static_cast<long long>(affordable)};
    }

    /// The job must have no other error.
    void check(const Job& job, const Settings& settings, Problems& found) const {
        if (!settings[option::max_cost]) return;
        const Cost cost = hourly_cost_at(job, settings, site);
        if (!cost.known()) {
            found.error("max-cost",
                        "max_cost cannot be kept, since {} has no known price; give it one with .add_prices(table)",
                        cost.unpriced);
        } else if (time_limit(job, settings) == std::chrono::seconds{0}) {
            found.error("max-cost", "{} USD buys less than a second at {:.2f} USD an hour; raise it",
                        *settings[option::max_cost], cost.usd_per_hour);
        }
    }
};

}  // namespace trainspec::detail
