#pragma once

#include <string_view>

#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/message.hpp>

namespace trainspec {

/// How a range is covered.
enum class Scale : unsigned char {
    linear,
    log,          ///< More finely towards the least value.
    reverse_log,  ///< More finely towards the greatest.
};

/// How trials are chosen.
enum class Algorithm : unsigned char {
    automatic,  ///< The platform's own tuner. Where it has none, a grid, or random if there is a range of reals.
    grid,
    random,
};

namespace detail::tune {

inline constexpr std::string_view scale_names[] = {"linear", "log", "reverse_log"};
inline constexpr std::string_view algorithm_names[] = {"automatic", "grid", "random"};
inline constexpr std::string_view kind_names[] = {"real", "integer", "discrete", "categorical", "boolean"};
enum class Kind : unsigned char { real, integer, discrete, categorical, boolean };

/// Each is a job, with a record.
inline constexpr int most_trials = 10'000;

}  // namespace detail::tune
}  // namespace trainspec

// What a search demands of its parameters, whether a compiler, a flag or a file gives them.

namespace trainspec::detail::rules {

constexpr void search_name(std::string_view name, bool is_taken) {
    if (name.empty() || name.find_first_of(" \t\n") != std::string_view::npos) {
        refuse("[search-name] an id is one word without white space; put _ for it", name);
    }
    if (is_taken) refuse("[search-name] it is given twice; keep one", name);
}

constexpr void search_range(std::string_view name, double least, double most) {
    if (const bool is_sane = least <= most; !is_sane)
        refuse("[search-range] the range is empty; put the smaller number first", name);
}

constexpr void search_scale(std::string_view name, double least) {
    if (least <= 0)
        refuse("[search-scale] a log scale needs values above 0; raise the least, or use a linear scale", name);
}

constexpr void search_order(std::string_view name, double previous, double next) {
    if (const bool ascends = next - previous >= 1e-10; !ascends)
        refuse("[search-values] discrete values ascend; sort them, each once", name);
}

constexpr void search_value(std::string_view name, bool is_taken) {
    if (is_taken) refuse("[search-values] a value is given twice; keep one", name);
}

constexpr void search_grid(std::string_view name, bool is_real) {
    if (is_real) refuse("[search-values] a grid cannot cover a range of reals; list discrete values", name);
}

constexpr void search_trials(long long count) {
    if (count < 1) refuse("[search-trials] a number of trials is 1 or more; raise it");
}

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
