#pragma once

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/retry.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/engine/backend.hpp>
#include <trainspec/engine/ending.hpp>
#include <trainspec/engine/job_copy.hpp>
#include <trainspec/engine/logs.hpp>
#include <trainspec/engine/secrets.hpp>
#include <trainspec/engine/status.hpp>
#include <trainspec/platform/slurm/commands.hpp>
#include <trainspec/platform/slurm/python.hpp>
#include <trainspec/platform/slurm/render.hpp>

// A job's status from squeue and from what its script left. Many clusters have no sacct, and squeue forgets in minutes.

namespace trainspec::detail::slurm {

/// Empty if there is no such file. The script may remove one at any moment.
inline std::string read_note(const fs::path& file) {
    const Descriptor note{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
    return note ? std::string{trimmed(read_all(note.get(), file.native()))} : "";
}

/// Reads the mark "STATUS NAME HOST" of the first process that failed. After a stall, its limit in seconds follows.
inline Status read_failure(const std::string& mark, Cause cause = Cause::none, std::optional<int> exit_code = {}) {
    std::vector<std::string_view> words = split(mark, ' ');
    words.resize(4);
    const std::string name = replica_name(std::string{words[1]});
    const std::optional<int> limit = parse_number<int>(words[3]);
    return on_host(limit ? stalled(name, std::chrono::seconds{*limit})
                         : replica_failed(cause, name, fmt::format("exited with status {}", words[0]), exit_code),
                   std::string{words[2] == "-" ? "" : words[2]});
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
    return 1 + parse_number<unsigned short>(read_note(folder / "restarts")).value_or(0);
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
        return read_failure(read_note(folder / "marks/failure"), cause, code);
    }
    if (const Status stopped = ending.outcome(running_processes(folder));
        has("stopping") && stopped.state == State::failed)
        return stopped;
    if (has("warned")) return past_time_limit();
    if (has("saved"))
        return failed_by(Cause::preempted, "it was preempted and saved itself, but was not queued again", code);
    if (has("interrupted"))
        return failed_by(Cause::preempted, "it was stopped by SIGTERM before its end, and was not queued again", code);
    if (has("aborted") || !running_processes(folder).empty())
        return {
            {State::failed, "Slurm killed all its processes at once, as it does for MPI_Abort; see its logs", code}};
    return Status{State::failed, fmt::format("its batch script exited with status {}; see its logs", *code), code};
}

/// The script's outcome, if that stands whatever Slurm makes of the job.
inline std::optional<Status> final_status(const fs::path& folder, const Ending& ending) {
    if (!fs::exists(folder / "marks/final")) return std::nullopt;
    return status_from_script(folder, ending);
}

/// What a running job's script has to say.
inline std::string news_from_script(const fs::path& folder, const Ending& ending) {
    const std::vector<std::string> awaited =
        ending.awaited(fs::exists(folder / "marks/waiting") ? running_processes(folder) : std::vector<std::string>{});
    if (!awaited.empty()) return ending.waiting_message(awaited);
    if (attempt_of(folder) == 1) return "";
    const std::string failure = read_note(folder / "last-failure");
    return restart_message(failure.empty() ? "it was preempted or lost a node" : read_failure(failure).message);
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
    if (const std::optional<Status> own = final_status(folder, ending)) return *own;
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
    // Slurm 24.11 also gives this state to a job that was preempted in an earlier run and has since ended by itself.
    if (state == "PREEMPTED") return final_status(folder, ending).value_or(ended_by_slurm(state));
    if (has_ended(state)) return ended_by_slurm(state);
    if (state == "RUNNING") return {State::running, news_from_script(folder, ending)};
    return {State::running, state == "COMPLETING" ? "" : std::string{state}};
}

/// A record's details are the `cluster`, the `script` and, once sbatch has answered, the `job_id`. A job that is sent
/// to another cluster also has `clusters`, the value of --clusters that reaches it. Until sbatch has answered, that
/// lists every cluster that sbatch may choose, so that the job is found even if the answer is lost.
class SlurmClient final : public SharedFilesClient {
public:
    using SharedFilesClient::SharedFilesClient;

    std::string account(const Job& /*job*/, const Monitor& monitor) override {
        return "the Slurm cluster " + cluster(monitor);
    }

