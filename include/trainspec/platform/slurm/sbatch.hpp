#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/tool.hpp>
#include <trainspec/platform/slurm/rules.hpp>
#include <trainspec/platform/slurm/survey.hpp>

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

/// Reads `HH:MM:SS` or `D-HH:MM:SS`. It is empty for UNLIMITED.
inline std::optional<long long> minutes_of(std::string_view time) {
    const std::size_t dash = time.find('-');
    const std::vector<std::string_view> clock = split(time.substr(dash + 1), ':');
    if (clock.size() != 3) return std::nullopt;
    const auto number = [](std::string_view text) { return parse_number<long long>(text).value_or(0); };
    const long long days = dash == std::string_view::npos ? 0 : number(time.substr(0, dash));
    return (days * 24 + number(clock[0])) * 60 + number(clock[1]);
}

/// The time limits in minutes of a partition, of the user's associations and of every QOS. By default Slurm accepts a
/// job that is over one of these, and then leaves it pending for ever.
inline std::set<long long> time_limits(const std::string& partition) {
    std::set<long long> limits;
    const Fields fields{run_tool({{"scontrol", "--all", "--oneliner", "show", "partition", partition}}).output};
    if (const auto minutes = minutes_of(fields.text("MaxTime"))) limits.insert(*minutes);
    const ToolResult accounting = run_tool(
        {{"scontrol", "--oneliner", "show", "assoc_mgr", "flags=qos,assoc", "users=" + lookup("USER").value_or("")}});
    for (const std::string_view line : split(accounting.output, '\n'))
        limits.insert(Fields{line}.number("MaxWallPJ", 0));
    return limits;
}

/// The script asks for more time than the job's timeout, so that the warning does not cut that short. Where a partition
/// or a QOS forbids this, the job gets what they allow, which includes the warning.
inline void fit_time_limit(Tool& sbatch, const Settings& settings, const Monitor& monitor) {
    if (!extends_time_limit(settings)) return;
    const auto with = [&sbatch](std::vector<std::string> options) {
        Tool changed = sbatch;
        changed.argv.insert(changed.argv.begin() + 1, options.begin(), options.end());
        return changed;
    };
    const long long timeout = std::chrono::ceil<std::chrono::minutes>(*settings.timeout).count();
    const ToolResult plain = run_tool(with({"--test-only", fmt::format("--time={}", timeout)}));
    if (!plain.ok()) return;
    // Its last words are "in partition NAME".
    const std::set<long long> limits = time_limits(std::string{split(trimmed(plain.errors), ' ').back()});
    long long minutes = run_tool(with({"--test-only"})).ok() ? time_limit_minutes(settings) : timeout;
    if (const auto nearest = limits.lower_bound(timeout); nearest != limits.end())
        minutes = std::min(minutes, *nearest);
    if (minutes == time_limit_minutes(settings)) return;
    sbatch = with({fmt::format("--time={}", minutes)});
    monitor.tell(fmt::format("Slurm allows only {}, so the replicas get SIGTERM {} before that, to save",
                             format_duration(std::chrono::minutes{minutes}),
                             format_duration(std::chrono::seconds{warning_seconds(settings)})));
}

}  // namespace trainspec::detail::slurm
