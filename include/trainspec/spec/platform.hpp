#pragma once

#include <string_view>

namespace trainspec {

/// Where a job runs. The values are in `on`.
struct Platform {
    std::string_view name;  ///< As the command spells it.

    constexpr bool operator==(const Platform&) const = default;
};

namespace on {

/// Processes on this machine.
inline constexpr Platform local{"local"};

/// Google's Vertex AI.
inline constexpr Platform vertex{"vertex"};

/// A Slurm cluster, through its `sbatch`.
inline constexpr Platform slurm{"slurm"};
/// A Kubernetes cluster, through `kubectl`.
inline constexpr Platform kubernetes{"kubernetes"};
/// Google's retired AI Platform Training. Its requests can be rendered, but nothing takes them.
inline constexpr Platform ai_platform{"ai-platform"};

}  // namespace on

namespace detail {
inline constexpr std::string_view known_platforms[] = {on::local.name, on::vertex.name, on::slurm.name,
                                                       on::kubernetes.name, on::ai_platform.name};
}

}  // namespace trainspec
