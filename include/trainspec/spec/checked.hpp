#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include <trainspec/errors.hpp>
#include <trainspec/spec/findings.hpp>
#include <trainspec/spec/machine_choice.hpp>
#include <trainspec/spec/message.hpp>
#include <trainspec/spec/placement.hpp>
#include <trainspec/spec/plan.hpp>
#include <trainspec/spec/shape_rules.hpp>

namespace trainspec {

/// What the site gives each replica of a role. Its text has static storage.
struct Hardware {
    std::string_view machine_type;  ///< Empty if the role has no replicas, or the site does not know the machine.
    int cpu_cores = 0;
    double memory_gb = 0;
    Architecture architecture = Architecture::x86_64;
    Accelerator accelerator = Accelerator::none;
    int accelerator_count = 0;  ///< GPUs, built-in ones included, or the number in a slice's name.
    std::string_view slice;     ///< This and the rest are for TPUs.
    std::string_view topology;
    int chips = 0;
    int hosts = 0;
    double accelerator_memory_gb = 0;  ///< The GiB of each GPU or TPU device; 0 if the site does not know.
};

namespace detail {
struct CheckedAccess;
}

/// A cluster that has passed a site's rules, with that site. Only `checked`, `cheapest` and `validate` make one.
class Checked {
public:
    constexpr operator Cluster() const { return cluster_; }

    /// The cluster as it was asked for.
    [[nodiscard]] constexpr const Cluster& cluster() const { return cluster_; }

    /// The site whose rules it passed. A job that is changed later must pass them again.
    [[nodiscard]] constexpr const Site& site() const { return site_; }

    /// How many replicas the role has.
    [[nodiscard]] constexpr int replicas(Role role) const { return cluster_.replicas(role); }

    /// The machine that the site chose for the role.
    [[nodiscard]] constexpr Hardware hardware(Role role) const {
        if (replicas(role) == 0) return {};
        const detail::Placement at = detail::place_in(cluster_, cluster_.machine(role), site_);
        return {at.type->name.view(),
                at.type->cpu_cores,
                at.type->memory_gb,
                detail::architecture_of(at),
                at.accelerator,
                at.count,
                at.slice->name.view(),
                at.slice->topology,
                at.slice->chips,
                at.slice->hosts,
                detail::accelerator_memory_gb(site_, *at.type, at.accelerator)};
    }

    /// The strategy, with `automatic` resolved.
    [[nodiscard]] constexpr Strategy strategy() const {
        return cluster_.strategy_ == Strategy::automatic ? plan().strategy : cluster_.strategy_;
    }

    /// The devices that train: the accelerators of the chief and the workers or, if they have none, their number.
    [[nodiscard]] constexpr long long devices() const { return plan().devices; }

    /// Where `Strategy::one_device` puts the model, as TensorFlow spells it: `/gpu:0`, or `/cpu:0` without a GPU.
    [[nodiscard]] constexpr std::string_view default_device() const {
        return detail::catalog::is_gpu(hardware(Role::chief).accelerator) ? "/gpu:0" : "/cpu:0";
    }

    /// The bytes that weights, gradients and optimiser state need on each device; 0 without a model.
    /// Activations are not counted; `forecast` has the peak with them.
    [[nodiscard]] constexpr double device_memory() const { return device_bytes().total(); }

    /// The same, part by part.
    [[nodiscard]] constexpr ModelBytes device_bytes() const { return detail::layout_of(plan()).on_device(); }

    /// The on-demand estimate for all roles and their boot disks.
    [[nodiscard]] constexpr Cost hourly_cost() const { return detail::estimate(plan()); }

private:
    friend struct detail::CheckedAccess;

    constexpr Checked(const Cluster& cluster, const Site& site) : cluster_{cluster}, site_{site} {}

    [[nodiscard]] constexpr detail::Plan plan() const { return detail::make_plan(cluster_, site_); }

