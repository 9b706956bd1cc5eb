#pragma once

#include <pthread.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/warn.hpp>
#include <trainspec/task/job_environment.hpp>
#include <trainspec/task/metric_files.hpp>
#include <trainspec/task/metric_lines.hpp>
#include <trainspec/task/paths.hpp>
#include <trainspec/task/resolve.hpp>

namespace trainspec::detail {

/// Decides when reports are written. Each is written at once, unless they come so fast that this would slow the job.
class WriteBudget {
public:
    WriteBudget(double burst, double per_second) : burst_{burst}, per_second_{per_second}, left_{burst} {}

    [[nodiscard]] bool allows_write(double now) {
        left_ = std::min(burst_, left_ + std::max(now - std::exchange(last_, now), 0.0) * per_second_);
        if (left_ < 1) return false;
        left_ -= 1;
        return true;
    }

private:
    double burst_;
    double per_second_;
    double left_;
    double last_ = 0;
};

/// A stream to which reports are appended. If it fails, the training goes on after a warning.
struct ReportStream {
    Descriptor file;
    std::string held = {};

    void flush() {
        try {
            if (file) write_all(file.get(), held, "the metrics");
        } catch (const std::system_error& error) {
            warn(std::string{error.what()} + "; the later values are not kept there");
            file.close();
        }
        held.clear();
    }
};

/// Writes this process's reports for its launcher, for TensorBoard and, in a trial, for the search.
class MetricWriter {
public:
    /// It is never destroyed, since another thread may report while the program exits.
    static MetricWriter& instance() {
        static MetricWriter* const only = [] {
            made = new MetricWriter;
            static_cast<void>(std::atexit(flush_all));
            // A fork must not inherit the mutex while another thread holds it.
            ::pthread_atfork([] { made.load()->mutex_.lock(); }, [] { made.load()->mutex_.unlock(); },
                             [] { made.load()->restart_in_fork(); });
            return made.load();
        }();
        return *only;
    }

    /// Puts every report so far onto the disk.
    static void flush_all() {
        MetricWriter* const writer = made;
        if (writer == nullptr) return;
        const std::lock_guard lock{writer->mutex_};
        writer->flush_lines();
        writer->sync_events();
        writer->flush_trial();
    }

    void report(const MetricValue& metric) {
        if (!is_wanted_) return;
        const std::lock_guard lock{mutex_};
        const std::string& name = quoted(metric.name);
        if (lines_.file) add_to_line(name, metric);
        if (events_.file) add_event(metric);
        if (trial_) add_to_trial(name, metric);
        if (!has_flusher_ && (is_holding_ || has_unsynced_events_)) start_flusher();
    }

private:
    static constexpr std::chrono::milliseconds flush_interval{200};
    static constexpr double seconds_between_syncs = 60;

