#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/verb.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/engine/backend.hpp>
#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/offers.hpp>
#include <trainspec/spec/plan.hpp>

namespace trainspec::detail::cli {

/// A machine as a job can ask for it, and what one costs with the default boot disk.
struct Offer {
    MachineConfig config;
    Hardware hardware;
    Cost cost;

    static Offer of(const MachineConfig& config, const Site& site) {
        const Checked alone = CheckedAccess::make(Cluster{}.chief(config), site);
        return {config, alone.hardware(Role::chief), alone.hourly_cost()};
    }

    [[nodiscard]] std::string name() const {
        return std::string{hardware.slice.empty() ? hardware.machine_type : hardware.slice};
    }

    [[nodiscard]] std::string accelerators() const {
        if (hardware.accelerator_count == 0) return "";
        return fmt::format("{}:{}", to_string(hardware.accelerator),
                           hardware.chips != 0 ? hardware.chips : hardware.accelerator_count);
    }

    [[nodiscard]] Json json() const {
        return {{"machine", hardware.machine_type},
                {"tpu", hardware.slice.empty() ? Json{} : Json(hardware.slice)},
                {"cpu_cores", hardware.cpu_cores},
                {"memory_gb", hardware.memory_gb},
                {"accelerator", to_string(hardware.accelerator)},
                {"accelerator_count", hardware.accelerator_count},
                {"accelerator_memory_gb",
                 hardware.accelerator_memory_gb != 0 ? Json(hardware.accelerator_memory_gb) : Json{}},
                {"on_demand_usd_per_hour", cost.known() ? Json(cost.usd_per_hour) : Json{}},
                {"least_usd_per_hour", cost.known() ? Json(cost.least_usd_per_hour) : Json{}},
                {"inferred", cost.inferred}};
    }
};

/// `~` marks an inferred price.
inline std::string price_text(const Cost& cost) {
    return cost.known() ? (cost.inferred ? "~" : "") + price_range(cost, "-") : "unknown";
}

/// Every valid one at the site, the cheapest first.
inline std::vector<Offer> offers_at(const Site& site) {
    std::vector<Offer> all;
    for (const PricedMachine& machine : machines_at(site)) all.push_back(Offer::of(machine.config, site));
    return all;
}

/// What `--on` takes to compare the clouds.
inline constexpr std::string_view all_clouds = "all";

inline void add_platform_or_all(CLI::App& app, std::string& target, const char* help) {
    std::vector<std::string> names = platform_names();
    names.emplace_back(all_clouds);
    app.add_option("--on", target, help)->check(CLI::IsMember(names))->type_name("NAME");
}

/// The platforms that have prices.
inline std::vector<const Backend*> clouds() {
    std::vector<const Backend*> all = included_backends();
    std::erase_if(all, [](const Backend* backend) { return !has_prices(*backend); });
    return all;
}

inline std::string source_of_prices(const Offering& offering) {
    return fmt::format("on-demand prices for {} of {}{}; ~ is inferred", offering.price_region.view(),
                       offering.price_date, offering.boot_disks.types.bits != 0 ? ", with the boot disk" : "");
}

// What `check` and `cost` say about a job's model.

/// One of the memories that hold a job's model.
struct MemoryLine {
    std::string place;  ///< An accelerator's name, `host` or `parameter server`.
    ModelBytes needed;
    double offered_gb = 0;

    [[nodiscard]] Json json() const {
        return {{"place", place},
                {"bytes", needed.total()},
                {"weights", needed.weights},
                {"gradients", needed.gradients},
                {"optimizer", needed.optimizer},
                {"capacity_bytes", offered_gb != 0 ? Json(offered_gb * gibibyte) : Json{}}};
    }

    [[nodiscard]] std::string text() const {
        const double share = offered_gb != 0 ? 100 * needed.total() / offered_gb / gibibyte : 0;
        return fmt::format(
            "  each {} holds at least {:.1f} GB{}: weights {:.1f}, gradients {:.1f}, optimiser {:.1f}; activations "
            "come on top\n",
            place, needed.total() / 1e9, offered_gb != 0 ? fmt::format(" ({:.0f}% of {} GiB)", share, offered_gb) : "",
            needed.weights / 1e9, needed.gradients / 1e9, needed.optimizer / 1e9);
    }
};

/// Each different one; there are none without a model.
inline std::vector<MemoryLine> memory_lines(const Cluster& cluster, const Site& site) {
    std::vector<MemoryLine> lines;
    const Plan plan = make_plan(cluster, site);
    if (!rules::has_checkable_model(plan)) return lines;
    for_each_memory(plan, layout_of(plan), [&lines](const MemoryUse& use) {
        const MemoryLine line{std::string{place_of(use)}, use.needed, use.offered_gb};
        if (std::none_of(lines.begin(), lines.end(),
                         [&line](const MemoryLine& seen) { return seen.json() == line.json(); }))
            lines.push_back(line);
    });
    return lines;
}

/// The cheapest shapes for a model, as `cost` prints them.
class ShapeTable {
public:
    ShapeTable(const Model& model, const Site& site) : shapes_{cheapest_shapes(model, site)} {
        constexpr std::ptrdiff_t most = 5;
        if (std::ssize(shapes_) > most) shapes_.erase(shapes_.begin() + most, shapes_.end());
    }

    [[nodiscard]] Json json() const {
        Json all = Json::array();
        for (const Checked& shape : shapes_) {
            all.emplace_back(offer_of(shape).json())
                .update({{"nodes", 1 + shape.replicas(Role::worker)},
                         {"sharding", to_string(shape.cluster().model_.sharding)},
                         {"device_memory_bytes", shape.device_memory()}});
        }
        return all;
    }

    [[nodiscard]] std::string text() const {
        if (shapes_.empty()) return "no shape of this site holds the model\n";
        constexpr const char* row = "{:>5}  {:22}  {:16}  {:10}  {:>9}  {:>8}\n";
        std::string table = "the cheapest shapes that hold the model with a fifth to spare, whatever their speed:\n" +
                            fmt::format(row, "NODES", "MACHINE", "ACCELERATORS", "SHARDING", "GB/DEVICE", "USD/HOUR");
        for (const Checked& shape : shapes_) {
            const Offer offer = offer_of(shape);
            table += fmt::format(row, 1 + shape.replicas(Role::worker), offer.name(), offer.accelerators(),
                                 to_string(shape.cluster().model_.sharding),
                                 fmt::format("{:.1f}", shape.device_memory() / 1e9), price_text(offer.cost));
        }
        return table;
    }

private:
    /// With the price of all its nodes.
    static Offer offer_of(const Checked& shape) {
        return {shape.cluster().machine(Role::chief), shape.hardware(Role::chief), shape.hourly_cost()};
    }

    std::vector<Checked> shapes_;
};

}  // namespace trainspec::detail::cli
