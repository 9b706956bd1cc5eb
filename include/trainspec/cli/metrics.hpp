#pragma once

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/cli/curve.hpp>
#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/sweep_formats.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/platform/metric_feed.hpp>
#include <trainspec/tune/sweep_control.hpp>

namespace trainspec::detail::cli {

class MetricsVerb {
public:
    static Action define(CLI::App& flags, const Invocation& /*invocation*/) {
        const auto verb = std::make_shared<MetricsVerb>();
        flags.add_flag("--csv", verb->is_csv_, "Print every value as CSV");
        flags.add_flag("-f,--follow", verb->follows_, "Go on until the job has finished");
        flags.add_option("--name", verb->name_, "Only this metric")->type_name("NAME");
        flags.add_option("--tensorboard", verb->events_, "Write event files there, for tensorboard --logdir")
            ->type_name("FOLDER");
        const auto ids = add_job_ids(flags, "The job; with --tensorboard, any number of jobs and sweeps");
        return [verb, ids](const Invocation& given) {
            return verb->events_.empty() ? verb->print(*ids, given.console) : verb->write_events(*ids, given.console);
        };
    }

private:
    static std::string table_of(const Curves& curves) {
        std::size_t width = 6;
        for (const auto& [name, curve] : curves) width = std::max(width, count_characters(shown(name)));
        std::string table = fmt::format("{:{}}  {:>8}  {:>9}  {:>11}  {:>11}  {:>11}\n", "METRIC", width, "VALUES",
                                        "LAST STEP", "LAST", "LEAST", "MOST");
        for (const auto& [name, curve] : curves) {
            const auto end = [](double value) { return std::isfinite(value) ? fmt::format("{:.6g}", value) : "-"; };
            table += fmt::format("{:{}}  {:>8}  {:>9}  {:>11.6g}  {:>11}  {:>11}\n", shown(name), width, curve.count,
                                 curve.step, curve.last, end(curve.least), end(curve.most));
        }
        return table;
    }

    /// JSON has no number for a value that is not finite, so that is null.
    static std::string row_of(const MetricValue& metric, bool is_json) {
        if (is_json)
            return std::string{trimmed(to_text(
                {{"name", metric.name}, {"step", metric.step}, {"value", metric.value}, {"time", metric.time}}, -1))};
        return fmt::format("{},{},{},{:.6f}\r\n", quote_csv({metric.name, std::string{metric.name}}), metric.step,
                           metric.value, metric.time);
    }

    [[nodiscard]] int print(const std::vector<std::string>& ids, const Console& console) const {
        if (ids.size() != 1) throw UsageError{"metrics shows one job; to compare several, add --tensorboard FOLDER"};
        const StoredJob job = open_job(ids[0], console);
        Curves curves;
        const MetricSink summarise = curves.sink();
        std::string text = console.json ? "[" : is_csv_ ? "name,step,value,time\r\n" : "";
        const auto take = [&](const MetricValue& metric) {
            if (!name_.empty() && metric.name != name_) return;
            if (console.json) text += curves.empty() ? "\n" : ",\n";
            if (console.json || is_csv_) text += row_of(metric, console.json);
            if (follows_ || text.size() > 65'536) console.out.write(std::exchange(text, {}));
            summarise(metric);
        };
        MetricFeed{job.records, take}.read(job, follows_, console.monitor());
        console.out.write(console.json ? text + "\n]\n" : is_csv_ || curves.empty() ? text : table_of(curves));
        if (curves.empty())
            console.note(fmt::format("{} has reported no {}", job.record.id, name_.empty() ? "metric" : shown(name_)));
        return exit_success;
    }

    [[nodiscard]] int write_events(const std::vector<std::string>& ids, const Console& console) const {
        const std::vector<std::optional<StoredJob>> jobs = open_jobs(ids, console);
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            if (const std::optional<StoredJob>& job = jobs[i]) {
                export_events(*job, events_, console.monitor());
                continue;
            }
            JobPoller poller;
            for (const tune::Trial& trial : tune::current_sweep(ids[i], poller, console.monitor()).trials) {
                if (JobRecords{}.has(trial.job)) export_events(StoredJob{trial.job}, events_, console.monitor());
            }
        }
        console.note("now run: tensorboard --logdir " + quote_sh(events_));
        return exit_success;
    }

    bool is_csv_ = false;
    bool follows_ = false;
    std::string name_;
    std::string events_;
};

inline constexpr Verb metrics_verb{"metrics", "Print the values that a job has reported", false, MetricsVerb::define};

}  // namespace trainspec::detail::cli
