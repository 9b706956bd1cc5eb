#pragma once

#include <fcntl.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/platform/ending.hpp>
#include <trainspec/platform/log_folder.hpp>
#include <trainspec/platform/status.hpp>

// A job's status from squeue and from what its script left. Many clusters have no sacct, and squeue forgets in minutes.

namespace trainspec::detail::slurm {

/// Empty if there is no such file. The script may remove one at any moment.
inline std::string read_note(const fs::path& file) {
    const Descriptor note{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
    return note ? std::string{trimmed(read_all(note.get(), file.native()))} : "";
}

/// Reads the mark "STATUS NAME" of the first process that failed.
inline std::string describe_failure(const std::string& mark) {
    const std::size_t space = mark.find(' ');
    return fmt::format("{} exited with status {}", replica_name(mark.substr(space + 1)), mark.substr(0, space));
}

/// The processes that have started and not ended by themselves.
inline std::vector<std::string> running_processes(const fs::path& folder) {
    constexpr std::string_view prefix = "running-";
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator mark{folder / "marks", error}, end; !error && mark != end; mark.increment(error)) {
        const std::string name = mark->path().filename();
        if (name.starts_with(prefix)) names.push_back(replica_name(name.substr(prefix.size())));
    }
    std::sort(names.begin(), names.end());
    return names;
}

inline int attempt_of(const fs::path& folder) {
    return 1 + parse_number<int>(read_note(folder / "restarts")).value_or(0);
}

inline std::optional<Status> status_from_script(const fs::path& folder, const Ending& ending) {
    const auto has = [&folder](const char* mark) { return fs::exists(folder / "marks" / mark); };
    const std::optional<int> code = parse_number<int>(read_note(folder / "marks/exit"));
    if (!code) return std::nullopt;
    if (*code == 0) return ending.outcome(running_processes(folder));
    if (has("failure")) {
        // Slurm tells of a task that it killed for its memory only in the batch log.
        const bool lacked_memory =
            holds_any(read_note(folder / "logs/slurm"), {"oom-kill", "oom_kill", "Out Of Memory"});
        const Cause cause = lacked_memory      ? Cause::out_of_memory
                            : has("preempted") ? Cause::preempted
                                               : Cause::user_code;
        return failed_by(cause, describe_failure(read_note(folder / "marks/failure")), code);
    }
    if (const Status stopped = ending.outcome(running_processes(folder));
        has("stopping") && stopped.state == State::failed)
        return stopped;
    if (has("warned")) return past_time_limit();
    if (has("saved"))
        return failed_by(Cause::preempted, "it was preempted and saved itself, but was not queued again", code);
    if (has("interrupted"))
        return failed_by(Cause::preempted, "it was stopped by SIGTERM before its end, and was not queued again", code);
    return Status{State::failed, fmt::format("its batch script exited with status {}; see its logs", *code), code};
}

/// What a running job's script has to say.
inline std::string news_from_script(const fs::path& folder, const Ending& ending) {
    const std::vector<std::string> awaited =
        ending.awaited(fs::exists(folder / "marks/waiting") ? running_processes(folder) : std::vector<std::string>{});
    if (!awaited.empty()) return ending.waiting_message(awaited);
    if (attempt_of(folder) == 1) return "";
    const std::string failure = read_note(folder / "last-failure");
    return restart_message(failure.empty() ? "it was preempted or lost a node" : describe_failure(failure));
}

/// `why` is one of Slurm's states, or its words for one.
inline Status ended_by_slurm(std::string_view why) {
    const Cause cause = why.starts_with("PREEMPT") ? Cause::preempted
                        : why == "OUT_OF_MEMORY"   ? Cause::out_of_memory
                        : why == "DEADLINE"        ? Cause::time_limit
                                                   : Cause::none;
    return failed_by(cause, fmt::format("Slurm ended it: {}", why));
}

/// Slurm's last word in the batch log, as in "*** JOB 7 ON n1 CANCELLED AT TIME DUE TO TIME LIMIT ***".
inline std::optional<Status> status_from_log(const fs::path& log) {
    const std::string text = fs::exists(log) ? read_file(log) : "";
    const std::size_t start = text.rfind("*** JOB ");
    if (start == std::string::npos) return std::nullopt;
    const std::string line = text.substr(start, text.find(" ***", start) - start);
    if (line.find("REQUEUE") != std::string::npos) return std::nullopt;
    if (line.find("TIME LIMIT") != std::string::npos) return past_time_limit();
    const std::size_t cause = line.find("DUE TO ");
    return cause == std::string::npos ? Status{State::cancelled} : ended_by_slurm(line.substr(cause + 7));
}

/// For a job that squeue no longer knows. Nothing if it has left no outcome.
inline std::optional<Status> status_of_forgotten(const fs::path& folder, const Ending& ending) {
    if (const std::optional<Status> own = status_from_script(folder, ending); own && own->state == State::succeeded)
        return *own;
    if (fs::exists(folder / "cancelled")) return Status{State::cancelled};
    if (const std::optional<Status> ended = status_from_log(folder / "logs/slurm")) return *ended;
    return status_from_script(folder, ending);
}

inline bool has_ended(std::string_view state) {
    return holds_any(state, {"COMPLETED", "CANCELLED", "TIMEOUT", "FAIL", "OUT_OF_MEMORY", "DEADLINE", "PREEMPTED"});
}

/// A state that this release does not know counts as running, so that a wait goes on.
inline Status status_of(std::string_view state, std::string_view reason, const fs::path& folder, const Ending& ending) {
    if (state == "PENDING" || state.starts_with("REQUEUE")) {
        return {State::queued, reason == "None" ? "" : fmt::format("Slurm's reason is {}", reason)};
    }
    if (state == "COMPLETED") return ending.outcome(running_processes(folder));
    if (state == "CANCELLED") return {State::cancelled};
    if (state == "TIMEOUT") return past_time_limit();
    if (state == "FAILED") {
        return status_from_script(folder, ending)
            .value_or(Status{State::failed,
                             fmt::format("Slurm's reason is {}; the nodes must see {}", reason, folder.native())});
    }
    if (has_ended(state)) return ended_by_slurm(state);
    if (state == "RUNNING") return {State::running, news_from_script(folder, ending)};
    return {State::running, state == "COMPLETING" ? "" : std::string{state}};
}

}  // namespace trainspec::detail::slurm
