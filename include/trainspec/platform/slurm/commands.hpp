#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/tool.hpp>
#include <trainspec/engine/record.hpp>
#include <trainspec/engine/survey.hpp>
#include <trainspec/platform/slurm/directives.hpp>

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

/// A failure of a Slurm command that passes once the controller answers again.
inline bool is_outage(const ToolResult& answer) {
    return answer.mentions({"Unable to contact", "timed out", "Zero Bytes", "Connection refused", "Connection reset",
                            "standby mode", "temporarily unavailable"});
}

/// The same for a command about an existing job. slurmdbd has no address for a cluster whose controller has shut down.
inline bool is_cluster_down(const ToolResult& answer) {
    return is_outage(answer) || (answer.mentions({"can't be reached now"}) && !answer.mentions({"known by database"}));
}

/// A refusal for a limit of the user's or of the cluster's, and not for a mistake in the job.
inline bool is_full(const ToolResult& answer) {
    return answer.mentions({"QOSMax", "QOSGrp", "AssocMax", "AssocGrp", "nodes are busy", "temporarily unavailable"});
}

/// A Slurm command for `clusters`, a value of --clusters, or for this machine's own cluster if that is empty.
inline Tool command_for(const std::string& clusters, std::vector<std::string> argv, const Monitor& monitor = {}) {
    if (!clusters.empty()) argv.insert(argv.begin() + 1, "--clusters=" + clusters);
    Tool command{.argv = std::move(argv), .monitor = monitor};
    // These would send the command to other clusters, hide the job from it, or make it ask before it cancels.
    std::erase_if(command.environment, [](const auto& variable) {
        const std::string& name = variable.first;
        return name == "SLURM_CLUSTERS" || name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_");
    });
    return command;
}

/// The value of --clusters by which a job is reached. It is empty for a job on the cluster that it was submitted from.
inline std::string clusters_of(const Record& record) {
    if (record.details.contains("clusters")) return text_at(record.details, "/clusters");
    // Earlier releases stored only the name, and reached another cluster while this variable named it.
    const std::string name = text_at(record.details, "/cluster");
    return lookup("SLURM_CLUSTERS") == name ? name : "";
}

/// The name of this machine's own cluster.
inline std::string this_cluster(const Monitor& monitor) {
    const ToolResult answer = run_tool(command_for("", {"scontrol", "show", "config"}, monitor));
    const std::string config = answer.output_or("cannot ask for the cluster's name", is_outage(answer));
    for (const std::string_view line : split(config, '\n')) {
        if (line.starts_with("ClusterName ")) return std::string{trimmed(line.substr(line.find('=') + 1))};
    }
    return "";
}

/// What one call of squeue tells of some jobs. A job is known by the path of its script, since Slurm uses its numbers
/// again, and another cluster has the same ones. The records must agree in `clusters_of`.
class Queue {
public:
    struct Row {
        std::string id;
        std::string state;
        std::string reason;
        std::string cluster;  ///< Empty for this machine's own.
    };

    Queue(std::span<const Record> records, const Monitor& monitor) {
        const std::string id = records.size() == 1 ? records[0].details.value("job_id", "") : "";
        const std::string clusters = records.empty() ? "" : clusters_of(records[0]);
        Tool squeue = command_for(
            clusters, {"squeue", "--all", "--states=all", "--format=%A|%T|%r|%o", id.empty() ? "--me" : "--jobs=" + id},
            monitor);
        // The header tells which cluster the rows below it belong to.
        if (clusters.empty()) squeue.argv.insert(squeue.argv.begin() + 1, "--noheader");
        const ToolResult answer = run_tool(squeue);
        lines_ = answer.output;
        if (answer.mentions({"Invalid job id"}) || (answer.ok() && covers(clusters))) return;
        // Of several clusters, one that is down does not matter if the others have the jobs.
        if (std::all_of(records.begin(), records.end(), [this](const Record& one) { return find(one).has_value(); }))
            return;
        if (answer.ok())
            throw ToolError{"cannot get the job's state: one of the clusters " + clusters + " is down", true};
        throw ToolError{"cannot get the job's state: " + answer.complaint(), is_cluster_down(answer)};
    }

    /// For a heterogeneous job, its first component, which has the script.
    [[nodiscard]] std::optional<Row> find(const Record& record) const {
        const std::string script = '|' + record.details.value("script", "");
        std::string cluster;
        std::optional<Row> first;
        for (const std::string_view line : split(lines_, '\n')) {
            if (line.starts_with(heading)) cluster = line.substr(heading.size());
            const auto fields =
                line.find(script) == std::string_view::npos ? std::vector<std::string_view>{} : split(line, '|');
            if (fields.size() >= 4 && (!first || parse_number<long>(fields[0]) < parse_number<long>(first->id))) {
                first = Row{std::string{fields[0]}, std::string{fields[1]}, std::string{fields[2]}, cluster};
            }
        }
        return first;
    }

private:
    static constexpr std::string_view heading = "CLUSTER: ";

    /// Of a list of clusters, squeue may leave out one that is down without saying so.
    [[nodiscard]] bool covers(std::string_view clusters) const {
        const std::vector<std::string_view> names = split(clusters, ',');
        return names.size() == 1 || std::all_of(names.begin(), names.end(), [this](std::string_view name) {
                   return lines_.find(fmt::format("{}{}\n", heading, name)) != std::string::npos;
               });
    }

