#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/task/variables.hpp>

// Slurm's compressed lists.

namespace trainspec {
namespace detail {

inline constexpr std::size_t most_hosts = 65'536;  // Slurm's own limit for one range.
inline constexpr std::size_t longest_host = 255;

inline void limit_hosts(std::uint64_t count) {
    if (count > most_hosts) throw FormatError{"it names more than " + std::to_string(most_hosts) + " hosts"};
}

/// The numbers in one pair of brackets, each as wide as the start of its range.
inline std::vector<std::string> expand_ranges(std::string_view ranges) {
    std::vector<std::string> numbers;
    for (const std::string_view range : split(ranges, ',')) {
        const std::vector<std::string_view> ends = split(range, '-');
        const std::optional<std::uint64_t> low = parse_number<std::uint64_t>(ends.front());
        const std::optional<std::uint64_t> high = parse_number<std::uint64_t>(ends.back());
        if (ends.size() > 2 || !low || !high || *low > *high || ends.front().size() > longest_host) {
            throw FormatError{"'" + std::string{range.substr(0, 40)} + "' is not a number or a rising range"};
        }
        limit_hosts(*high - *low);
        limit_hosts(numbers.size() + *high - *low + 1);
        for (std::uint64_t offset = 0; offset <= *high - *low; ++offset) {
            const std::string digits = std::to_string(*low + offset);
            numbers.push_back(std::string(std::max(ends.front().size(), digits.size()) - digits.size(), '0') + digits);
        }
    }
    return numbers;
}

/// Slurm varies the last bracket fastest, then the first, the second and so on.
inline void expand_host(std::string_view item, std::vector<std::string>& hosts) {
    std::vector<std::string> stems{""};
    for (bool bracketed = false; !item.empty(); bracketed = true) {
        const std::size_t open = item.find('[');
        const std::size_t close = item.find(']');
        if (open == close && bracketed) throw FormatError{"text follows the last bracket"};
        if (open != close && (close == std::string_view::npos || close < open)) {
            throw FormatError{"its brackets do not pair up"};
        }
        const std::string prefix{item.substr(0, open)};
        const std::vector<std::string> numbers =
            open == close ? std::vector<std::string>{""} : expand_ranges(item.substr(open + 1, close - open - 1));
        item.remove_prefix(open == close ? item.size() : close + 1);
        limit_hosts(hosts.size() + stems.size() * numbers.size());
        if (stems.back().size() + prefix.size() > longest_host) throw FormatError{"a host's name is too long"};

        std::vector<std::string> longer;
        for (std::size_t i = 0; i != stems.size() * numbers.size(); ++i) {
            const std::size_t stem = item.empty() ? i / numbers.size() : i % stems.size();
            const std::size_t number = item.empty() ? i % numbers.size() : i / stems.size();
            longer.push_back(stems[stem] + prefix + numbers[number]);
        }
        stems = std::move(longer);
    }
    hosts.insert(hosts.end(), stems.begin(), stems.end());
}

/// Reads `2(x3),1` as 2, 2, 2, 1.
inline std::vector<int> expand_task_counts(std::string_view text) {
    std::vector<int> counts;
    for (const std::string_view item : split(text, ',')) {
        const std::size_t open = item.ends_with(')') ? item.find("(x") : std::string_view::npos;
        const std::optional<int> count = parse_number<int>(item.substr(0, open));
        const std::optional<unsigned> times =
            open == std::string_view::npos ? 1 : parse_number<unsigned>(item.substr(open + 2, item.size() - open - 3));
        if (!count || !times || *count < 0 || *times == 0) {
            throw FormatError{"'" + std::string{item.substr(0, 40)} + "' is not like 2 or 2(x3)"};
        }
        limit_hosts(counts.size() + *times);
        counts.insert(counts.end(), *times, *count);
    }
    return counts;
}

}  // namespace detail

/// The hosts of a Slurm list such as `b04-[09-10],login`, in the order of `scontrol show hostnames`.
/// Throws `FormatError` if it is malformed or names more than 65,536.
[[nodiscard]] inline std::vector<std::string> expand_host_list(std::string_view list) {
    std::vector<std::string> hosts;
    bool inside = false;
    for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
        if (at != list.size()) {
            inside = list[at] == '[' || (inside && list[at] != ']');
            if (inside || std::string_view{", \t\n"}.find(list[at]) == std::string_view::npos) continue;
        }
        if (at != start) detail::expand_host(list.substr(start, at - start), hosts);
        start = at + 1;
    }
    return hosts;
}

}  // namespace trainspec