    void prepare(PendingJob& pending) override {
        if (!find_program("sbatch"))
            throw ToolError{"sbatch is not on the PATH; submit from one of the cluster's login nodes"};
        for (const NamedText& secret : pending.settings.secrets) {
            // Slurm passes the launcher's variables on, so a missing one shows now.
            if (parse_secret_reference(secret.value).is_in(secret_in_variable)) resolve_secrets({secret}, {});
        }
        const Monitor& monitor = pending.options.monitor;
        pending.record.details["cluster"] = with_retries(
            monitor, [&] { return cluster(monitor); }, brief_retries);
    }

    void keep_code(PendingJob& later, const fs::path& owner) override {
        check_requirements(later);
        SharedFilesClient::keep_code(later, owner);
    }

    Send stage(PendingJob& pending) override {
        const Settings& settings = pending.settings;
        const SubmitOptions& options = pending.options;
        Json& details = pending.record.details;
        const fs::path folder = records().folder(pending.record.id);
        Ending::of(pending.job.cluster(), settings).store_in(details);
        details["output_dir"] =
            has_own_output(settings) ? images::working_folder(settings) / settings.output_dir : folder / "output";
        if (rules::is_image_file(settings.image) && runtime_of(settings) != Runtime::none &&
            !fs::exists(images::working_folder(settings) / settings.image))
            throw InvalidSpec{"image-file",
                              fmt::format("there is no image file {}; give its path", shown(settings.image))};
        details["script"] = folder / "job.sh";
        make_folders(folder / "logs");
        Substitution{images::normal_path(text_at(details, "/output_dir")), pending.record.id}.refuse_code_for_a_shell(
            settings.argv());
        if (pending.snapshot.empty()) check_requirements(pending);
        choose_folder(pending, folder);
        install_on_login_node(pending, folder);
        warn_of_missing_program(settings, options.monitor);
        const std::string text = script(pending.job, settings, pending.image);
        write_file(folder / "job.sh", text);
        Tool sbatch = sbatch_for(folder, text, options.grace);
        const std::string clusters = requested_clusters(text);
        details.erase("clusters");
        if (!clusters.empty()) details["clusters"] = clusters;
        fit_time_limit(sbatch, clusters, settings, options.monitor);
        if (const int requeues = settings[option::requeues].value_or(0); requeues != 0) {
            options.monitor.tell(fmt::format(
                "it is queued again at each time limit, so it may have {} runs{}", requeues + 1LL,
                settings.timeout ? " of up to " + format_duration(std::chrono::minutes{time_limit_minutes(settings)})
                                 : ""));
        }
        std::string dependency;
        for (const Record& earlier : options.awaited) {
            if (!shares_cluster(earlier, clusters, options.monitor))
                throw ToolError{fmt::format("Slurm cannot hold a job for {} until {} has succeeded on the cluster {}; "
                                            "name the cluster in SBATCH_CLUSTERS and not in an overlay",
                                            clusters, earlier.id, text_at(earlier.details, "/cluster")),
                                false, SubmitFailure::refused};
            dependency += ':' + text_at(earlier.details, "/job_id");
        }
        if (!dependency.empty())
            sbatch.argv.insert(sbatch.argv.begin() + 1,
                               {"--dependency=afterok" + dependency, "--kill-on-invalid-dep=yes"});
        return [sbatch](Record& record) {
            const std::string answer = parsable_line(run_tool(sbatch));
            const std::vector<std::string_view> fields = split(answer, ';');
            note_job(record, fields[0], fields.size() > 1 ? fields[1] : "");
        };
    }

    [[nodiscard]] std::string batch_of(const Record& record) const override { return clusters_of(record); }

    void poll(std::span<Record> jobs, const Monitor& monitor) override {
        const Queue queue{jobs, monitor};
        for (Record& record : jobs) {
            const fs::path folder = records().folder(record.id);
            if (const std::optional<Queue::Row> row = queue.find(record)) {
                if (!record.details.contains("job_id")) note_job(record, row->id, row->cluster);
                record.details["job_id"] = row->id;
                record.status = status_of(row->state, row->reason, folder, Ending::stored_in(record.details));
            } else if (is_elsewhere(record, monitor)) {
                record.hide("it is on the Slurm cluster " + text_at(record.details, "/cluster"));
                continue;
            } else {
                explain_absence(record, folder);
            }
            if (record.status.finished() && !fs::exists(folder / "marks")) blame_earlier_jobs(record, monitor);
            record.status.attempt = attempt_of(folder);
            if (record.status.finished()) finish_copy(folder, record.status);
        }
    }

