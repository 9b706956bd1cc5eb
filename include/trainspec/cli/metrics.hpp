#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/job_text.hpp>
#include <trainspec/cli/terminal.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/engine/compare.hpp>
#include <trainspec/engine/metric_feed.hpp>
#include <trainspec/engine/sweeper.hpp>

namespace trainspec::detail::cli {

/// A heading, and then a row for each job with the arguments that differ and the last value of each metric.
inline std::vector<std::vector<tune::Value>> comparison_rows(const std::vector<ComparedJob>& jobs) {
    const auto text = [](std::string_view word) { return tune::Value{word, std::string{word}}; };
    std::set<std::string> arguments;
    std::set<std::string> metrics;
    for (const ComparedJob& job : jobs) {
        for (const auto& [name, value] : job.arguments) arguments.insert(name);
        for (const auto& [name, summary] : job.metrics) metrics.insert(name);
    }
    std::vector<std::vector<tune::Value>> rows{{text("job"), text("state")}};
    for (const std::string& name : arguments) rows[0].push_back(text(name));
    for (const std::string& name : metrics) rows[0].push_back(text(name));
    for (const ComparedJob& job : jobs) {
        std::vector<tune::Value> row{text(job.id), text(to_string(job.state))};
        for (const std::string& name : arguments) {
            const std::string word = job.arguments.contains(name) ? job.arguments.at(name) : "";
            const Json number = try_parse_json(word);
            row.push_back(number.is_number() ? tune::Value{number, word} : text(word));
        }
        for (const std::string& name : metrics) {
            const auto found = job.metrics.find(name);
            row.push_back(found == job.metrics.end()
                              ? text("")
                              : tune::Value{found->second.last, fmt::format("{}", found->second.last)});
        }
        rows.push_back(std::move(row));
    }
    return rows;
}

inline Json comparison_json(const std::vector<ComparedJob>& jobs) {
    Json all = Json::array();
    for (const ComparedJob& job : jobs) {
        Json metrics = Json::object();
        for (const auto& [name, one] : job.metrics) {
            metrics[name] = {
                {"count", one.count}, {"step", one.step}, {"last", one.last}, {"least", one.least}, {"most", one.most}};
        }
        all.push_back({{"id", job.id},
                       {"name", job.name},
                       {"state", to_string(job.state)},
                       {"arguments", job.arguments},
                       {"metrics", metrics}});
    }
    return all;
}

class MetricsVerb {
public:
    static Action define(CLI::App& flags, const Invocation& /*invocation*/) {
        const auto verb = std::make_shared<MetricsVerb>();
        flags.add_flag("--csv", verb->is_csv_, "Print every value, or the comparison, as CSV");
        flags.add_flag("-f,--follow", verb->follows_, "Follow the job until it has finished");
        flags.add_option("--name", verb->name_, "Only this metric")->type_name("NAME");
        flags.add_option("--tensorboard", verb->events_, "Write event files there, for tensorboard --logdir")
            ->type_name("FOLDER");
        const auto ids = add_job_ids(flags, "A job; or several jobs and sweeps, to compare them");
        return [verb, ids](const Invocation& given) { return verb->run(*ids, given.console); };
    }

private:
    [[nodiscard]] int run(std::vector<std::string> ids, const Console& console) const {
        const std::vector<std::optional<StoredJob>> named = open_jobs(ids, console);
        if (events_.empty() && named.size() == 1 && named[0]) return print(*named[0], console);
        if (events_.empty() && follows_) throw UsageError{"--follow takes one job; watch shows a sweep live"};
        std::vector<StoredJob> jobs;
        for (std::size_t i = 0; i != named.size(); ++i) {
            if (const std::optional<StoredJob>& job = named[i]) {
                jobs.push_back(*job);
            } else {
                add_trials(ids[i], jobs, console);
            }
        }
        return events_.empty() ? print_comparison(jobs, console) : write_events(jobs, console);
    }

    /// The trials of a platform's own tuner share one job.
    static void add_trials(const std::string& sweep, std::vector<StoredJob>& jobs, const Console& console) {
        JobPoller poller;
        std::set<std::string> added;
        for (const tune::Trial& trial : tune::current_sweep(sweep, poller, console.monitor()).trials) {
            if (JobRecords{}.has(trial.job) && added.insert(trial.job).second) jobs.emplace_back(trial.job);
        }
    }

    static std::string summary_of(const Curves& curves) {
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

    static void tell_if_full(std::size_t names, const Console& console) {
        if (names == most_summarised_metrics)
            console.note(fmt::format("only a job's first {} metrics are shown; --name shows any other", names));
    }

    /// JSON has no number for a value that is not finite, so that is null.
    static std::string row_of(const MetricValue& metric, bool is_json) {
        if (is_json)
            return std::string{trimmed(to_text(
                {{"name", metric.name}, {"step", metric.step}, {"value", metric.value}, {"time", metric.time}}, -1))};
        return fmt::format("{},{},{},{:.6f}\r\n", quote_csv({metric.name, std::string{metric.name}}), metric.step,
                           metric.value, metric.time);
    }

    [[nodiscard]] int print(const StoredJob& job, const Console& console) const {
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
        MetricFeed feed{job, take};
        feed.read(follows_, console.monitor());
        console.out.write(console.json ? text + "\n]\n" : is_csv_ || curves.empty() ? text : summary_of(curves));
        if (curves.empty())
            console.note(fmt::format("{} has reported no {}", job.record.id, name_.empty() ? "metric" : shown(name_)));
        if (!console.json && !is_csv_) tell_if_full(curves.size(), console);
        for (const std::string& name : feed.unmatched()) {
            if (name_.empty() || name == name_)
                console.note(fmt::format("the pattern of {} finds no value in the log", shown(name)));
        }
        return exit_success;
    }

    [[nodiscard]] int print_comparison(const std::vector<StoredJob>& jobs, const Console& console) const {
        const std::vector<ComparedJob> compared = compare(jobs, name_, console.monitor());
        if (console.json) {
            console.out.write(to_text(comparison_json(compared)));
        } else {
            console.out.write(is_csv_ ? csv_of(comparison_rows(compared)) : table_of(comparison_rows(compared), "-"));
        }
        std::size_t most = 0;
        for (const ComparedJob& job : compared) most = std::max(most, job.metrics.size());
        tell_if_full(most, console);
        return exit_success;
    }

    [[nodiscard]] int write_events(const std::vector<StoredJob>& jobs, const Console& console) const {
        for (const StoredJob& job : jobs) export_events(job, events_, console.monitor());
        console.note("now run: tensorboard --logdir " + quote_sh(events_));
        return exit_success;
    }

    bool is_csv_ = false;
    bool follows_ = false;
    std::string name_;
    std::string events_;
};

inline constexpr Verb metrics_verb{"metrics", "Print a job's metrics, or compare jobs", false, MetricsVerb::define};

}  // namespace trainspec::detail::cli
