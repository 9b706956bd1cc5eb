#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/cloud_comparison.hpp>
#include <trainspec/cli/job_input.hpp>
#include <trainspec/cli/model_text.hpp>
#include <trainspec/cli/offers.hpp>

namespace trainspec::detail::cli {

/// The cheapest valid machine with the same accelerators or, without any, with as many cores and as much memory.
inline std::optional<Offer> cheaper_than(const Offer& own, const Cluster& cluster, const Site& site) {
    for (const Offer& listed : offers_at(site)) {
        const Hardware& has = listed.hardware;
        if (has.accelerator != own.hardware.accelerator || has.accelerator_count != own.hardware.accelerator_count)
            continue;
        if (has.accelerator_count == 0 &&
            (has.cpu_cores < own.hardware.cpu_cores || has.memory_gb < own.hardware.memory_gb ||
             has.architecture != own.hardware.architecture))
            continue;
        const MachineConfig config =
            own.config.has_disk_ ? listed.config.boot_disk(own.config.disk_gb_, own.config.disk_type_) : listed.config;
        const Offer offer = Offer::of(config, site);
        if (!offer.cost.known() || !own.cost.known() || offer.cost.usd_per_hour >= own.cost.usd_per_hour) break;
        if (rules::count_errors(replace_machine(cluster, own.config, config), site) == 0) return offer;
    }
    return std::nullopt;
}

inline void print_cost(const Job& job, const Backend& backend, const Console& console) {
    const Settings settings = settings_of(job);
    const Site site = site_for(job, settings, backend.site);
    const Cluster& cluster = job.cluster().cluster();
    const Cost total = hourly_cost_at(job, settings, backend.site);
    constexpr const char* row = "{:9}  {:>8}  {:22}  {:16}  {:>8}\n";
    std::string table = fmt::format(row, "ROLE", "REPLICAS", "MACHINE", "ACCELERATORS", "USD/HOUR");
    std::string advice;
    Json pools = Json::array();
    for (const Role role : roles) {
        const int replicas = cluster.replicas(role);
        if (replicas == 0) continue;
        const Offer own = Offer::of(cluster.machine(role), site);
        Offer all = own;
        all.cost.usd_per_hour *= replicas;
        all.cost.least_usd_per_hour *= replicas;
        table += fmt::format(row, to_string(role), replicas, own.name(), own.accelerators(), price_text(all.cost));
        const std::optional<Offer> cheaper = cheaper_than(own, cluster, site);
        pools.emplace_back(all.json())
            .update(
                {{"role", to_string(role)}, {"replicas", replicas}, {"cheaper", cheaper ? cheaper->json() : Json{}}});
        if (!cheaper) continue;
        advice += fmt::format("cheaper for the {}: {}{}{} has {} cores and {} GB, and saves {:.2f} USD an hour\n",
                              to_string(role), cheaper->name(), cheaper->accelerators().empty() ? "" : " with ",
                              cheaper->accelerators(), cheaper->hardware.cpu_cores, cheaper->hardware.memory_gb,
                              (own.cost.usd_per_hour - cheaper->cost.usd_per_hour) * replicas);
    }
    Json json = {{"pools", pools},
                 {"on_demand_usd_per_hour", total.known() ? Json(total.usd_per_hour) : Json{}},
                 {"least_usd_per_hour", total.known() ? Json(total.least_usd_per_hour) : Json{}},
                 {"inferred", total.inferred}};
    if (cluster.has_model_) {
        const ShapeTable shapes{cluster.model_, site};
        json["shapes"] = shapes.json();
        advice += shapes.text();
    }
    console.out.write(console.json ? to_text(json) : table + describe(total, backend.site) + '\n' + advice);
}

/// True if the job has a model, and all that is wrong with it is that it has no machine, or too small a one.
inline bool seeks_a_shape(const FileReport& file) {
    const std::vector<Diagnostic> found = file.diagnostics();
    if (file.jobs.size() != 1) return false;
    const JobReport& only = file.jobs[0];
    return !only.job && only.unchecked && only.unchecked->cluster().cluster().has_model_ &&
           std::all_of(found.begin(), found.end(), [](const Diagnostic& one) {
               return one.severity == Severity::warning || one.rule == "machine-missing" || one.rule == "model-memory";
           });
}

/// Returns false if the job has machines, which then are too small.
inline bool print_shapes(const Job& job, const Backend& backend, const Console& console) {
    const Cluster& cluster = job.cluster().cluster();
    const ShapeTable shapes{cluster.model_, site_for(job, settings_of(job), backend.site)};
    console.out.write(console.json ? to_text({{"shapes", shapes.json()}}) : shapes.text());
    return asks_for_nothing(cluster.machine(Role::chief));
}

inline Action define_cost(CLI::App& flags, const Invocation& invocation) {
    const auto input = std::make_shared<JobInput>();
    const auto platform = std::make_shared<std::string>();
    add_platform_or_all(flags, *platform, "The platform whose prices apply; all compares the clouds");
    input->takes_bare_shapes = true;
    input->add_to(flags, invocation);
    return [input, platform](const Invocation& given) {
        if (*platform == all_clouds) return compare_clouds(*input, given);
        const FileReport file = input->check(given, [&](FilePlatform named) -> const Backend& {
            const Backend& own = backend_of(input->flags.platform(
                given, *platform, named.format.name.empty() ? default_platform : named.format, named));
            if (own.site.offering_->prices.size != 0) return own;
            if (!platform->empty()) throw UsageError{*platform + " has no prices; choose a cloud with --on"};
            return backend_of(default_platform.name);
        });
        if (seeks_a_shape(file) && print_shapes(*file.jobs[0].unchecked, *file.jobs[0].backend, given.console))
            return exit_success;
        if (const int status = report(file, given.console); status != exit_success) return status;
        for (const JobReport& result : file.jobs) print_cost(*result.job, *result.backend, given.console);
        return exit_success;
    };
}

inline constexpr Verb cost_verb{"cost", "Price a job by role, and name cheaper machines", true, define_cost};

}  // namespace trainspec::detail::cli
