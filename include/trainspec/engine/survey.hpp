#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/format/site_json.hpp>

namespace trainspec::detail {

/// The GPU that a cluster's own name means, such as `tesla_v100` or `NVIDIA-A100-SXM4-80GB`; else `gpu`.
inline Accelerator recognise_gpu(std::string_view name) {
    std::string words = "_";
    for (const char c : name) words += is_letter(c) || is_digit(c) ? to_lower(c) : '_';
    words += '_';
    const auto has = [&words](std::string_view word) {
        return words.find(fmt::format("_{}_", word)) != std::string::npos;
    };
    if (has("mig") || has("1g") || has("2g") || has("3g") || has("4g")) return Accelerator::gpu;  // A slice of one.
    if (has("a100") && (has("80gb") || has("80g") || has("80"))) return Accelerator::a100_80gb;
    if (has("h100") && has("mega")) return Accelerator::h100_mega;
    // Slurm's names often leave out a part of the product's.
    constexpr std::pair<std::string_view, Accelerator> other_names[] = {
        {"3090", Accelerator::rtx_3090},         {"rtx3090", Accelerator::rtx_3090},
        {"4090", Accelerator::rtx_4090},         {"rtx4090", Accelerator::rtx_4090},
        {"5090", Accelerator::rtx_5090},         {"rtx5090", Accelerator::rtx_5090},
        {"a6000", Accelerator::rtx_a6000},       {"rtxa6000", Accelerator::rtx_a6000},
        {"6000_ada", Accelerator::rtx_6000_ada}, {"rtx6000ada", Accelerator::rtx_6000_ada},
        {"mi250x", Accelerator::mi250}};
    for (const auto& [word, kind] : other_names) {
        if (has(word)) return kind;
    }
    for (const catalog::AcceleratorFacts& facts : catalog::accelerators) {
        if (facts.kind == catalog::Kind::gpu && has(facts.name.view())) return facts.accelerator;
    }
    return Accelerator::gpu;
}

/// Counts a cluster's nodes by their kind.
class Survey {
public:
    /// `row` is a machine as a site file has it. Its name need not be unique, and may be empty.
    void add_node(Json row) {
        const auto same = std::find(kinds_.begin(), kinds_.end(), row);
        if (same != kinds_.end()) {
            ++counts_[static_cast<std::size_t>(same - kinds_.begin())];
        } else {
            kinds_.push_back(std::move(row));
            counts_.push_back(1);
        }
    }

    /// Throws if there is no node. Kinds that share a name get their size added to it.
    [[nodiscard]] Site site() const {
        if (kinds_.empty()) throw std::runtime_error{"the cluster has no node that takes jobs"};
        Json rows = Json::array();
        for (std::size_t i = 0; i != kinds_.size(); ++i) {
            Json row = kinds_[i];
            const auto named_alike = [&row](const Json& other) { return other.at("name") == row.at("name"); };
            std::string name = row.at("name").get<std::string>().substr(0, 32);
            if (name.empty() || std::count_if(kinds_.begin(), kinds_.end(), named_alike) > 1) {
                name += (name.empty() ? "" : "-") + size_of(row);
            } else {
                name = row.at("name").get<std::string>().substr(0, 58);
            }
            row["name"] = name;
            for (int twin = 2; std::any_of(rows.begin(), rows.end(), named_alike); ++twin)
                row["name"] = fmt::format("{}-{}", name, twin);
            row["count"] = counts_[i];
            rows.push_back(std::move(row));
        }
        const Json site = {{"base", "shared_nodes"}, {"machines", rows}};
        return read_site(JsonReader{site});
    }

private:
    static std::string size_of(const Json& row) {
        const std::string size =
            fmt::format("{}c-{:.0f}g", row.at("cpu_cores").get<int>(), row.at("memory_gb").get<double>());
        const int gpus = row.value("accelerator_count", 0);
        return gpus == 0 ? size : fmt::format("{}-{}x{}", size, gpus, row.at("accelerator").get<std::string>());
    }

    std::vector<Json> kinds_;
    std::vector<int> counts_;
};

}  // namespace trainspec::detail
