#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <stdexcept>
#include <string>
#include <string_view>

#include <trainspec/cli/curve.hpp>
#include <trainspec/cli/job_facts.hpp>
#include <trainspec/cli/last_lines.hpp>
#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/outcomes.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/platform/metric_feed.hpp>
#include <trainspec/tune/sweep_control.hpp>

namespace trainspec::detail::cli {

/// What a person wants to know beyond the state. The log is read only for a failed job, since it may be far away.
inline std::string status_details(const StoredJob& job, const Monitor& monitor) {
    const Record& record = job.record;
    std::string text = "  " + facts_of(record) + '\n';
    const auto add = [&text](std::string_view label, const std::string& value) {
        if (!value.empty()) text += fmt::format("  {:9} {}\n", label, printable(value));
    };
    add("submitted", record.created.substr(0, 19) + 'Z');
    add("command", fmt::format("{}", fmt::join(settings_of(job_in(record)).argv(), " ")));
    add("image", text_at(record.details, "/image"));
    add("output",
        record.details.value("model_uri", record.details.value("output_dir", record.job.value("output_dir", ""))));
    add("page", text_at(record.details, "/console_url"));
    add("repeats", text_at(record.origin, "/repeats/id"));

    Curves curves;
    MetricFeed feed{job.records, curves.sink()};
    feed.read_files(record, monitor);
    // A failure's message starts with the name of the replica that failed first, where the platform tells that.
    const std::string first = record.status.message.substr(0, record.status.message.find(' '));
    LastLines own{10};
    LastLines all{10};
    if (record.status.state == State::failed) {
        const LogSink sinks[] = {own.sink(first), all.sink()};
        LogSink both = [&sinks](std::string_view lines) { sinks[0](lines), sinks[1](lines); };
        both.set_time = [&sinks](Time time) { sinks[0].set_time(time), sinks[1].set_time(time); };
        job.driver.read_logs(record, feed.log_sink(both), monitor);
    }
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
            Outcomes{console, 1}.add(tune::current_sweep(*id, poller, console.monitor()));
            return exit_success;
        }
        StoredJob job = open_job(*id, console);
        job.record = job.driver.refresh(job.record, console.monitor());
        print_status(job.record, console);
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

}  // namespace trainspec::detail::cli