namespace trainspec::detail::resolvers {

/// `srun -n4 --pty bash` starts four shells, and what the user types runs in the first alone.
inline bool in_interactive_shell(const Variables& variables) {
    if (!variables.has("SLURM_PTY_PORT")) return false;
    const fs::path file =
        fs::path{linux_calls::processes} / variables.find("SLURM_TASK_PID").value_or("unknown") / "cmdline";
    if (std::error_code ignored; !fs::exists(file, ignored)) return true;
    const std::string task = read_file(file);
    const std::vector<std::string_view> words = split(task, '\0');
    const auto names_work = [](std::string_view word) { return !word.empty() && !word.starts_with('-'); };
    return is_shell(words[0]) && std::none_of(words.begin() + 1, words.end(), names_work);
}

/// A batch script and salloc's shell have SLURM_PROCID too, but are one process however many tasks the job has.
inline bool in_slurm_step(const Variables& variables) {
    if (!variables.has("SLURM_PROCID") || in_interactive_shell(variables)) return false;
    const std::string_view name = variables.first_of({"SLURM_STEP_ID", "SLURM_STEPID"});
    if (!variables.has(name)) return variables.find("ENVIRONMENT") != "BATCH";
    // Those special steps have ids just below 2^32, which some releases print as negative.
    const std::optional<long long> id = parse_number<long long>(variables.text(name));
    if (!id) {
        throw InvalidEnvironment{std::string{name} + " must be a whole number, not '" + variables.text(name) + "'"};
    }
    return *id >= 0 && *id < 0xfffffff0;
}

inline std::vector<std::string> slurm_hosts(const Variables& variables, std::string_view name) {
    return variables.parsed(name, [](const std::string& list) {
        std::vector<std::string> hosts = expand_host_list(list);
        if (hosts.empty()) throw FormatError{"it names no host"};
        return hosts;
    });
}

/// Jobs can share a node, so each gets its own ports, below those that the kernel hands out.
inline int slurm_port(const Variables& variables) {
    if (variables.has("MASTER_PORT")) return variables.number("MASTER_PORT", 1, 65'535);
    return variables.has("SLURM_JOB_ID") ? 12'000 + variables.number("SLURM_JOB_ID", 0) % 1000 * 16
                                         : default_leader_port;
}

struct Seat {
    int node = 0;
    int local_rank = 0;
};

/// Where each rank sits, for the two distributions that follow from the task counts alone; else nothing.
inline std::vector<Seat> slurm_seats(const std::vector<int>& counts, const std::string& distribution) {
    std::vector<Seat> seats;
    for (std::size_t node = 0; node != counts.size(); ++node) {
        for (int local = 0; local != counts[node]; ++local) seats.push_back({static_cast<int>(node), local});
    }
    if (distribution.starts_with("cyclic")) {
        std::stable_sort(seats.begin(), seats.end(), [](Seat a, Seat b) { return a.local_rank < b.local_rank; });
    } else if (!distribution.starts_with("block") && !distribution.starts_with('*')) {
        seats.clear();
    }
    return seats;
}

inline std::vector<int> slurm_task_counts(const Variables& variables, std::size_t nodes, int tasks) {
    const std::string_view name = variables.first_of({"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"});
    if (!variables.has(name) && static_cast<std::size_t>(tasks) % nodes == 0) {
        std::vector<int> even(nodes, tasks / static_cast<int>(nodes));
        return even;
    }
    return variables.parsed(name, [&](const std::string& text) {
        std::vector<int> counts = expand_task_counts(text);
        if (counts.size() != nodes || std::accumulate(counts.begin(), counts.end(), 0LL) != tasks) {
            throw FormatError{"it does not come to " + std::to_string(tasks) + " tasks on " + std::to_string(nodes) +
                              " nodes"};
        }
        return counts;
    });
}

inline Position from_slurm(const Variables& variables) {
    Position at;
    const int tasks =
        variables.number(variables.first_of({"SLURM_STEP_NUM_TASKS", "SLURM_NPROCS", "SLURM_NTASKS"}), 1, most_ranks);
    at.set_rank(variables.number("SLURM_PROCID", 0, tasks - 1), tasks);
    // A step may have fewer nodes than its job.
    const std::vector<std::string> hosts =
        slurm_hosts(variables, variables.first_of({"SLURM_STEP_NODELIST", "SLURM_NODELIST", "SLURM_JOB_NODELIST"}));
    const std::vector<int> counts = slurm_task_counts(variables, hosts.size(), tasks);
    const std::vector<Seat> seats = slurm_seats(counts, variables.find("SLURM_DISTRIBUTION").value_or("block"));

    const auto rank = static_cast<std::size_t>(at.rank);
    const int nodes = static_cast<int>(hosts.size());
    const int node = seats.empty() || variables.has("SLURM_NODEID") ? variables.number("SLURM_NODEID", 0, nodes - 1)
                                                                    : seats[rank].node;
    const int neighbours = counts[static_cast<std::size_t>(node)];
    const bool is_seated = !seats.empty() && seats[rank].node == node;
    at.local_rank = !is_seated || variables.has("SLURM_LOCALID") ? variables.number("SLURM_LOCALID", 0, neighbours - 1)
                                                                 : seats[rank].local_rank;
    at.local_size = neighbours;
    at.node_rank = node;
    at.node_count = nodes;

    const int port = slurm_port(variables);
    at.leader = variables.leader(hosts.front(), port);
    for (const Seat& seat : seats) {
        at.cluster[&seat == seats.data() ? "chief" : "worker"].push_back(
            join_address(hosts[static_cast<std::size_t>(seat.node)], port + seat.local_rank));
    }
    return at;
}

}  // namespace trainspec::detail::resolvers