    std::string lines_;
};

// How sbatch is called, and with which variables.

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
        {"requeue", "NO_REQUEUE"},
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

/// The clusters among which sbatch chooses for the script, as a value of --clusters. It is empty if none is named.
inline std::string requested_clusters(std::string_view script) {
    constexpr std::string_view lead = "#SBATCH --clusters=";
    for (const std::string_view line : split(script, '\n')) {
        if (!line.starts_with('#')) break;
        if (!line.starts_with(lead)) continue;
        std::string clusters{line.substr(lead.size())};
        std::erase(clusters, '"');
        return clusters;
    }
    // sbatch reads SLURM_CLUSTERS last, so that one wins.
    const std::string general = lookup("SLURM_CLUSTERS").value_or("");
    return general.empty() ? lookup("SBATCH_CLUSTERS").value_or("") : general;
}

/// Slurm's variables describe a job that the launcher runs in, but for the few that a user or a site sets.
inline bool is_of_enclosing_job(std::string_view name) {
    const bool is_setting = name.starts_with("SLURM_CONF") || name.starts_with("SLURM_PMIX_") || name == "SLURM_JWT" ||
                            name == "SLURM_CLUSTERS" || name == "SLURM_MPI_TYPE";
    return name.starts_with("SLURM_") && !is_setting;
}

inline Tool sbatch_for(const fs::path& folder, std::string_view script, std::chrono::milliseconds grace) {
    std::string log;
    for (const char c : folder.native()) log.append(c == '%' ? 2 : 1, c);
    Tool sbatch{{"sbatch", "--parsable", "--output=" + log + "/logs/slurm", folder / "job.sh", folder,
                 fmt::format("{:.3f}", std::chrono::duration<double>{grace}.count())}};
    std::set<std::string> unwanted = overriding_variables(script);
    // These would take messages out of the job's logs, make an array of the job, or keep sbatch from returning.
    unwanted.insert({"SBATCH_ERROR", "SRUN_ERROR", "SRUN_OUTPUT", "SBATCH_ARRAY_INX", "SBATCH_WAIT"});
    unwanted.insert({"SBATCH_EXPORT", "TRAINSPEC_MOUNTS"});
    if (unwanted.contains("SBATCH_CLUSTERS")) unwanted.insert("SLURM_CLUSTERS");
    std::erase_if(sbatch.environment, [&unwanted](const auto& variable) {
        return unwanted.contains(variable.first) || is_of_enclosing_job(variable.first);
    });
    return sbatch;
}

/// Reads `HH:MM:SS` or `D-HH:MM:SS`. It is empty for UNLIMITED.
inline std::optional<long long> minutes_of(std::string_view time) {
    const std::size_t dash = time.find('-');
    const std::vector<std::string_view> clock = split(time.substr(dash + 1), ':');
    if (clock.size() != 3) return std::nullopt;
    const auto number = [](std::string_view text) -> long long { return parse_number<unsigned>(text).value_or(0); };
    const long long days = dash == std::string_view::npos ? 0 : number(time.substr(0, dash));
    return (days * 24 + number(clock[0])) * 60 + number(clock[1]);
}

/// The time limits in minutes of a partition, of the user's associations and of every QOS. By default Slurm accepts a
/// job that is over one of these, and then leaves it pending for ever.
inline std::set<long long> time_limits(const std::string& cluster, const std::string& partition) {
    std::set<long long> limits;
    const Fields fields{
        run_tool(command_for(cluster, {"scontrol", "--all", "--oneliner", "show", "partition", partition})).output};
    if (const auto minutes = minutes_of(fields.text("MaxTime"))) limits.insert(*minutes);
    const ToolResult accounting =
        run_tool(command_for(cluster, {"scontrol", "--oneliner", "show", "assoc_mgr", "flags=qos,assoc",
                                       "users=" + lookup("USER").value_or("")}));
    for (const std::string_view line : split(accounting.output, '\n'))
        limits.insert(Fields{line}.number("MaxWallPJ", 0));
    return limits;
}

/// The script asks for more time than the job's timeout, so that the warning does not cut that short. Where a partition
/// or a QOS forbids this, the job gets what they allow, which includes the warning.
inline void fit_time_limit(Tool& sbatch, const std::string& clusters, const Settings& settings,
                           const Monitor& monitor) {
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
    const std::string partition{split(trimmed(plain.errors), ' ').back()};
    // scontrol takes one cluster at a time, and sbatch may choose any of them.
    std::set<long long> limits;
    for (const std::string_view cluster : split(clusters, ','))
        limits.merge(time_limits(std::string{cluster}, partition));
    long long minutes = run_tool(with({"--test-only"})).ok() ? time_limit_minutes(settings) : timeout;
    if (const auto nearest = limits.lower_bound(timeout); nearest != limits.end())
        minutes = std::min(minutes, *nearest);
    if (minutes == time_limit_minutes(settings)) return;
    sbatch = with({fmt::format("--time={}", minutes)});
    monitor.tell(fmt::format("Slurm allows only {}, so the replicas are warned {} before that, to save",
                             format_duration(std::chrono::minutes{minutes}),
                             format_duration(std::chrono::seconds{warning_seconds(settings)})));
}

}  // namespace trainspec::detail::slurm
