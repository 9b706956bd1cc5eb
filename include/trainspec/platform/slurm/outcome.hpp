#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/numbers.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/platform/status.hpp>

// A job's status from squeue and from what its script left. Many clusters have no sacct, and squeue forgets in minutes.

namespace trainspec::detail::slurm {

inline constexpr const char* past_time_limit = "it ran past its time limit";

/// Empty if there is no such file.
inline std::string read_mark(const fs::path& folder, const char* name) {
    return fs::exists(folder / "marks" / name) ? std::string{trimmed(read_file(folder / "marks" / name))} : "";
}

/// A file's name cannot hold the slash of `worker-0/1`.
inline std::string replica_name(std::string file_name) {
    if (const std::size_t dot = file_name.find('.'); dot != std::string::npos) file_name[dot] = '/';
    return file_name;
}

inline std::optional<Status> status_from_script(const fs::path& folder) {
    const std::optional<int> code = parse_number<int>(read_mark(folder, "exit"));
    if (!code) return std::nullopt;
    if (*code == 0) return Status{State::succeeded, "", 0};
    if (const std::string failure = read_mark(folder, "failure"); !failure.empty()) {
        return Status{
            State::failed,
            fmt::format("{} exited with status {}", replica_name(failure.substr(failure.find(' ') + 1)), *code), code};
    }
    if (fs::exists(folder / "marks/warned")) return Status{State::failed, past_time_limit};
    return Status{State::failed, fmt::format("its batch script exited with status {}; see its logs", *code), code};
}

/// Slurm's last word in the batch log, as in "*** JOB 7 ON n1 CANCELLED AT TIME DUE TO TIME LIMIT ***".
inline std::optional<Status> status_from_log(const fs::path& log) {
    const std::string text = fs::exists(log) ? read_file(log) : "";
    const std::size_t start = text.rfind("*** JOB ");
    if (start == std::string::npos) return std::nullopt;
    const std::string line = text.substr(start, text.find(" ***", start) - start);
    if (line.find("REQUEUE") != std::string::npos) return std::nullopt;
    if (line.find("TIME LIMIT") != std::string::npos) return Status{State::failed, past_time_limit};
    const std::size_t cause = line.find("DUE TO ");
    return cause == std::string::npos ? Status{State::cancelled}
                                      : Status{State::failed, "Slurm ended it: " + line.substr(cause + 7)};
}

/// For a job that squeue no longer knows.
inline Status status_of_forgotten(const fs::path& folder) {
    if (const std::optional<Status> own = status_from_script(folder); own && own->state == State::succeeded)
        return *own;
    if (fs::exists(folder / "cancelled")) return {State::cancelled};
    if (const std::optional<Status> ended = status_from_log(folder / "logs/slurm")) return *ended;
    return status_from_script(folder).value_or(Status{
        State::failed, "it left no outcome: it was cancelled in the queue, its node failed, or the nodes do not see " +
                           folder.native()});
}

/// A state that this release does not know counts as running, so that a wait goes on.
inline Status status_of(std::string_view state, std::string_view reason, const fs::path& folder) {
    if (state == "PENDING" || state.starts_with("REQUEUE")) {
        return {State::queued, reason == "None" ? "" : fmt::format("Slurm's reason is {}", reason)};
    }
    if (state == "COMPLETED") return {State::succeeded, "", 0};
    if (state == "CANCELLED") return {State::cancelled};
    if (state == "TIMEOUT") return {State::failed, past_time_limit};
    if (state == "FAILED") {
        return status_from_script(folder).value_or(
            Status{State::failed, fmt::format("Slurm's reason is {}; the nodes must see {}", reason, folder.native())});
    }
    for (const char* failure : {"NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "PREEMPTED"}) {
        if (state == failure) return {State::failed, fmt::format("Slurm ended it: {}", state)};
    }
    return {State::running, state == "RUNNING" || state == "COMPLETING" ? "" : std::string{state}};
}

}  // namespace trainspec::detail::slurm
