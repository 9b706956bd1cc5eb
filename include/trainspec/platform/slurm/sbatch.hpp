#pragma once

#include <chrono>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <trainspec/detail/tool.hpp>
#include <trainspec/platform/slurm/rules.hpp>

// How sbatch is called, and with which variables.

namespace trainspec::detail::slurm {

/// The variables by which sbatch would overrule a line of the script. Sites set them as defaults.
inline std::set<std::string> overriding_variables(std::string_view script) {
    // Most are named after their option. These are not, or ask for the same thing in another way.
    constexpr std::pair<std::string_view, std::string_view> others[] = {
        {"time", "TIMELIMIT"},
        {"mem", "MEM_PER_NODE MEM_PER_CPU MEM_PER_GPU"},
        {"mem-per-cpu", "MEM_PER_NODE MEM_PER_GPU"},
        {"mem-per-gpu", "MEM_PER_NODE MEM_PER_CPU"},
        {"gres", "GPUS GPUS_PER_NODE GPUS_PER_SOCKET GPUS_PER_TASK"},
        {"cpus-per-task", "CPUS_PER_GPU"},
        {"no-requeue", "REQUEUE"},
        {"array", "ARRAY_INX"},
    };
    constexpr std::string_view lead = "#SBATCH --";
    std::set<std::string> names;
    for (const std::string_view line : split(script, '\n')) {
        if (!line.starts_with(lead)) continue;
        const std::string_view option = line.substr(lead.size(), line.find('=') - lead.size());
        std::string name = "SBATCH_";
        for (const char c : option) name += c == '-' ? '_' : is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
        names.insert(name);
        for (const auto& [stated, variables] : others) {
            for (const std::string_view variable : split(variables, ' ')) {
                if (stated == option) names.insert(fmt::format("SBATCH_{}", variable));
            }
        }
    }
    return names;
}

inline Tool sbatch_for(const fs::path& folder, std::string_view script, std::chrono::milliseconds grace) {
    std::string log;
    for (const char c : folder.native()) log.append(c == '%' ? 2 : 1, c);
    Tool sbatch{{"sbatch", "--parsable", "--output=" + log + "/logs/slurm", folder / "job.sh", folder,
                 fmt::format("{:.3f}", std::chrono::duration<double>{grace}.count())}};
    std::set<std::string> unwanted = overriding_variables(script);
    unwanted.insert({"SBATCH_EXPORT", "TRAINSPEC_MOUNTS"});
    std::erase_if(sbatch.environment, [&unwanted](const auto& variable) {
        const std::string& name = variable.first;
        // Those of Slurm itself come from a job that the launcher runs in.
        return unwanted.contains(name) || (name.starts_with("SLURM_") && !name.starts_with("SLURM_CONF") &&
                                           name != "SLURM_JWT" && name != "SLURM_CLUSTERS" && name != "SLURM_MPI_TYPE");
    });
    return sbatch;
}

/// The script asks for more time than the job's timeout, so that the warning does not cut that short. Where a partition
/// or a QOS forbids this, the job gets its plain timeout, which includes the warning.
inline void fit_time_limit(Tool& sbatch, const Settings& settings, const Monitor& monitor) {
    if (!extends_time_limit(settings)) return;
    const auto is_accepted = [](Tool trial) {
        trial.argv.insert(trial.argv.begin() + 1, "--test-only");
        return run_tool(trial).ok();
    };
    if (is_accepted(sbatch)) return;
    Tool plain = sbatch;
    const auto minutes = std::chrono::ceil<std::chrono::minutes>(*settings.timeout);
    plain.argv.insert(plain.argv.begin() + 1, fmt::format("--time={}", minutes.count()));
    if (!is_accepted(plain)) return;
    sbatch = std::move(plain);
    monitor.tell(fmt::format("Slurm allows no more than the timeout, so the replicas get SIGTERM {} before it, to save",
                             format_duration(std::chrono::seconds{warning_seconds(settings)})));
}

}  // namespace trainspec::detail::slurm