    Cluster cluster_;
    Site site_;
};

namespace detail {

struct CheckedAccess {
    static constexpr Checked make(const Cluster& cluster, const Site& site) { return {cluster, site}; }
};

/// Empty if there is none. Seeking fixes for the other errors too could pass the compilers' limits on constant
/// evaluation.
constexpr Message first_error(const Cluster& cluster, const Site& site) {
    if (rules::count_errors(cluster, site) == 0) return {};
    Problem problem;
    Findings found{&problem, 1, site, rules::count_errors};
    rules::find_refusals(make_plan(cluster, site), found);
    if (found.errors() == 1) rules::complete_advice(problem, site);
    Message message;
    Writer{message} << problem;
    return message;
}

/// A site as a template argument. GCC 12 takes no address of a function there, so a named site with rules of its own is
/// passed by its address.
struct SiteArgument {
    constexpr SiteArgument(const Site& site) : is_named{site.cluster_rules_.size + site.job_rules_.size != 0} {
        if (is_named) {
            named = &site;
        } else {
            value = site;
        }
    }

    constexpr SiteArgument(const Site&& site) : value{site} {}

    [[nodiscard]] constexpr const Site& get() const { return is_named ? *named : value; }

    Site value = {};
    const Site* named = nullptr;
    bool is_named = false;
};

/// The type of a template parameter that only a valid cluster can fill.
enum class Valid : unsigned char { yes };

/// `value` or, if there is an error, a null pointer whose type spells that error. As a default template argument the
/// pointer fails to convert to the next parameter's type, so the build stops wherever the template is named, whether or
/// not its value is used. It takes two parameters because GCC then reports the user's line, and the sentence only once.
template <Message error, class Value = Valid>
constexpr auto unless_refused(const Value& value = {}) {
    if constexpr (must_be_spelt<error>()) {
        return spell<error>();
    } else {
        return value;
    }
}

/// Throws the errors among the problems, if there are any.
template <class Problems>
void throw_errors(const Problems& problems) {
    const Problem* first = nullptr;
    std::string lines;
    for (const Problem& problem : problems) {
        if (problem.severity() != Severity::error) continue;
        if (first == nullptr) {
            first = &problem;
        } else {
            lines.append("\n[").append(problem.rule()).append("] ");
        }
        lines.append(problem.message());
    }
    if (first != nullptr) throw_invalid_spec(first->rule(), lines);
}

inline Checked validate_at(const Cluster& cluster, const Site& site) {
    if (rules::count_errors(cluster, site) != 0) throw_errors(check(cluster, site));
    return CheckedAccess::make(cluster, site);
}

}  // namespace detail

}  // namespace trainspec

namespace trainspec::detail {

/// The cluster with the site's cheapest suitable machine in each role that names none, where that lowers the price.
constexpr Cluster with_cheapest_machines(Cluster cluster, const Site& site) {
    for (int i = 0; i != cluster.pool_count_ && !site.offering_->shares_machines; ++i) {
        const MachineConfig config = cluster.pools_[i].machine;
        if (!leaves_the_machine_open(config, place(config, site), *site.offering_)) continue;
        const Placement at = MachineChoice{cluster, config, site, need_at(cluster, site)}.best();
        if (!at.placed) continue;
        const Cluster named =
            replace_machine(cluster, config, machine(at.type->name.view()).with(at.accelerator, at.count));
        if (rules::count_errors(named, site) != 0) continue;
        const Cost before = estimate(make_plan(cluster, site));
        if (rules::count_errors(cluster, site) != 0 || !before.known() ||
            estimate(make_plan(named, site)).usd_per_hour < before.usd_per_hour)
            cluster = named;
    }
    return cluster;
}

/// True if the time of the whole run can be forecast, so that its cost counts and not the price of an hour.
constexpr bool has_a_whole_run(const Cluster& shape) {
    const Model& model = shape.model_;
    return model.transformer && model.tokens != 0 && is_sane(model) && shape.replicas(Role::parameter_server) == 0;
}

/// What one site asks for a shape.
struct Quote {
    Cluster cluster;
    const Site* site = nullptr;
    bool is_valid = false;
    Cost cost = {};
    double hours = 1;           ///< Of the whole run, if that is known.
    bool finds_no_run = false;  ///< The search has found no cluster at all, not even an invalid one.

    static constexpr Quote of(const Cluster& shape, const Site& site) {
        if (!has_a_whole_run(shape)) {
            const Cluster cluster = with_cheapest_machines(shape, site);
            return {cluster, &site, rules::count_errors(cluster, site) == 0, estimate(make_plan(cluster, site))};
        }
        Cluster cluster = shape;
        shape.model_.transformer.forecaster_->make_cheapest(cluster, site);
        if (cluster.pool_count_ == 0) return {.cluster = shape, .site = &site, .finds_no_run = true};
        const Plan plan = make_plan(cluster, site);
        return {cluster, &site, rules::count_errors(cluster, site) == 0, estimate(plan), likely_seconds(plan) / 3600};
    }

