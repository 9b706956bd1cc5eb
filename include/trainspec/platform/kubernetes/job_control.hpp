#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/format/job_json.hpp>
#include <trainspec/platform/client.hpp>
#include <trainspec/platform/job_records.hpp>
#include <trainspec/platform/kubernetes/logs.hpp>
#include <trainspec/platform/kubernetes/render.hpp>
#include <trainspec/platform/kubernetes/replies.hpp>

namespace trainspec::detail::kubernetes {

/// Without an operator nothing in the cluster knows that the roles belong together. So whoever first sees the outcome
/// keeps the logs and deletes the objects, which stops the roles that still run. Likewise, whoever sees that only a
/// part of a job with `retries` has been replaced deletes all its Jobs and makes them again.
class JobControl {
public:
    /// It serves all jobs in the record's context and namespace.
    JobControl(const JobRecords& records, const Record& record, const Monitor& monitor)
        : records_{records},
          kubectl_{text_at(record.details, "/context"), text_at(record.details, "/namespace"), monitor} {}

    [[nodiscard]] const Kubectl& kubectl() const { return kubectl_; }

    /// The objects of each of these jobs, from one call.
    [[nodiscard]] std::vector<JobObjects> objects_of(std::span<const Record> records) const {
        std::vector<std::string> bases;
        for (const Record& record : records) bases.push_back(text_at(record.details, "/base"));
        // It names only the kinds that were made, since the user may not be allowed the others.
        const std::string kinds =
            fmt::format("{}{}jobs,pods", std::any_of(records.begin(), records.end(), is_set) ? "jobsets," : "",
                        std::all_of(records.begin(), records.end(), is_set) ? "" : "services,");
        std::map<std::string, Json> items;
        for (Json& item :
             kubectl_.get({kinds, fmt::format("--selector={} in ({})", id_label, fmt::join(bases, ","))})) {
            Json& own = items[item.at("metadata").at("labels").value(id_label, "")];
            own.push_back(std::move(item));
        }
        std::vector<JobObjects> all;
        all.reserve(bases.size());
        for (std::size_t i = 0; i != bases.size(); ++i)
            all.emplace_back(std::move(items[bases[i]]), records[i].details.value("stopped", std::set<std::string>{}));
        return all;
    }

    [[nodiscard]] JobObjects objects_of(const Record& record) const { return std::move(objects_of({&record, 1})[0]); }

    void remove(const Record& record, bool waits) const {
        const std::string kinds = std::string{is_set(record) ? "jobsets" : "services,jobs"} +
                                  (record.details.value("has_files", false) ? ",configmaps" : "");
        kubectl_.output_of(
            {"delete", kinds, selector(record), "--cascade=foreground", waits ? "--timeout=5m" : "--wait=false"},
            "cannot delete the job's objects");
    }

    /// So that no process takes another's half-made or half-deleted job for one that the user has deleted.
    [[nodiscard]] Descriptor lock(const Record& record) const {
        Descriptor held = open_file(records_.folder(record.id) / "lock", O_RDWR | O_CREAT);
        retry_on_signal([&] { return ::flock(held.get(), LOCK_EX); });
        return held;
    }

    /// True if the job has come to an end by itself, and will not be started again.
    static bool has_ended(const Record& record, const JobObjects& now) {
        const Status status = status_of(record, now);
        return status.finished() && !can_restart(record, now, status);
    }

    /// Acts on the job's state, and stores it. `seen` was fetched without the lock, after `known` had been loaded.
    [[nodiscard]] Record advance(const Record& known, const JobObjects& seen) const {
        const Descriptor held = lock(known);
        Record record = records_.load(known.id);
        if (record.status.finished()) return record;
        // The outcome is written before anything is deleted, so that a failure in between loses neither.
        const fs::path outcome = records_.folder(record.id) / "outcome.json";
        if (fs::exists(outcome)) return conclude(record, read_record(parse_json(read_file(outcome))));

        Record fresh = record;
        fresh.status = status_of(record, seen);
        const bool is_steady = record.details == known.details && !record.details.contains("restarting") &&
                               !fresh.status.finished() && !can_restart(record, seen, fresh.status);
        if (is_steady) return records_.keep(record, explained(std::move(fresh), seen));

        const JobObjects now = objects_of(record);
        if (now.jobs().empty() && !now.is_wanted() && is_elsewhere(record)) {
            record.hide("it is on the Kubernetes cluster at " + text_at(record.details, "/server"));
            return record;
        }
        if (record.details.contains("restarting") && now.is_wanted()) return go_on_restarting(record, now);
        fresh.status = status_of(record, now);
        if (can_restart(record, now, fresh.status)) return begin_restart(record, now);
        if (!fresh.status.finished()) return records_.keep(record, explained(std::move(fresh), now));
        const bool is_cancelled = fresh.status.state == State::cancelled;
        if (!keep_logs(kubectl_, now.pods(), records_.folder(record.id) / "logs", is_cancelled)) {
            fresh.status.message +=
                std::string{fresh.status.message.empty() ? "" : "; "} + "the log of some pod was not kept";
        }
        if (const Json* chief = now.last_chief()) {
            const std::string message = exit_code_of(*chief) == 0 ? termination_message_of(*chief) : "";
            const std::string reports = replayed_hypertune(*chief, records_.folder(record.id) / "logs") + message;
            if (!reports.empty()) fresh.details["termination_message"] = reports;
        }
        if (!is_cancelled) write_file(outcome, to_text(write_record(fresh)));  // The cluster itself shows a cancel.
        return conclude(record, std::move(fresh));
    }