    bool stop(const Record& record, bool /*at_once*/, const Monitor& monitor) override {
        const std::optional<Queue::Row> row = Queue{{&record, 1}, monitor}.find(record);
        if (!row && is_elsewhere(record, monitor))
            throw ToolError{fmt::format("{} is on the Slurm cluster {}; cancel it there", record.id,
                                        text_at(record.details, "/cluster"))};
        if (!row || has_ended(row->state)) return false;
        const ToolResult answer = run_tool(command_for(row->cluster, {"scancel", row->id}));
        // scancel may exit with 0 although it has reached no controller.
        if (!answer.ok() || is_cluster_down(answer))
            throw ToolError{"cannot cancel " + record.id + ": " + answer.complaint(), is_cluster_down(answer)};
        try {
            write_file(records().folder(record.id) / "cancelled", "");  // For when squeue has forgotten the job.
        } catch (const std::system_error& error) {
            warn(error.what());
        }
        return true;
    }

    LogReader log_reader(const LogSink& sink, bool /*follows*/, const Monitor& /*monitor*/) override {
        return [this, &sink, folder = std::make_shared<LogFolder>()](const Record& record) {
            folder->read(records().folder(record.id) / "logs", record.status.finished(), sink);
            return true;
        };
    }

    bool can_wait_for(const Record& earlier, const Monitor& monitor) override {
        return earlier.platform == on::slurm.name && earlier.details.contains("job_id") &&
               shares_cluster(earlier, requested_clusters(""), monitor);
    }

    [[nodiscard]] std::optional<Time> last_output(const Record& record) const override {
        const fs::path folder = records().folder(record.id);
        // The hours in the queue before this run are no silence.
        return std::max(time_of_last_write_in(folder / "logs"),
                        std::optional{time_of_last_write(folder / "replica.sh")});
    }

    ReplicaUses replicas(const Record& record, const Monitor& /*monitor*/) override {
        ReplicaUses uses;
        std::error_code absent;
        for (const fs::directory_entry& mark : fs::directory_iterator{records().folder(record.id) / "marks", absent}) {
            const std::string name = mark.path().stem();
            if (name.starts_with("running-")) uses[name.substr(8)].state = "running";
        }
        return uses;
    }

private:
    /// A built image holds the code, and Pyxis starts in the image's own folder.
    [[nodiscard]] bool needs_copy(const Settings& settings) const override {
        const Runtime runtime = runtime_of(settings);
        return !settings[option::in_place] &&
               (runtime == Runtime::none || (runtime == Runtime::apptainer && !images::is_built(settings)));
    }

    /// Writes `enter.sh`, by which the batch script makes the job's copy and goes there.
    void choose_folder(PendingJob& pending, const fs::path& folder) const {
        if (!needs_copy(pending.settings)) {
            if (fs::is_directory(images::working_folder(pending.settings))) pending.project.expect_writes_of(folder);
            return;
        }
        const workspace::Copy copy = prepare_copy(pending, records());
        Environment changed = copy.changed_variables(this_environment());
        changed["SLURM_SUBMIT_DIR"] = copy.working_folder();
        for (const fs::path& target : copy.link_targets()) {
            // Apptainer's list of mounts cannot hold these characters.
            if (!holds_any(target.native(), {",", ":"})) changed["TRAINSPEC_MOUNTS"] += ',' + target.native();
        }
        std::string text = "export";
        for (const auto& [name, value] : changed) {
            if (rules::is_word(name, "_")) text += fmt::format(" {}={}", name, quote_bash(value));
        }
        write_file(folder / "enter.sh", fmt::format("copy={}\nbash \"$copy\" start && cd {} || return\n{}\n",
                                                    quote_bash((copy.home() / "copy.sh").native()),
                                                    quote_bash(copy.working_folder().native()), text));
    }

