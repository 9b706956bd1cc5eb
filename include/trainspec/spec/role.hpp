#pragma once

#include <string_view>

namespace trainspec {

/// What a replica does in a job.
enum class Role : unsigned char { chief, worker, parameter_server, evaluator, reduction_server };

namespace detail {

inline constexpr Role roles[] = {Role::chief, Role::worker, Role::parameter_server, Role::evaluator,
                                 Role::reduction_server};
inline constexpr const char* role_names[] = {"chief", "worker", "ps", "evaluator", "reducer"};
inline constexpr int role_count = sizeof roles / sizeof *roles;

}  // namespace detail

/// The role as logs and TF_CONFIG spell it: `chief`, `worker`, `ps`, `evaluator` or `reducer`.
constexpr std::string_view to_string(Role role) { return detail::role_names[static_cast<int>(role)]; }

/// How a trainer spreads its work, in TensorFlow's terms.
enum class Strategy : unsigned char {
    automatic,  ///< Follows from the shape.
    none,       ///< The trainer sees to it; no strategy rule applies.
    one_device,
    mirrored,
    multi_worker_mirrored,
    parameter_server,
    central_storage,
    tpu,
};

namespace detail {

inline constexpr const char* strategy_names[] = {
    "automatic",       "none", "one_device", "mirrored", "multi_worker_mirrored", "parameter_server",
    "central_storage", "tpu",
};

}  // namespace detail

/// The enumerator's name.
constexpr std::string_view to_string(Strategy strategy) { return detail::strategy_names[static_cast<int>(strategy)]; }

}  // namespace trainspec

namespace trainspec::detail {

/// The limit for `nproc`, in a launcher and in a trainer.
inline constexpr int most_processes_per_node = 256;

}  // namespace trainspec::detail