    static std::string selector(const Record& record) {
        return fmt::format("--selector={}={}", id_label, text_at(record.details, "/base"));
    }

private:
    static bool is_set(const Record& record) { return record.details.value("jobs", 0) == 0; }

    /// One context's name can mean another cluster on another machine.
    [[nodiscard]] bool is_elsewhere(const Record& record) const {
        return record.details.contains("server") && record.details.at("server") != kubectl_.place().at("server");
    }

    [[nodiscard]] Record conclude(const Record& old, Record finished) const {
        remove(old, true);
        return records_.keep(old, std::move(finished));
    }

    static int restarts_of(const Record& record) { return record.details.value("restarts", 0); }

    static Status status_of(const Record& record, const JobObjects& now) {
        if (record.details.contains("restarting") && now.is_wanted()) return record.status;
        Status status = now.status(record.details.value("jobs", std::size_t{0}), Ending::stored_in(record.details));
        status.attempt += restarts_of(record);
        return status;
    }

    /// Only a crash or an interruption is retried. The time limit and a worker that is late are final.
    static bool can_restart(const Record& record, const JobObjects& now, const Status& status) {
        const bool is_retryable =
            status.state == State::failed && (status.exit_code || status.cause == Cause::preempted);
        if (is_set(record) || (status.finished() && !is_retryable)) return false;
        const int failures = now.failures_since_restart();
        return failures != 0 && restarts_of(record) + failures <= record.job.value("retries", 0);
    }

    /// A restart takes several looks, since the old pods get time to save. Its first step is stored before any
    /// deletion.
    [[nodiscard]] Record begin_restart(const Record& record, const JobObjects& now) const {
        Record fresh = record;
        fresh.details["restarts"] = restarts_of(record) + now.failures_since_restart();
        fresh.details["restarting"] = true;
        fresh.details.erase("stopped");
        if (const Json& job = now.jobs().front(); job.contains("/spec/activeDeadlineSeconds"_json_pointer)) {
            const Time start =
                parse_timestamp(text_at(job, "/status/startTime")).value_or(std::chrono::system_clock::now());
            fresh.details["deadline"] =
                timestamp(start + std::chrono::seconds{job.at("spec").at("activeDeadlineSeconds").get<long long>()});
        }
        fresh.status = {State::running, restart_message(now.first_failure().message), {}, restarts_of(fresh) + 1};
        records_.save(fresh);
        return go_on_restarting(fresh, now);
    }

    [[nodiscard]] Record go_on_restarting(const Record& record, const JobObjects& now) const {
        if (!now.jobs().empty() || !now.pods().empty()) {
            keep_logs(kubectl_, now.pods(), records_.folder(record.id) / "logs");
            kubectl_.output_of({"delete", "jobs", selector(record), "--cascade=foreground", "--wait=false"},
                               "cannot delete the job's objects");
            remove_overdue_pods(now);
            return record;
        }
        const Job job = job_from_json(record.job);
        Settings settings = with_placeholders_replaced(settings_of(job), record.id);
        add_own_variables(record, settings);
        if (const std::optional<Time> deadline = parse_timestamp(text_at(record.details, "/deadline"))) {
            settings.timeout =
                std::max(std::chrono::ceil<std::chrono::seconds>(*deadline - std::chrono::system_clock::now()),
                         std::chrono::seconds{1});
        }
        const JobPlan again{job.cluster(),
                            settings,
                            record.id,
                            text_at(record.details, "/base"),
                            text_at(record.details, "/image"),
                            restarts_of(record)};
        kubectl_.output_of({"create", "--filename=-"}, "cannot start the job again",
                           kubernetes_list(workloads(again)).dump());
        Record fresh = record;
        fresh.details.erase("restarting");
        records_.save(fresh);
        return fresh;
    }

    /// A pod on a node that has gone is never reported as ended, and would hold its Job for ever.
    void remove_overdue_pods(const JobObjects& now) const {
        for (const Json& pod : now.pods()) {
            const std::optional<Time> due = parse_timestamp(text_at(pod, "/metadata/deletionTimestamp"));
            if (!due || std::chrono::system_clock::now() < *due + std::chrono::seconds{10}) continue;
            static_cast<void>(kubectl_.run(
                {"delete", "pod", text_at(pod, "/metadata/name"), "--force", "--grace-period=0", "--wait=false"}));
        }
    }

    /// Adds what a later poll could not tell, since a stopped pod vanishes. A quota or a missing service account leaves
    /// a Job without pods, and shows only in its events.
    [[nodiscard]] Record explained(Record record, const JobObjects& now) const {
        record.details.erase("stopped");
        if (!now.stopped().empty()) record.details["stopped"] = now.stopped();
        for (const Json& job : now.jobs()) {
            const bool has_pod = std::any_of(now.pods().begin(), now.pods().end(),
                                             [&job](const Json& pod) { return role_of(pod) == role_of(job); });
            if (has_pod || !record.status.message.empty()) continue;
            const std::string events =
                kubectl_
                    .run({"get", "events", "--output=json",
                          "--field-selector=reason=FailedCreate,involvedObject.name=" + text_at(job, "/metadata/name")})
                    .output;
            const std::string message = text_at(Json::parse(events, nullptr, false), "/items/0/message");
            if (!message.empty()) record.status.message = "its pods cannot be made: " + message;
        }
        return record;
    }

    const JobRecords& records_;
    Kubectl kubectl_;
};

}  // namespace trainspec::detail::kubernetes
