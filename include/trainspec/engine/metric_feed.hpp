#pragma once

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/warn.hpp>
#include <trainspec/engine/controller.hpp>
#include <trainspec/engine/event_feed.hpp>
#include <trainspec/engine/hypertune.hpp>
#include <trainspec/engine/log_metrics.hpp>
#include <trainspec/engine/logs.hpp>
#include <trainspec/task/metric_files.hpp>

namespace trainspec::detail {

/// Passes on each of a job's values once, in flat memory, wherever it runs.
///
/// A job that sees this machine's files appends its reports to `metrics` in its folder. Any other prints them into its
/// log. Values also come from patterns and from event files. A trainer may well give one metric in all three ways, so
/// a name is taken from only one: a pattern comes first, then reports, and then event files.
class MetricFeed {
public:
    /// What is read of TensorBoard's event files.
    enum class Events : unsigned char { all, on_this_machine, none };

    MetricFeed(StoredJob job, MetricSink take, Events events = Events::all)
        : job_{std::move(job)}, take_{std::move(take)}, events_{events} {
        add_patterns(job_in(job_.record));
        for (const Candidate& candidate : candidates_in(job_.record)) add_patterns(candidate.job);
    }

    // Its sinks point to it.
    MetricFeed(const MetricFeed&) = delete;
    MetricFeed& operator=(const MetricFeed&) = delete;
    MetricFeed(MetricFeed&&) = delete;
    MetricFeed& operator=(MetricFeed&&) = delete;
    ~MetricFeed() = default;

    /// A sink for the job's log, which passes the job's own lines on to `lines`.
    [[nodiscard]] LogSink log_sink(const LogSink& lines = [](std::string_view /*lines*/) {}) {
        LogSink sink = lines;
        if (!patterns_.empty()) {
            sink = [this, lines](std::string_view text) {
                for_each_line(text, [this](std::string_view process, std::string_view line) {
                    for (LogMetric& pattern : patterns_) pattern.read(process, line, time_of_line_);
                });
                lines(text);
            };
            sink.set_time = [this, set_time = lines.set_time](Time time) {
                time_of_line_ = seconds_since_1970(time);
                if (set_time) set_time(time);
            };
        }
        sink.take_metric = take_report_;
        return sink;
    }

    /// Why values of that metric may be missing, as after a corrupt record. It is empty if none is.
    [[nodiscard]] std::string gap_in(std::string_view name) const { return reported_.contains(name) ? "" : gap_; }

    /// The metrics whose patterns have taken no value from the log so far.
    [[nodiscard]] std::vector<std::string> unmatched() const {
        std::vector<std::string> names;
        for (const LogMetric& pattern : patterns_) {
            if (!pattern.has_matched()) names.push_back(pattern.name());
        }
        return names;
    }

    /// Reads what is new in the files. The log must have been read first.
    void read_files(const Record& record, const Monitor& monitor) {
        read_reports_in_files(record, monitor);
        for (const JobRun& run : runs_) {
            if (events_ != Events::none) readers_.at(run.folder()).events.read(run, events_ == Events::all, monitor);
        }
        if (record.status.finished()) flush_patterns();
        for (const std::string& complaint : std::exchange(untold_, {})) {
            if (monitor.alerts || monitor.progress) {
                monitor.alert("warning: " + complaint);
            } else {
                warn(complaint);
            }
        }
    }

    /// Every value so far or, with `follows`, to the end.
    void read(bool follows, const Monitor& monitor) {
        const LogSink sink = needs_log() ? log_sink() : nullptr;
        const auto after_poll = [&](const Record& record) {
            read_files(record, monitor);
            advice_.tell(stalled_jobs(job_, record), monitor);
        };
        if (follows) return static_cast<void>(job_.follower.follow(job_.record, sink, monitor, after_poll));
        const Record record = job_.follower.refresh(job_.record, monitor);
        if (sink) job_.follower.read_logs(record, sink, monitor);
        flush_patterns();
        read_files(record, monitor);
    }

private:
    struct Readers {
        LogTail own = {};
        LogTail kept = {};
        HypertuneReader reports;
        EventFeed events;
        Clock::Instant next_question = {};
    };

    /// Whether some of the values are, or may come to be, in the job's log.
    [[nodiscard]] bool needs_log() const {
        const std::string platform = shown_platform(job_.record);
        return !patterns_.empty() || platform == routed_platform || !backend_of(platform).shares_files ||
               job_.record.details.contains("rehearses");
    }

    [[nodiscard]] bool has_pattern(std::string_view name) const {
        return std::any_of(patterns_.begin(), patterns_.end(),
                           [name](const LogMetric& one) { return one.name() == name; });
    }

    void add_patterns(const Job& job) {
        for (const auto& [name, pattern] : settings_of(job)[option::metric]) {
            if (!has_pattern(name))
                patterns_.emplace_back(name, pattern, take_, [this](std::string_view text) { complain(text); });
        }
    }

    void flush_patterns() {
        for (LogMetric& pattern : patterns_) pattern.flush();
    }

    void complain(std::string_view text) {
        if (complaints_.emplace(text).second) untold_.emplace_back(text);
    }

