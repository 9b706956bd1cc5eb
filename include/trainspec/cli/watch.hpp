#pragma once

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/cli/interrupts.hpp>
#include <trainspec/cli/job_view.hpp>
#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/sweep_formats.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/platform/metric_feed.hpp>
#include <trainspec/tune/sweep_control.hpp>

namespace trainspec::detail::cli {

/// Shows frames on a terminal's second page or, without a terminal, prints the lines that have changed.
class Display {
public:
    explicit Display(const Console& console) : console_{console} {
        if (Screen::is_possible(console)) screen_.emplace(console.out);
    }

    [[nodiscard]] bool has_screen() const { return screen_.has_value(); }

    void show(const std::vector<std::string>& lines) const {
        if (screen_) screen_->show(lines);
    }

    /// Prints the line unless it was the last one of that subject.
    void tell(const std::string& subject, const std::string& line) {
        if (screen_ || std::exchange(told_[subject], line) == line) return;
        console_.out.write(console_.json ? to_text({{"subject", subject}, {"text", line}}, -1) : line + '\n');
    }

    /// The last frame stays in view.
    void finish(const std::vector<std::string>& lines) {
        if (!screen_) return;
        screen_.reset();
        for (const std::string& line : lines) console_.out.write(fitted(line, Screen::size().columns) + '\n');
    }

private:
    const Console& console_;
    std::optional<Screen> screen_;
    std::map<std::string, std::string> told_;
};

inline int watch_job(const StoredJob& job, const Console& console, Monitor monitor) {
    JobView view{job.record};
    Display display{console};
    const auto frame = [&] { return view.lines(Screen::size(), console.out); };
    if (display.has_screen()) {
        monitor.progress = [&](std::string_view line) {
            view.news =
                line.ends_with(details_of(view.record.status)) && !view.record.status.message.empty() ? "" : line;
            display.show(frame());
        };
    }
    MetricFeed feed{job.records, view.curves.sink()};
    std::optional<StoredJob> run;
    Clock::Instant next_frame;
    Clock::Instant next_measure;
    const auto measure = [&](const Record& record) {
        const std::vector<StoredJob> runs = runs_of(job.records, record);
        // The same client must measure each time, since it compares with what it saw before.
        if (!runs.empty() && (!run || run->folder() != runs.back().folder())) run.emplace(runs.back());
        try {
            view.uses = run && record.status.state == State::running
                            ? run->driver.client().replicas(runs.back().record, monitor)
                            : ReplicaUses{};
        } catch (const PlatformError&) {
            view.uses = {};  // The next poll tells of an outage.
        }
    };
    const auto after_poll = [&](const Record& record) {
        const Clock::Instant now = monitor.clock.now();
        if (now < next_frame && !record.status.finished()) return;
        next_frame = now + std::chrono::milliseconds{display.has_screen() ? 250 : 1000};
        view.record = record;
        feed.read_files(record, monitor);
        if (display.has_screen() && (now >= next_measure || record.status.finished())) {
            measure(record);
            next_measure = monitor.clock.now() + 2 * std::min(poll_interval(), std::chrono::milliseconds{1000});
            view.news.clear();
        }
        if (display.has_screen()) display.show(frame());
        for (const auto& [name, curve] : view.curves)
            display.tell("metric " + name,
                         fmt::format("{} {:.6g} at step {}", printable(name), curve.last, curve.step));
        display.tell(record.id, describe(record, console.out));
    };
    const LogSink sink = feed.log_sink(display.has_screen() ? view.log.sink() : log_printer(console));
    const Record outcome = job.driver.follow(job.record, sink, monitor, after_poll);
    display.finish(frame());
    return exit_status_of(outcome);
}

/// Shows a table until `rows` says that it is the last. Its first row is the heading, and a row starts with its
/// subject.
inline void watch_table(const std::function<bool(std::vector<std::string>&)>& rows, const Console& console,
                        const Monitor& monitor) {
    Display display{console};
    for (;; monitor.sleep_until(monitor.clock.now() + poll_interval())) {
        std::vector<std::string> lines;
        const bool is_last = rows(lines);
        for (const std::string& line : lines) display.tell(line.substr(0, line.find(' ')), line);
        if (is_last) return display.finish(lines);
        if (const std::size_t room = Screen::size().rows; lines.size() > room)
            lines[room - 1] = fmt::format("and {} more", lines.size() - room + 1);
        display.show(lines);
    }
}

inline int watch_sweep(const std::string& id, const Console& console, const Monitor& monitor) {
    JobPoller poller;
    tune::SweepState sweep;
    const auto rows = [&](std::vector<std::string>& lines) {
        sweep = tune::current_sweep(id, poller, monitor);
        const std::string table = sweep_table(sweep);
        for (const std::string_view line : split(trimmed(table), '\n')) lines.emplace_back(line);
        if (!sweep.is_finished && !tune::SweepStore{JobRecords{}}.is_taken(id))
            lines.insert(lines.begin(), "nothing runs this sweep; wait " + id + " goes on with it");
        return sweep.is_finished;
    };
    watch_table(rows, console, monitor);
    return tune::has_succeeded(sweep.trials, sweep.study) ? exit_success : exit_failure;
}

/// A job stays in the table once it has ended, and the table ends with the last.
inline int watch_all(const Console& console, const Monitor& monitor) {
    const JobRecords stored;
    JobPoller poller;
    std::set<std::string> known;
    std::vector<Record> jobs;
    const bool shows_times = Screen::is_possible(console);  // Plain lines would each be printed again every second.
    const auto rows = [&](std::vector<std::string>& lines) {
        for (const std::string& id : stored.ids()) {
            try {
                if (known.insert(id).second && !stored.load(id).status.finished()) jobs.push_back(stored.load(id));
            } catch (const std::runtime_error&) {
                continue;  // `list` tells of a damaged record.
            }
        }
        poller.poll(jobs, monitor);
        std::sort(jobs.begin(), jobs.end(), [](const Record& a, const Record& b) {
            return std::tuple{a.status.finished(), b.created, b.id} < std::tuple{b.status.finished(), a.created, a.id};
        });
        for (const Record& job : jobs) {
            const std::string padding(9 - to_string(job.status.state).size(), ' ');
            lines.push_back(fmt::format("{:22} {}{}{} {}{}{}", job.id, describe(job.status.state, console.out),
                                        job.sight == Sight::hidden ? '?' : ' ', padding,
                                        shows_times ? facts_of(job) : "on " + place_of(job),
                                        job.status.message.empty() ? "" : ": ", printable(job.status.message)));
        }
        return std::all_of(jobs.begin(), jobs.end(), [](const Record& job) { return job.status.finished(); });
    };
    watch_table(rows, console, monitor);
    if (jobs.empty()) console.note("no job is queued or running");
    return exit_success;
}

inline Action define_watch(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto id = std::make_shared<std::string>();
    flags.add_option("ID", *id, "A job or a sweep; without one, all jobs that have not ended")->type_name("");
    flags.footer("Ctrl-C leaves the view, and the job goes on.");
    return [id](const Invocation& invocation) {
        const Console& console = invocation.console;
        const SignalQueue signals{unless_ignored({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP})};
        const Monitor monitor = monitor_for(console, signals);
        try {
            if (id->empty()) return watch_all(console, monitor);
            return tune::SweepStore{JobRecords{}}.has(*id) ? watch_sweep(*id, console, monitor)
                                                           : watch_job(open_job(*id, console), console, monitor);
        } catch (const Interrupted&) {
            return exit_success;
        }
    };
}

inline constexpr Verb watch_verb{"watch", "Show a job, a sweep or all jobs live", false, define_watch};

}  // namespace trainspec::detail::cli
