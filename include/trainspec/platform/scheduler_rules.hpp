#pragma once

#include <string_view>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/fair_share.hpp>
#include <trainspec/spec/job_rules.hpp>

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
