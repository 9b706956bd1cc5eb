#pragma once

#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/refuse.hpp>

namespace trainspec::detail::rules {

/// A team's limits are for all that runs at once.
constexpr void trials_fit_the_site(const Cluster& cluster, const Site& site, int parallel) {
    const Plan plan = make_plan(cluster, site);
    long long used[catalog::accelerator_kinds]{};
    for (const PlannedPool& pool : plan) {
        const auto kind = static_cast<int>(pool.at.accelerator);
        used[kind] += static_cast<long long>(parallel) * pool.replicas * pool.at.count;
        if (site.quotas_.has(kind) && used[kind] > site.limits_[kind]) {
            refuse(
                "[search-quota] that many trials at once need more accelerators than the quota of the site; run fewer "
                "in parallel");
        }
    }
    if (site.has_budget_ && estimate(plan).usd_per_hour * parallel > site.budget_) {
        refuse(
            "[search-budget] that many trials at once cost more than the hourly budget of the site; run fewer in "
            "parallel");
    }
}

}  // namespace trainspec::detail::rules
