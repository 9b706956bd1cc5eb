#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trainspec/cli/job_text.hpp>
#include <trainspec/cli/terminal.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/engine/metric_feed.hpp>
#include <trainspec/engine/sweeper.hpp>
#include <trainspec/task/processes.hpp>

namespace trainspec::detail::cli {

/// What a person wants to know beyond the state. The log is read only for a failed job, since it may be far away.
inline std::string status_details(const StoredJob& job, const Monitor& monitor) {
    const Record& record = job.record;
    std::string text = "  " + facts_of(record) + '\n';
    const auto add = [&text](std::string_view label, const std::string& value) {
        if (!value.empty()) text += fmt::format("  {:9} {}\n", label, printable(value));
    };
    add("submitted", record.created.substr(0, 19) + 'Z');
    add("known as", text_at(record.details, "/job_id"));
    add("command", fmt::format("{}", fmt::join(settings_of(job_in(record)).argv(), " ")));
    add("image", text_at(record.details, "/image"));
    add("output",
        record.details.value("model_uri", record.details.value("output_dir", record.job.value("output_dir", ""))));
    add("page", text_at(record.details, "/console_url"));
    add("repeats", text_at(record.origin, "/repeats/id"));

    Curves curves;
    MetricFeed feed{job, curves.sink(), MetricFeed::Events::on_this_machine};
    LastLines own{10};
    LastLines all{10};
    if (record.status.state == State::failed) {
        const LogSink sinks[] = {own.sink(record.status.replica), all.sink()};
        LogSink both = [&sinks](std::string_view lines) {
            for (const LogSink& sink : sinks) sink(lines);
        };
        both.set_time = [&sinks](Time time) {
            for (const LogSink& sink : sinks) sink.set_time(time);
        };
        job.follower.read_logs(record, feed.log_sink(both), monitor);
    }
    feed.read_files(record, monitor);
    for (const auto& [name, curve] : curves)
        add(printable(name), fmt::format("{:.6g} at step {}", curve.last, curve.step));
    for (const auto& [time, line] : (own.lines().empty() ? all : own).lines())
        text += fmt::format("  [{}] {}\n", line.replica, printable(line.text));
    return text;
}

inline Action define_status(CLI::App& flags, const Invocation& /*invocation*/) {
    return [id = add_job_id(flags)](const Invocation& invocation) {
        const Console& console = invocation.console;
        if (JobPoller poller; names_a_sweep(*id)) {
            const tune::SweepState sweep = tune::current_sweep(*id, poller, console.monitor());
            Outcomes{console, 1}.add(sweep);
            if (!sweep.is_finished && !tune::SweepStore{JobRecords{}}.is_taken(*id))
                PickUpAdvice{}.tell({*id}, console.monitor());
            return exit_success;
        }
        StoredJob job = open_job(*id, console);
        job.record = job.follower.refresh(job.record, console.monitor());
        print_status(job.record, console, silence_of(job.records, job.record));
        PickUpAdvice{}.tell(stalled_jobs(job, job.record), console.monitor());
        const EndCommand on_end{job.folder()};
        if (const std::optional<std::string> failure = on_end.failure())
            console.warning(fmt::format("its --on-end command {}; see {}", *failure, on_end.log_file().native()));
        if (console.json) return exit_success;
        console.out.write(attempt_lines(job.record, console.out));
        try {
            if (console.out.is_terminal()) console.out.write(status_details(job, console.monitor()));
        } catch (const std::runtime_error& error) {
            console.warning(error.what());
        }
        return exit_success;
    };
}

inline constexpr Verb status_verb{"status", "Print a job's state", false, define_status};

/// So that this process finds the platform's commands where the submit did. `job` is empty for a sweep.
inline void adopt_environment_of(const std::string& id, const std::optional<StoredJob>& job) {
    adopt_environment(job ? job->record.context : tune::SweepStore{JobRecords{}}.load(id).context);
}

inline Caretaker caretaker_of(const std::vector<std::optional<StoredJob>>& named, const Monitor& monitor) {
    std::vector<StoredJob> jobs;
    for (const std::optional<StoredJob>& job : named) {
        if (job) jobs.push_back(*job);
    }
    return {std::move(jobs), monitor, this_program()};
}

inline Action define_wait(CLI::App& flags, const Invocation& /*invocation*/) {
    return [ids = add_job_ids(flags, "Jobs or sweeps, by their ids or names")](const Invocation& invocation) {
        const Monitor monitor = invocation.console.monitor();
        const std::vector<std::optional<StoredJob>> jobs = open_jobs(*ids, invocation.console);
        if (jobs.size() == 1) adopt_environment_of(ids->front(), jobs[0]);
        Caretaker caretaker = caretaker_of(jobs, monitor);
        Outcomes outcomes{invocation.console, jobs.size()};
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            const std::optional<StoredJob>& job = jobs[i];
            if (job) {
                outcomes.add(caretaker.follow(*job));
            } else {
                adopt_environment_of((*ids)[i], job);
                outcomes.add(tune::await_sweep((*ids)[i], {.monitor = monitor, .command = this_program()}));
            }
        }
        return outcomes.finish();
    };
}

inline constexpr Verb wait_verb{"wait", "Wait for jobs and exit with their outcome", false, define_wait};