    /// It is no error, since the nodes may have a program that the login node lacks, as they have nvidia-smi.
    static void warn_of_missing_program(const Settings& settings, const Monitor& monitor) {
        const bool has_own_path = !settings[option::shell].empty() || settings.sets_variable("PATH") ||
                                  images::has_image(settings) || python::makes_environment(settings);
        if (settings.command.empty() || has_own_path) return;
        const std::string& program = settings.command[0];
        if (program.find('/') != std::string::npos || find_program(program)) return;
        monitor.tell(
            fmt::format("warning: {} is not on this machine's PATH, which the job inherits; unless the nodes "
                        "have it there, activate its environment first or give --shell",
                        shown(program)));
    }

    /// Slurm cancels a job whose dependency has failed, and soon forgets both.
    void blame_earlier_jobs(Record& record, const Monitor& monitor) {
        for (const std::string& id : record.job.value("after", std::vector<std::string>{})) {
            if (!records().has(id)) continue;
            Record earlier = records().load(id);
            if (!earlier.status.finished() && earlier.platform == record.platform) poll({&earlier, 1}, monitor);
            if (!earlier.status.finished() || earlier.status.state == State::succeeded) continue;
            record.status = cancelled_by(id, earlier.status);
            record.poll_result = PollResult::seen;
        }
    }

    /// `cluster` is empty if Slurm has named none. A job on this machine's own cluster is reached without --clusters,
    /// which needs slurmdbd to be up.
    static void note_job(Record& record, std::string_view id, std::string_view cluster) {
        record.details["job_id"] = id;
        record.details.erase("clusters");
        if (cluster.empty() || cluster == text_at(record.details, "/cluster")) return;
        record.details["cluster"] = cluster;
        record.details["clusters"] = cluster;
    }

    /// Returns "ID" or "ID;CLUSTER". sbatch can time out on a job that the controller takes all the same.
    static std::string parsable_line(const ToolResult& answer) {
        if (answer.ok()) return std::string{split(trimmed(answer.output), '\n').back()};
        // Earlier lines may be about clusters that sbatch has passed over.
        const std::string_view last_error = split(trimmed(answer.errors), '\n').back();
        if (is_outage(answer) && !holds_any(last_error, {"connect failure", "temporarily unavailable"}))
            throw ToolError{answer.complaint(), false, SubmitFailure::unknown};
        throw ToolError{"Slurm refused the job: " + answer.complaint(), false,
                        is_full(answer) ? SubmitFailure::no_capacity : SubmitFailure::refused};
    }

    std::string cluster(const Monitor& monitor) {
        const std::lock_guard lock{mutex_};
        if (!cluster_) cluster_ = this_cluster(monitor);
        return *cluster_;
    }

    /// Whether this machine's commands miss the job's cluster. A record of release 0.1 names no cluster.
    bool is_elsewhere(const Record& record, const Monitor& monitor) {
        return clusters_of(record).empty() && record.details.contains("cluster") &&
               record.details.at("cluster") != cluster(monitor);
    }

    /// Whether a job for `clusters` is sure to go where the earlier one is. A dependency is a bare job id, which on
    /// another cluster stands for another job.
    bool shares_cluster(const Record& earlier, const std::string& clusters, const Monitor& monitor) {
        if (!earlier.details.contains("cluster")) return clusters.empty();
        return text_at(earlier.details, "/cluster") == (clusters.empty() ? cluster(monitor) : clusters);
    }

    static bool is_young(const Record& record) {
        return std::chrono::system_clock::now() <
               parse_timestamp(record.created).value_or(Time{}) + std::chrono::minutes{5};
    }

    static void explain_absence(Record& record, const fs::path& folder) {
        if (const std::optional<Status> left = status_of_forgotten(folder, Ending::stored_in(record.details))) {
            record.status = *left;
            return;
        }
        record.poll_result = record.details.contains("job_id") || fs::exists(folder / "marks") ? PollResult::guessed
                                                                                               : PollResult::unsent;
        if (record.poll_result == PollResult::unsent && is_young(record)) return;
        record.status = {
            State::failed,
            "it left no outcome: it was cancelled in the queue, its node failed, or the nodes do not see " +
                folder.native()};
    }

    std::mutex mutex_;
    std::optional<std::string> cluster_;
};

}  // namespace trainspec::detail::slurm
