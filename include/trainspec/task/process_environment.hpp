#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/late_text.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/task/task.hpp>

namespace trainspec::detail {

inline constexpr const char* cuda_variable = "CUDA_VISIBLE_DEVICES";
inline constexpr const char* rocm_variable = "ROCR_VISIBLE_DEVICES";

/// The variable that limits which of this machine's GPUs a process sees. Slurm may set both, on any node, and ROCm
/// then obeys CUDA's too.
inline std::string visibility_variable(const Environment& environment) {
    return environment.contains(rocm_variable) && !environment.contains(cuda_variable) ? rocm_variable : cuda_variable;
}

/// As that variable would name them; nothing if neither it nor a driver's device files tell.
inline std::optional<std::vector<std::string>> visible_gpus(const Environment& environment) {
    std::vector<std::string> gpus;
    if (const auto listed = environment.find(visibility_variable(environment)); listed != environment.end()) {
        for (const std::string_view name : split(listed->second, ',')) {
            if (name.empty() || name.starts_with('-') || name == "NoDevFiles") break;  // CUDA stops at an invalid one.
            gpus.emplace_back(name);
        }
        return gpus;
    }
    std::error_code error;
    for (std::filesystem::directory_iterator entry{"/dev", error}, end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        // CUDA numbers from 0 whichever files a container was given.
        if (name.starts_with("nvidia") && parse_number<unsigned>(name.substr(6))) {
            gpus.push_back(std::to_string(gpus.size()));
        }
    }
    return gpus.empty() ? std::nullopt : std::optional{gpus};
}

/// The GPU for the process of that number. Where there are too few, processes share.
inline std::optional<std::string> gpu_for(const Environment& environment, int process) {
    const std::optional<std::vector<std::string>> gpus = visible_gpus(environment);
    if (!gpus) return std::nullopt;
    return gpus->empty() ? "" : (*gpus)[static_cast<std::size_t>(process) % gpus->size()];
}

/// The variables that give a process its place among `nodes` nodes of `count` processes each, under torchrun's names.
inline LateVariables rank_variables(const LateText& node_rank, long long nodes, const LateText& local_rank, int count) {
    return {{"RANK", LateText::scaled_sum(node_rank, count, local_rank)},
            {"WORLD_SIZE", LateText::number(nodes * count)},
            {"LOCAL_RANK", local_rank},
            {"LOCAL_WORLD_SIZE", LateText::number(count)},
            {"GROUP_RANK", node_rank},
            {"GROUP_WORLD_SIZE", LateText::number(nodes)}};
}

/// A node's variables, with torchrun's laid over them for one of its `count` processes.
inline Environment process_environment(Environment environment, const Position& node, int local_rank, int count) {
    if (!node.is_one_for_each_node()) {
        throw InvalidEnvironment{std::string{to_string(node.launcher)} +
                                 " has already started several processes on a node; ask it for one"};
    }
    const std::string gpu = gpu_for(environment, local_rank).value_or(std::to_string(local_rank));
    environment[visibility_variable(environment)] = gpu;
    for (const LateVariable& variable :
         rank_variables(LateText::number(node.rank), node.world_size, LateText::number(local_rank), count)) {
        environment[variable.name] = variable.value.known();
    }
    environment["TRAINSPEC_LAUNCHER"] = to_string(Launcher::torchrun);
    if (const std::size_t colon = node.leader.rfind(':'); colon != std::string::npos) {
        const std::size_t bracket = node.leader.starts_with('[') ? 1 : 0;
        environment["MASTER_ADDR"] = node.leader.substr(bracket, colon - 2 * bracket);
        environment["MASTER_PORT"] = node.leader.substr(colon + 1);
    }
    return environment;
}

}  // namespace trainspec::detail