    [[nodiscard]] constexpr Problem lack_of_a_run() const {
        return problem_of(Severity::error, "cheapest-none", "no site allows a shape that is forecast to hold the model",
                          cluster.has_deadline_ ? " and meet the deadline" : "",
                          "; leave more of the machine, the nodes and the batch open",
                          cluster.has_deadline_ ? ", or allow more time" : "");
    }

    /// Empty if there is none.
    [[nodiscard]] constexpr Message error() const {
        if (!finds_no_run) return first_error(cluster, *site);
        Message message;
        Writer{message} << lack_of_a_run();
        return message;
    }

    /// A site without prices comes after every site that has them.
    [[nodiscard]] constexpr bool beats(const Quote& other) const {
        if (!is_valid || !other.is_valid) return is_valid;
        return cost.known() &&
               (!other.cost.known() || cost.usd_per_hour * hours < other.cost.usd_per_hour * other.hours);
    }
};

/// Of equal quotes the first wins, so that if none is valid the error is the first site's.
constexpr const Quote& best_of(const Quote* first, const Quote* last) {
    const Quote* best = first;
    for (; first != last; ++first) best = first->beats(*best) ? first : best;
    return *best;
}

/// Each site is evaluated by itself, since compilers limit the steps of one constant expression.
template <Cluster shape, SiteArgument site>
inline constexpr Quote quote = Quote::of(shape, site.get());

template <Cluster shape, SiteArgument... sites>
inline constexpr Quote best_quote = [] {
    constexpr Quote quotes[] = {quote<shape, sites>...};
    return Quote{best_of(quotes, quotes + sizeof...(sites))};
}();

template <Cluster shape, SiteArgument... sites>
inline constexpr Message cheapest_error = best_quote<shape, sites...>.error();

/// The type of the parameter that follows an `unless_refused` site. If an error failed to convert to a class, Clang
/// would list the constructors of that class under it.
template <class Previous>
using NextSite = std::conditional_t<std::is_pointer_v<Previous>, Valid, SiteArgument>;

template <Cluster shape, SiteArgument... sites>
constexpr auto cheapest_checked() {
    // With five sites or more, the default argument of `cheapest` that would raise the error is not used.
    static_assert(sizeof *verdict<cheapest_error<shape, sites...>>() != 0);
    return CheckedAccess::make(best_quote<shape, sites...>.cluster, *best_quote<shape, sites...>.site);
}

}  // namespace trainspec::detail

namespace trainspec {

/// The cluster, checked for the site where it costs least, with that site's cheapest machines where it names none.
/// For a model with a transformer and its tokens, it is the whole run that costs least, and the nodes and the layout
/// are chosen too. If no site takes it, the build stops with the first site's error.
///
///     constexpr ts::Checked best = ts::cheapest<shape, ts::sites::vertex, our_cluster>;
///
/// No parameter can follow a pack, so the first sites are spelt out. One that is left out repeats the first.
template <Cluster cluster, detail::SiteArgument first, detail::SiteArgument second = first,
          detail::SiteArgument third = first, detail::SiteArgument fourth = first,
          auto fifth = detail::unless_refused<detail::cheapest_error<cluster, first, second, third, fourth>>(first),
          detail::NextSite<decltype(fifth)> sixth = fifth, detail::SiteArgument... others>
inline constexpr auto cheapest =
    detail::cheapest_checked<cluster, first, second, third, fourth, fifth, sixth, others...>();

/// The same at run time. Throws `InvalidSpec` with the first site's errors.
template <std::same_as<Site>... Sites>
[[nodiscard]] Checked validate_cheapest(const Cluster& cluster, const Site& first, const Sites&... others) {
    const detail::Quote quotes[] = {detail::Quote::of(cluster, first), detail::Quote::of(cluster, others)...};
    const detail::Quote& best = detail::best_of(quotes, quotes + 1 + sizeof...(others));
    if (best.finds_no_run) detail::throw_errors(std::initializer_list<Problem>{best.lack_of_a_run()});
    return detail::validate_at(best.cluster, *best.site);
}

}  // namespace trainspec
