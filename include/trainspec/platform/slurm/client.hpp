#pragma once

#include <chrono>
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

#include <trainspec/net/retry.hpp>
#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/secrets.hpp>
#include <trainspec/platform/shared_files_client.hpp>
#include <trainspec/platform/slurm/outcome.hpp>
#include <trainspec/platform/slurm/queue.hpp>
#include <trainspec/platform/slurm/render.hpp>
#include <trainspec/platform/slurm/sbatch.hpp>

namespace trainspec::detail::slurm {

/// A record's details are the `cluster`, the `script` and, once sbatch has answered, the `job_id`.
class SlurmClient final : public SharedFilesClient {
public:
    using SharedFilesClient::SharedFilesClient;

    void prepare(PendingJob& pending) override {
        if (!find_program("sbatch"))
            throw ToolError{"sbatch is not on the PATH; submit from one of the cluster's login nodes"};
        for (const NamedText& secret : pending.settings.secrets) {
            // Slurm passes the launcher's variables on, so a missing one shows now.
            if (place_of_secret(secret.value).is_in(secret_in_variable)) resolve_secrets({secret}, {});
        }
        const Monitor& monitor = pending.options.monitor;
        pending.record.details["cluster"] = with_retries(
            monitor, [&] { return cluster(monitor); }, brief_retries);
    }

    Send stage(PendingJob& pending) override {
        const Settings& settings = pending.settings;
        const SubmitOptions& options = pending.options;
        Json& details = pending.record.details;
        const fs::path folder = records().folder(pending.record.id);
        Ending::of(pending.job.cluster(), settings).store_in(details);
        details["output_dir"] =
            has_own_output(settings) ? images::working_folder(settings) / settings.output_dir : folder / "output";
        details["script"] = folder / "job.sh";
        make_folders(folder / "logs");
        Substitution{images::normal_path(text_at(details, "/output_dir")), pending.record.id}.refuse_code_for_a_shell(
            settings.argv());
        choose_folder(pending, folder);
        const std::string text = script(pending.job, settings, pending.image);
        write_file(folder / "job.sh", text);
        Tool sbatch = sbatch_for(folder, text, options.grace);
        fit_time_limit(sbatch, settings, options.monitor);
        std::string dependency;
        for (const Record& earlier : options.awaited) dependency += ':' + text_at(earlier.details, "/job_id");
        if (!dependency.empty())
            sbatch.argv.insert(sbatch.argv.begin() + 1,
                               {"--dependency=afterok" + dependency, "--kill-on-invalid-dep=yes"});
        return [sbatch](Record& record) { record.details["job_id"] = job_id_from(run_tool(sbatch)); };
    }

    void look(std::span<Record> jobs, const Monitor& monitor) override {
        const Queue queue{jobs, monitor};
        for (Record& record : jobs) {
            const fs::path folder = records().folder(record.id);
            if (const std::optional<Queue::Row> row = queue.find(record)) {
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
        const ToolResult answer = run_tool({{"scancel", row->id}});
        // scancel may exit with 0 although it has reached no controller.
        if (!answer.ok() || is_outage(answer))
            throw ToolError{"cannot cancel " + record.id + ": " + answer.complaint(), is_outage(answer)};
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
               !is_elsewhere(earlier, monitor);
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

    /// Slurm cancels a job whose dependency has failed, and soon forgets both.
    void blame_earlier_jobs(Record& record, const Monitor& monitor) {
        for (const std::string& id : record.job.value("after", std::vector<std::string>{})) {
            if (!records().has(id)) continue;
            Record earlier = records().load(id);
            if (!earlier.status.finished() && earlier.platform == record.platform) look({&earlier, 1}, monitor);
            if (!earlier.status.finished() || earlier.status.state == State::succeeded) continue;
            record.status = cancelled_by(id, earlier.status);
            record.sight = Sight::seen;
        }
    }

    /// sbatch can time out on a job that the controller takes all the same.
    static std::string job_id_from(const ToolResult& answer) {
        const std::string_view last_line = split(trimmed(answer.output), '\n').back();  // "ID" or "ID;CLUSTER"
        if (answer.ok()) return std::string{last_line.substr(0, last_line.find(';'))};
        if (is_outage(answer) && !answer.mentions({"connect failure", "temporarily unavailable"}))
            throw ToolError{answer.complaint(), false, SubmitFailure::unknown};
        throw ToolError{"Slurm refused the job: " + answer.complaint(), false,
                        is_full(answer) ? SubmitFailure::no_capacity : SubmitFailure::refused};
    }

    std::string cluster(const Monitor& monitor) {
        const std::lock_guard lock{mutex_};
        if (!cluster_) cluster_ = this_cluster(monitor);
        return *cluster_;
    }

    /// A record of release 0.1 names no cluster.
    bool is_elsewhere(const Record& record, const Monitor& monitor) {
        return record.details.contains("cluster") && record.details.at("cluster") != cluster(monitor);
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
        record.sight =
            record.details.contains("job_id") || fs::exists(folder / "marks") ? Sight::guessed : Sight::unsent;
        if (record.sight == Sight::unsent && is_young(record)) return;
        record.status = {
            State::failed,
            "it left no outcome: it was cancelled in the queue, its node failed, or the nodes do not see " +
                folder.native()};
    }

    std::mutex mutex_;
    std::optional<std::string> cluster_;
};

}  // namespace trainspec::detail::slurm