    MetricWriter() {
        const std::string named = lookup(hypertune_variable).value_or("");
        const bool is_trial =
            named.empty() ? lookup("CLOUD_ML_TRIAL_ID").has_value() : !named.ends_with(own_hypertune_file);
        if (!is_trial && !is_inside_a_job()) return;
        const Task task = find_task();
        const bool is_evaluator = task.role() == Role::evaluator && task.index() == 0;
        is_wanted_ = task.is_chief() || is_evaluator;
        if (is_wanted_ && is_trial) {
            trial_.emplace(fs::absolute(named.empty() ? "/tmp/hypertune/output.metrics" : named),
                           quoted(lookup("CLOUD_ML_TRIAL_ID").value_or("0")));
        }
        if (!is_wanted_ || !is_inside_a_job()) return;

        if (const std::optional<std::string> file = lookup(metrics_variable))
            lines_.file = Descriptor{::open(file->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
        is_in_log_ = !lines_.file;
        if (is_in_log_) {
            lines_.file = Descriptor{::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
            line_budget_ = {1000, 20};  // A cloud takes only so many lines a second.
        }
        shares_lines_ = !is_in_log_ && (is_evaluator || task.cluster().contains("evaluator"));
        open_events(is_evaluator);
    }

    static double now() {
        return std::chrono::duration<double>{std::chrono::system_clock::now().time_since_epoch()}.count();
    }

    /// The parent writes what it holds, and its flusher is no thread of the fork.
    void restart_in_fork() {
        lines_.held.clear();
        events_.held.clear();
        if (trial_) trial_->forget_reports();
        has_flusher_ = false;
        mutex_.unlock();
    }

    /// A trainer may never report again, so a thread writes what is held back. It runs only while something is.
    void start_flusher() {
        // A new thread inherits the mask, and the trainer's signals must go to the trainer's threads.
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        ::pthread_sigmask(SIG_SETMASK, &all, &before);
        try {
            std::thread{[this] { run_flusher(); }}.detach();
            has_flusher_ = true;
        } catch (const std::system_error&) {
            flush_held();
        }
        ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }

    void run_flusher() {
        for (bool goes_on = true; goes_on;) {
            std::this_thread::sleep_for(flush_interval);
            const std::lock_guard lock{mutex_};
            if (is_holding_) flush_held();
            if (has_unsynced_events_ && now() >= last_sync_ + seconds_between_syncs) sync_events();
            goes_on = has_unsynced_events_;
            has_flusher_ = goes_on;
        }
    }

    void flush_held() {
        flush_lines();
        events_.flush();
        flush_trial();
        is_holding_ = false;
    }

    /// True if a report may be written now. Otherwise it is left to the flusher.
    bool may_write(WriteBudget& budget, const MetricValue& metric) {
        if (budget.allows_write(metric.time)) return true;
        is_holding_ = true;
        return false;
    }

    /// Each job has a folder of its own, which TensorBoard shows as one run, and each process a file. TensorBoard
    /// follows only a run's newest file, so the evaluator has a run of its own, as under Estimator.
    void open_events(bool is_evaluator) {
        const Environment variables = job_environment();
        if (!lookup(variables, "AIP_TENSORBOARD_LOG_DIR")) return;
        try {
            fs::path folder = log_path() / fs::path{lookup(variables, "CLOUD_ML_JOB_ID").value_or("")}.filename();
            if (is_evaluator) folder /= "eval";
            make_folders(folder);
            last_sync_ = now();
            const std::string name =
                EventEncoder::file_prefix + std::to_string(last_sync_) + '.' + std::to_string(::getpid());
            events_.file = open_file(folder / name, O_WRONLY | O_CREAT | O_APPEND);
            encoder_.add_version(last_sync_, events_.held);
            events_.flush();
        } catch (const std::runtime_error& error) {
            warn(std::string{error.what()} + "; no events are written for TensorBoard");
        }
    }

    const std::string& quoted(std::string_view name) {
        if (const auto known = names_.find(name); known != names_.end()) return known->second;
        if (names_.size() == 10'000) names_.clear();
        return names_.emplace(name, Json(name).dump(-1, ' ', false, Json::error_handler_t::replace)).first->second;
    }

    /// A line stays below 4 KiB, so that a pipe takes it in one piece.
    void add_to_line(const std::string& name, const MetricValue& metric) {
        if (lines_.held.size() + name.size() > 3900) flush_lines();
        if (lines_.held.empty()) {
            lines_.held.append(metric_marker) += '[';
        } else {
            lines_.held += ',';
        }
        append_report(lines_.held, name, metric);
        if (may_write(line_budget_, metric)) flush_lines();
    }

    void flush_lines() {
        if (lines_.held.empty()) return;
        // Both streams may share a file, in which the line must not cut one of the trainer's own in two.
        if (is_in_log_) static_cast<void>(std::fflush(stdout));
        lines_.held += "]\n";
        // NFS has no atomic append, so two nodes would overwrite each other's lines.
        std::optional<WriteLock> lock;
        if (shares_lines_) lock.emplace(lines_.file.get());
        lines_.flush();
    }

    void add_event(const MetricValue& metric) {
        encoder_.add(metric, events_.held);
        if (may_write(event_budget_, metric) || events_.held.size() > 65'536) events_.flush();
        has_unsynced_events_ = true;
    }

    /// A mounted bucket gets a file only when that is synchronised or closed.
    void sync_events() {
        events_.flush();
        if (events_.file) ::fsync(events_.file.get());
        last_sync_ = now();
        has_unsynced_events_ = false;
    }

    void add_to_trial(const std::string& name, const MetricValue& metric) {
        trial_->add(name, metric);
        if (may_write(trial_budget_, metric)) trial_->flush();
    }

    void flush_trial() {
        try {
            if (trial_) trial_->flush();
        } catch (const std::system_error& error) {
            warn(error.what());
        }
    }

    static inline std::atomic<MetricWriter*> made{nullptr};

    std::mutex mutex_;
    bool is_wanted_ = false;
    bool is_holding_ = false;
    bool has_flusher_ = false;
    std::map<std::string, std::string, std::less<>> names_;  ///< Each as a JSON string.

    ReportStream lines_;
    WriteBudget line_budget_{10'000, 1000};
    bool is_in_log_ = false;
    bool shares_lines_ = false;

    ReportStream events_;
    WriteBudget event_budget_{10'000, 1000};
    EventEncoder encoder_;
    double last_sync_ = 0;
    bool has_unsynced_events_ = false;

    std::optional<TrialFile> trial_;
    WriteBudget trial_budget_{1000, 100};
};

}  // namespace trainspec::detail
