#pragma once

#include <trainspec/spec/findings.hpp>
#include <trainspec/spec/plan.hpp>
#include <trainspec/spec/site.hpp>

namespace trainspec {

namespace detail::nimbus {

inline constexpr MachineType machines[] = {
    {"puff.small", 2, 8},
    {"puff.large", 8, 32},
    {"storm.l4", 16, 64, Accelerator::l4, 2},
    {"storm.v100", 16, 64, Accelerator::v100, 1},
};

inline constexpr Price prices[] = {
    {"puff.small", 0.25}, {"puff.large", 1}, {"storm.l4", 3}, {"storm.v100", 4}, {"pd-ssd", 0}};

inline constexpr catalog::AcceleratorNames accelerator_names[] = {{Accelerator::l4, "ADA_4", "ada-4"}};

inline constexpr catalog::Retirement retirements[] = {{Accelerator::v100, "2026-01-01", Accelerator::l4}};

constexpr void cluster_has_no_evaluator(const Plan& plan, Findings& found) {
    if (plan.count(Role::evaluator) == 0) return;
    found.error("nimbus-evaluator", Role::evaluator)
        << "Nimbus takes 0 evaluators, not " << plan.count(Role::evaluator);
    found.suggest(plan.cluster.with(Role::evaluator, 0, {})) << "drop the evaluator";
}

inline constexpr Offering offering{
    .name = "nimbus",
    .title = "Nimbus",
    .header = "trainspec/nimbus.hpp",
    .machines = indexed<machines>,
    .prices = indexed<prices>,
    .price_date = "2026-07-04",
    .price_region = "sky-1",
    .accelerator_names = accelerator_names,
    .node_labels = {.gpu = "nimbus.example/gpu"},
    .retirements = retirements,
    .boot_disks = {set_of(DiskType::pd_ssd), 10, 500, 50},
    .small_machine = "puff.small",
    .find_errors = cluster_has_no_evaluator,
};

}  // namespace detail::nimbus

namespace sites {

inline constexpr Site nimbus{&detail::nimbus::offering};

}  // namespace sites

}  // namespace trainspec
