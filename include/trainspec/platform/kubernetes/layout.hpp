#pragma once

#include <algorithm>
#include <iterator>

#include <trainspec/platform/entry_script.hpp>
#include <trainspec/platform/kubernetes/options.hpp>
#include <trainspec/platform/replica_start.hpp>

namespace trainspec::detail::kubernetes {

/// How a pod comes by its RANK. Kubernetes can put a pod's index into a variable, but cannot add the chief to it.
enum class Layout : unsigned char {
    by_role,     ///< One Job for each role. No sum is needed.
    by_replica,  ///< One Job for each replica, whose rank is then a constant. It asks nothing of the image.
    by_shell,    ///< One Job for each role, and a shell in the container works the ranks out.
    no_rank,     ///< One Job for each role, and only CLUSTER_SPEC and TF_CONFIG tell a replica its place.
};

inline Layout layout_of(const Checked& shape, const Settings& settings) {
    constexpr int most_jobs = 64;
    if (settings.processes() != 1) return Layout::by_shell;
    const auto has_several = [&shape](Role role) { return shape.replicas(role) > 1; };
    if (std::none_of(std::begin(running_roles), std::end(running_roles), has_several)) return Layout::by_role;
    // A queue admits each Job by itself, and a JobSet has room for only a few kinds of Job.
    if (!settings[option::job_set] && settings[option::queue].empty() && running_replicas(shape) <= most_jobs)
        return Layout::by_replica;
    return has_known_shell(settings) ? Layout::by_shell : Layout::no_rank;
}

}  // namespace trainspec::detail::kubernetes
