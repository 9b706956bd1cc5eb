#pragma once

#include <algorithm>

#include <trainspec/platform/replica_start.hpp>
#include <trainspec/platform/scheduler_rules.hpp>
#include <trainspec/spec/job_rules.hpp>
#include <trainspec/task/paths.hpp>

namespace trainspec::detail::local {

/// Each takes a descriptor, of which a process has 1,024 by default.
inline constexpr int most_processes = 1000;

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_everywhere(job, settings);
    if (settings.command.empty()) {
        found.error("command-missing",
                    "a local run starts no container, so it needs a command; add command(...) or -- COMMAND");
    }
    rules::in_place_has_no_commit(settings, found);
    const Checked& shape = job.cluster();
    const long long replicas = running_replicas(shape);
    if (const long long processes = std::min(replicas, 1LL << 31) * settings.processes(); processes > most_processes) {
        found.error("local-replicas", "a local run has at most {} processes, not {}; ask for fewer", most_processes,
                    processes);
    }
    if (shape.replicas(Role::reduction_server) != 0) {
        found.warning("local-reducers", "reduction servers run a cloud's own image, so a local run leaves them out");
    }
    if (is_uri(settings.output_dir)) {
        found.warning("local-output", "a local run does not write to {}; its output goes beside its record",
                      shown(settings.output_dir));
    }
    for (const auto& [name, path, uri] : settings.datasets) {
        if (!path.empty() || chosen_mount(uri)) continue;
        found.warning("local-dataset", "{0} is only at {1}, which a local run does not mount; add --dataset {0}=PATH",
                      shown(name), shown(uri));
    }
    return found;
}

}  // namespace trainspec::detail::local