class LogsVerb {
public:
    static Action define(CLI::App& flags, const Invocation& /*invocation*/) {
        const auto verb = std::make_shared<LogsVerb>();
        flags.add_flag("-f,--follow", verb->follows_, "Follow the job until it has finished");
        add_single(flags, "--tail", verb->tail_, "N", "Begin with only the last N lines");
        flags
            .add_option("--replica", verb->replica_,
                        "Only the lines of a role, a replica or a process, such as worker-0")
            ->type_name("NAME");
        flags.add_flag("-t,--timestamps", verb->shows_times_, "Put the time in UTC before each line");
        return [verb, id = add_job_id(flags)](const Invocation& given) { return verb->run(*id, given.console); };
    }

private:
    int run(const std::string& id, const Console& console) {
        const std::optional<int> tail = count_flag("--tail", tail_);
        if (tail < 0 && tail) throw UsageError{"--tail is 0 or more"};
        if (tail) held_.emplace(static_cast<std::size_t>(*tail));
        const StoredJob job = open_job(id, console);
        const Monitor monitor = console.monitor();

        LogSink sink = [&](std::string_view lines) { take(lines, console); };
        if (tail || shows_times_) sink.set_time = [this](Time time) { time_ = time; };
        if (follows_) {
            PickUpAdvice advice;
            static_cast<void>(job.follower.follow(job.record, sink, monitor, [&](const Record& record) {
                release(console);
                advice.tell(stalled_jobs(job, record), monitor);
            }));
        } else {
            job.follower.read_logs(job.record, sink, monitor);
        }
        const bool hides_the_failure = tail_lacks(job.record.status.replica);
        release(console);
        if (hides_the_failure)
            console.note(fmt::format("{0} failed first; --replica {0} shows its lines", job.record.status.replica));
        if (!has_matched_ && !others_.empty())
            console.warning(fmt::format("no line is from {}; there are {}", shown(replica_), fmt::join(others_, ", ")));
        return exit_success;
    }

    /// Once one process has failed, the last lines are often the other processes' complaints of it.
    [[nodiscard]] bool tail_lacks(std::string_view replica) const {
        if (!held_ || held_->lines().empty() || replica.empty() || !replica_.empty()) return false;
        return std::none_of(held_->lines().begin(), held_->lines().end(),
                            [replica](const auto& held) { return is_part_of(held.second.replica, replica); });
    }

    void print(std::string_view lines, Time time, const Console& console) const {
        print_lines(lines, console, shows_times_ ? timestamp(time).substr(0, 19) + 'Z' : "");
    }

    void take(std::string_view lines, const Console& console) {
        if (replica_.empty() && !held_) return print(lines, time_, console);
        std::string kept;
        for_each_line(lines, [&](std::string_view replica, std::string_view text) {
            if (!is_part_of(replica, replica_)) {
                if (others_.size() < 8) others_.emplace(replica);
                return;
            }
            has_matched_ = true;
            if (held_) {
                held_->add(time_, replica, text);
            } else {
                kept += fmt::format("[{}] {}\n", replica, text);
            }
        });
        print(kept, time_, console);
    }

    void release(const Console& console) {
        if (!held_) return;
        for (const auto& [time, line] : held_->lines())
            print(fmt::format("[{}] {}\n", line.replica, line.text), time, console);
        held_.reset();
    }

    bool follows_ = false;
    bool shows_times_ = false;
    std::optional<std::string> tail_;
    std::string replica_;

    Time time_;
    std::optional<LastLines> held_;  ///< Until all that the job has printed so far has been read.
    bool has_matched_ = false;
    std::set<std::string> others_;
};

inline constexpr Verb logs_verb{"logs", "Print a job's logs", false, LogsVerb::define};

inline void request_cancel(const StoredJob& job, const Console& console) {
    try {
        if (!job.follower.cancel(job.record, console.monitor())) console.note(job.record.id + " had already finished");
    } catch (const std::runtime_error&) {
        if (job.records.is_cancelled(job.record.id))
            console.note("the cancel of " + job.record.id + " is stored, and is sent by whoever next reaches the job");
        throw;
    }
}

inline Action define_cancel(CLI::App& flags, const Invocation& /*invocation*/) {
    return [ids = add_job_ids(flags, "Jobs or sweeps, by their ids or names")](const Invocation& invocation) {
        const Console& console = invocation.console;
        const Monitor monitor = console.monitor();
        const std::vector<std::optional<StoredJob>> jobs = open_jobs(*ids, console, Namesakes::unfinished);

        if (jobs.size() == 1) adopt_environment_of(ids->front(), jobs[0]);

        // Every job is asked to stop before any is waited for, and one that cannot be asked holds up no other.
        std::set<std::size_t> unasked;
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            try {
                if (const std::optional<StoredJob>& job = jobs[i]) request_cancel(*job, console);
            } catch (const std::runtime_error& error) {
                if (jobs.size() == 1) throw;
                console.error(error.what());
                unasked.insert(i);
            }
        }
        // Only a controller can conclude that an attempt never arrived. It sends nothing for a cancelled job.
        Caretaker caretaker = caretaker_of(jobs, monitor);
        Outcomes outcomes{console, jobs.size()};
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            const std::optional<StoredJob>& job = jobs[i];
            if (unasked.contains(i)) continue;
            if (job) {
                outcomes.add(caretaker.follow(*job));
            } else {
                adopt_environment_of((*ids)[i], job);
                outcomes.add(tune::cancel_sweep((*ids)[i], monitor));
            }
        }
        outcomes.finish();
        return unasked.empty() ? exit_success : exit_failure;
    };
}

inline constexpr Verb cancel_verb{"cancel", "Stop jobs and wait until they have stopped", false, define_cancel};

}  // namespace trainspec::detail::cli
