#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/tool.hpp>
#include <trainspec/platform/survey.hpp>

namespace trainspec::detail::slurm {

/// One line of `scontrol --oneliner show`.
class Fields {
public:
    explicit Fields(std::string_view line) {
        // The first of a name wins, since free text such as a reason comes last.
        for (const std::string_view word : split(line, ' ')) {
            const std::size_t equals = word.find('=');
            if (equals != std::string_view::npos) values_.emplace(word.substr(0, equals), word.substr(equals + 1));
        }
    }

    [[nodiscard]] std::string text(const std::string& key) const {
        return values_.contains(key) ? values_.at(key) : "";
    }

    /// `otherwise` also stands for UNLIMITED.
    [[nodiscard]] int number(const std::string& key, int otherwise) const {
        return std::max(parse_number<int>(text(key)).value_or(otherwise), 0);
    }

private:
    std::map<std::string, std::string> values_;
};

inline std::vector<Fields> show(const char* what) {
    const std::string text = run_tool({{"scontrol", "--oneliner", "show", what}}).output_or("cannot read the cluster");
    std::vector<Fields> rows;
    for (const std::string_view line : split(text, '\n')) rows.emplace_back(line);
    return rows;
}

/// Reads `gpu:a100:4(S:0-1),mps:400`. Of several kinds of GPU, it takes the most numerous.
inline void add_gpus(std::string_view resources, Json& row) {
    for (const std::string_view resource : split(resources, ',')) {
        const std::vector<std::string_view> parts = split(resource.substr(0, resource.find('(')), ':');
        const int count = std::min(parse_number<int>(parts.back()).value_or(1), most_gpus);
        if (parts[0] != "gpu" || count <= row.value("accelerator_count", 0)) continue;
        const std::string_view type = parts.size() > 1 && !parse_number<int>(parts[1]) ? parts[1]
                                      : parts.size() > 2                               ? parts[1]
                                                                                       : "";
        row.update({{"accelerator", to_string(recognise_gpu(type))}, {"accelerator_count", count}, {"gpu_type", type}});
    }
}

inline Json machine_row(const Fields& node, const Fields& partition) {
    const int cores = node.number("CPUEfctv", node.number("CPUTot", 1));
    const int megabytes = node.number("RealMemory", 1) - node.number("MemSpecLimit", 0);
    Json row = {{"name", partition.text("PartitionName")},
                {"partition", partition.text("PartitionName")},
                {"most_in_job", partition.number("MaxNodes", 0)},
                {"cpu_cores", std::min(cores, partition.number("MaxCPUsPerNode", cores))},
                {"memory_gb", std::min(megabytes, partition.number("MaxMemPerNode", megabytes)) / 1024.0},
                {"architecture", node.text("Arch") == "aarch64" ? "arm64" : "x86_64"}};
    add_gpus(node.text("Gres"), row);
    return row;
}

/// The default partition comes first, so that it is chosen where it will do. Nodes that are down count, as they do
/// for sbatch.
inline Site survey() {
    std::vector<Fields> partitions = show("partitions");
    std::stable_partition(partitions.begin(), partitions.end(),
                          [](const Fields& one) { return one.text("Default") == "YES"; });
    const std::vector<Fields> nodes = show("nodes");
    Survey found;
    for (const Fields& partition : partitions) {
        if (partition.text("State") != "UP") continue;
        for (const Fields& node : nodes) {
            const std::string own = ',' + node.text("Partitions") + ',';
            if (own.find(',' + partition.text("PartitionName") + ',') != std::string::npos)
                found.add_node(machine_row(node, partition));
        }
    }
    return found.site();
}

}  // namespace trainspec::detail::slurm