    void take_report(const MetricValue& metric) {
        if (has_pattern(metric.name)) return;
        if (reported_.size() < 10'000 && !reported_.contains(metric.name)) reported_.emplace(metric.name);
        take_(metric);
    }

    [[nodiscard]] EventFeed event_feed() {
        return {[this](const MetricValue& metric) {
                    if (!has_pattern(metric.name) && !reported_.contains(metric.name)) take_(metric);
                },
                [this](std::string_view text) { complain(gap_ = text); }};
    }

    void read_reports_in_files(const Record& record, const Monitor& monitor) {
        if (record.route || runs_.empty()) runs_ = runs_of(job_.records, record);
        if (!record.route) runs_[0].record = record;
        for (const JobRun& run : runs_) {
            // The clocks of two machines may differ.
            const double since = static_cast<double>(std::chrono::system_clock::to_time_t(
                                     parse_timestamp(run.record.created).value_or(Time{}))) -
                                 86'400;
            if (!readers_.contains(run.folder()))
                readers_.emplace(run.folder(), Readers{.reports = HypertuneReader{since}, .events = event_feed()});
            Readers& place = readers_.at(run.folder());
            if (fs::exists(run.folder() / "metrics"))
                place.own.read(run.folder() / "metrics", [this](std::string_view lines) { read_lines(lines); });
            const LogSink kept = [&](std::string_view lines) { place.reports.read(lines, take_report_); };
            if (!reads_hypertune(run)) continue;
            if (fs::exists(run.folder() / kept_hypertune_file))
                place.kept.read(run.folder() / kept_hypertune_file, kept);
            read_hypertune(run, place, monitor);
        }
    }

    static std::string hypertune_file(const JobRun& run) {
        for (const Json& variable : run.record.job.value("env", Json::array())) {
            if (text_at(variable, "/name") == hypertune_variable) return text_at(variable, "/value");
        }
        if (run.driver.backend().shares_files) return run.folder() / own_hypertune_file;
        return run.record.origin.value("variables", Json::object()).value(hypertune_variable, "");
    }

    /// In a trial, `report_metric` writes that file too, and its reports must not come twice.
    static bool reads_hypertune(const JobRun& run) {
        const std::string file = hypertune_file(run);
        if (file.empty() || file.ends_with(own_hypertune_file)) return !file.empty();
        return run.driver.backend().shares_files
                   ? !fs::exists(run.folder() / "metrics") && !run.record.details.contains("rehearses") &&
                         (run.record.status.finished() || is_python_job(run))
                   : is_python_job(run);
    }

    static bool is_python_job(const JobRun& run) { return starts_python(settings_of(job_in(run.record)).argv()); }

    void read_lines(std::string_view lines) const {
        for (const std::string_view line : split(lines, '\n')) {
            // A kill may have cut a line short, and the next attempt's first line then goes on from there.
            if (const std::size_t at = line.rfind(metric_marker); at != std::string_view::npos)
                read_reports(line.substr(at + metric_marker.size()), take_report_);
        }
    }

    /// What a remote job's file has is kept here, since the file will soon have other reports, or be gone.
    void read_hypertune(const JobRun& run, Readers& place, const Monitor& monitor) const {
        const Backend& backend = run.driver.backend();
        const std::string file = hypertune_file(run);
        if (backend.shares_files) return static_cast<void>(place.reports.read(read_hypertune_file(file), take_report_));
        if (!run.record.status.finished() && monitor.clock.now() < place.next_question) return;
        place.next_question = monitor.clock.now() + 2 * poll_interval();
        try {
            const std::string fresh = place.reports.read(fetch_hypertune(run, file, monitor), take_report_);
            if (!fresh.empty()) try_append(run.folder() / kept_hypertune_file, fresh);
        } catch (const PlatformError& error) {
            monitor.tell(std::string{"the reports of hypertune cannot be read: "} + error.what());
        }
    }

    static std::string fetch_hypertune(const JobRun& run, const std::string& file, const Monitor& monitor) {
        const Record& record = run.record;
        const MetricRoute route = run.driver.backend().metrics;
        if (route == MetricRoute::status) {
            return record.status.state == State::running ? run.driver.client().read_in_chief(record, file, monitor)
                                                         : text_at(record.details, "/termination_message");
        }
        std::string uri = text_at(record.details, "/checkpoint_uri") + '/' + fs::path{file}.filename().native();
        for (const UriScheme* scheme : listed_uri_schemes) {
            const std::string mount = std::string{scheme->mount} + '/';
            if (route == MetricRoute::bucket && mount != "/" && file.starts_with(mount))
                uri = fmt::format("{}://{}", scheme->name, file.substr(mount.size()));
        }
        if (!is_uri(uri)) return "";
        const std::unique_ptr<ObjectStore> store = open_store(uri, monitor);
        const std::optional<Object> object = store->find(ObjectPath::of(uri));
        if (!object) return "";
        const ScratchFolder scratch;
        store->download(*object, scratch.path() / "reports", [](std::uint64_t /*bytes*/) {});
        return read_hypertune_file(scratch.path() / "reports");
    }

    StoredJob job_;
    MetricSink take_;
    MetricSink take_report_ = [this](const MetricValue& metric) { take_report(metric); };
    Events events_;
    std::vector<LogMetric> patterns_;
    double time_of_line_ = 0;
    std::set<std::string, std::less<>> reported_;  ///< The names that reports have had.
    std::set<std::string> complaints_;
    std::vector<std::string> untold_;
    std::string gap_;  ///< The last complaint about the event files.
    std::vector<JobRun> runs_;
    PickUpAdvice advice_;
    std::map<fs::path, Readers> readers_;
};

/// Writes all of a job's values so far as one of TensorBoard's runs, in `folder/ID`.
inline void export_events(const StoredJob& job, const fs::path& folder, const Monitor& monitor) {
    make_folders(folder / job.record.id);
    AtomicFile file{folder / job.record.id / (std::string{EventEncoder::file_prefix} + "0.trainspec")};
    EventEncoder encoder;
    std::string records;
    encoder.add_version(0, records);
    MetricFeed{job,
               [&](const MetricValue& metric) {
                   encoder.add(metric, records);
                   if (records.size() > 65'536) file.write(std::exchange(records, {}));
               }}
        .read(false, monitor);
    file.write(records);
    file.commit();
}

}  // namespace trainspec::detail
