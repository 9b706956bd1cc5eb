#pragma once

#include <fmt/format.h>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/engine/controller.hpp>
#include <trainspec/engine/hypertune.hpp>
#include <trainspec/engine/logs.hpp>
#include <trainspec/task/metric_files.hpp>

namespace trainspec::detail {

/// Passes on each of a job's reports once, in flat memory, wherever it runs.
///
/// A job that sees this machine's files appends them to `metrics` in its folder. Any other prints them into its log.
class MetricFeed {
public:
    MetricFeed(JobRecords records, MetricSink take) : records_{std::move(records)}, take_{std::move(take)} {}

    /// Whether some of the reports are, or may come to be, in the job's log.
    static bool needs_log(const Record& record) {
        const std::string platform = shown_platform(record);
        return platform == routed_platform || !backend_of(platform).shares_files ||
               record.details.contains("rehearses");
    }

    /// A sink for the job's log, which passes the job's own lines on to `lines`.
    [[nodiscard]] LogSink log_sink(LogSink lines = [](std::string_view /*lines*/) {}) const {
        lines.take_metric = take_;
        return lines;
    }

    /// Reads what is new in the files.
    void read_files(const Record& record, const Monitor& monitor) {
        if (record.route || runs_.empty()) runs_ = runs_of(records_, record);
        if (!record.route) runs_[0].record = record;
        for (const JobRun& run : runs_) {
            // The clocks of two machines may differ.
            const double since = static_cast<double>(std::chrono::system_clock::to_time_t(
                                     parse_timestamp(run.record.created).value_or(Time{}))) -
                                 86'400;
            Readers& place =
                readers_.try_emplace(run.folder(), Readers{.reports = HypertuneReader{since}}).first->second;
            if (fs::exists(run.folder() / "metrics"))
                place.own.read(run.folder() / "metrics", [this](std::string_view lines) { read_lines(lines); });
            const LogSink kept = [&](std::string_view lines) { place.reports.read(lines, take_); };
            if (!reads_hypertune(run)) continue;
            if (fs::exists(run.folder() / kept_hypertune_file))
                place.kept.read(run.folder() / kept_hypertune_file, kept);
            read_hypertune(run, place, monitor);
        }
    }

    /// Every report so far or, with `follows`, to the end.
    void read(const StoredJob& job, bool follows, const Monitor& monitor) {
        const LogSink sink = needs_log(job.record) ? log_sink() : nullptr;
        const auto after_poll = [&](const Record& record) {
            read_files(record, monitor);
            advice_.tell(stalled_jobs(job, record), monitor);
        };
        if (follows) return static_cast<void>(job.follower.follow(job.record, sink, monitor, after_poll));
        const Record record = job.follower.refresh(job.record, monitor);
        read_files(record, monitor);
        if (sink) job.follower.read_logs(record, sink, monitor);
    }

private:
    struct Readers {
        LogTail own = {};
        LogTail kept = {};
        HypertuneReader reports;
        Clock::Instant next_question = {};
    };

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
                read_reports(line.substr(at + metric_marker.size()), take_);
        }
    }

    /// What a remote job's file has is kept here, since the file will soon have other reports, or be gone.
    void read_hypertune(const JobRun& run, Readers& place, const Monitor& monitor) const {
        const Backend& backend = run.driver.backend();
        const std::string file = hypertune_file(run);
        if (backend.shares_files) return static_cast<void>(place.reports.read(read_hypertune_file(file), take_));
        if (!run.record.status.finished() && monitor.clock.now() < place.next_question) return;
        place.next_question = monitor.clock.now() + 2 * poll_interval();
        try {
            const std::string fresh = place.reports.read(fetch_hypertune(run, file, monitor), take_);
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

    JobRecords records_;
    MetricSink take_;
    std::vector<JobRun> runs_;
    PickUpAdvice advice_;
    std::map<fs::path, Readers> readers_;
};

/// Writes all of a job's reports so far as one of TensorBoard's runs, in `folder/ID`.
inline void export_events(const StoredJob& job, const fs::path& folder, const Monitor& monitor) {
    make_folders(folder / job.record.id);
    AtomicFile file{folder / job.record.id / (std::string{EventEncoder::file_prefix} + "0.trainspec")};
    EventEncoder encoder;
    std::string records;
    encoder.add_version(0, records);
    MetricFeed{job.records,
               [&](const MetricValue& metric) {
                   encoder.add(metric, records);
                   if (records.size() > 65'536) file.write(std::exchange(records, {}));
               }}
        .read(job, false, monitor);
    file.write(records);
    file.commit();
}

}  // namespace trainspec::detail
