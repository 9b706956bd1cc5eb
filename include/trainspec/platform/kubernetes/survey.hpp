#pragma once

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include <trainspec/platform/kubernetes/hardware.hpp>
#include <trainspec/platform/kubernetes/kubectl.hpp>
#include <trainspec/platform/survey.hpp>

namespace trainspec::detail::kubernetes {

/// Reads `7910m`, `32Gi` or `1e9`; 0 if it is negative or none of Kubernetes' forms.
inline double parse_quantity(std::string_view text) {
    constexpr std::pair<std::string_view, double> units[] = {{"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30},
                                                             {"Ti", 0x1p40}, {"m", 1e-3},    {"k", 1e3},
                                                             {"M", 1e6},     {"G", 1e9},     {"T", 1e12}};
    const auto amount = [](std::string_view digits) { return std::max(read_real(digits).value_or(0), 0.0); };
    for (const auto& [suffix, factor] : units) {
        if (text.ends_with(suffix)) return amount(text.substr(0, text.size() - suffix.size())) * factor;
    }
    return amount(text);
}

inline int parse_count(std::string_view quantity, int most) {
    return static_cast<int>(std::min<double>(parse_quantity(quantity), most));
}

inline bool takes_jobs(const Json& node) {
    const Json taints = node.value("/spec/taints"_json_pointer, Json::array());
    return !node.value("/spec/unschedulable"_json_pointer, false) &&
           std::none_of(taints.begin(), taints.end(), [](const Json& taint) {
               return text_at(taint, "/key").starts_with("node-role.kubernetes.io/");
           });
}

inline int allocatable(const Json& node, Accelerator like) {
    const Json resources = node.value("/status/allocatable"_json_pointer, Json::object());
    return parse_count(resources.value(resource_of(like), ""), most_gpus);
}

/// The labels are those of NVIDIA's feature discovery, of AMD's node labeller and of the clouds' own services.
inline void add_gpus(const Json& node, const Json& labels, Json& row) {
    const int of_amd = allocatable(node, Accelerator::mi300x);
    const int gpus = of_amd != 0 ? of_amd : allocatable(node, Accelerator::gpu);
    if (gpus == 0) return;
    std::string key = of_amd != 0 ? "amd.com/gpu.product-name" : "nvidia.com/gpu.product";
    for (const Offering* offering : listed_sites) {
        if (labels.contains(offering->node_labels.gpu)) key = offering->node_labels.gpu;
    }
    const std::string product = labels.value(key, "");
    const Accelerator kind = recognise_gpu(product);
    if (of_amd != 0 && !catalog::uses_rocm(kind)) return;  // A job would ask for a GPU without a name as NVIDIA's.
    row.update({{"accelerator", to_string(kind)},
                {"accelerator_count", gpus},
                {"gpu_type", product.empty() ? "" : key + '=' + product}});
    if (const double mebibytes = parse_quantity(labels.value("nvidia.com/gpu.memory", "")); mebibytes > 0) {
        row["gpu_memory_gb"] = std::ceil(mebibytes / 1024);
    }
}

inline Json machine_row(const Json& node) {
    const Json labels = node.value("/metadata/labels"_json_pointer, Json::object());
    const std::string instance = labels.value(instance_label, "");
    // To the tenth of a GB, since like machines report a few kilobytes more or less.
    Json row = {
        {"name", instance},
        {"label", instance.empty() ? "" : instance_label + ('=' + instance)},
        {"cpu_cores", parse_count(text_at(node, "/status/allocatable/cpu"), INT_MAX)},
        {"memory_gb", std::floor(parse_quantity(text_at(node, "/status/allocatable/memory")) / 0x1p30 * 10) / 10},
        {"architecture", labels.value("kubernetes.io/arch", "") == "arm64" ? "arm64" : "x86_64"}};
    add_gpus(node, labels, row);
    return row;
}

inline Site survey(const std::string& context) {
    Survey found;
    for (const Json& node : Kubectl{context}.get({"nodes"})) {
        if (takes_jobs(node)) found.add_node(machine_row(node));
    }
    return found.site();
}

}  // namespace trainspec::detail::kubernetes
