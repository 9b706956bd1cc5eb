#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/interface.hpp>
#include <trainspec/platform/ending.hpp>

namespace trainspec::detail::local {

/// A program that the supervisor starts, and whose output and exit status are a replica's.
struct Process {
    std::string name;
    Role role{};
    std::vector<std::string> argv;
    Environment environment;
};

/// What runs a job's replicas on this machine: plain processes, or containers.
class Workload : public Interface {
public:
    /// Called first in each process that may later have to call `kill_all`.
    virtual void take_charge() const {}

    /// Gets ready for an attempt, counted from 1, and returns what to start.
    [[nodiscard]] virtual std::vector<Process> prepare(int attempt) const = 0;

    /// Asks every replica to stop.
    virtual void ask_to_stop() const = 0;

    /// Leaves nothing of an attempt. It may be called more than once.
    virtual void kill_all() const = 0;
};

/// What to run, and within which limits.
struct Launch {
    std::unique_ptr<const Workload> workload;
    Ending ending;
    RetryRule retry;
    std::optional<std::chrono::seconds> timeout;
    std::chrono::milliseconds stop_grace;  ///< Between asking the replicas to stop and killing them.
    std::string directory;
    std::vector<NamedText> secrets;  ///< With their values, which the log must not hold.
};

}  // namespace trainspec::detail::local
