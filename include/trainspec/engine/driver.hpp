#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/backend.hpp>
#include <trainspec/task/metric_lines.hpp>

namespace trainspec::detail {

/// Follows and cancels jobs, by the same rules on every platform. It starts no work. Copies share their tracker.
class Follower {
public:
    /// `is_remote` is false if polls cost nothing, so that they may come often.
    Follower(JobRecords records, std::shared_ptr<Tracker> tracker, bool is_remote)
        : records_{std::move(records)}, tracker_{std::move(tracker)}, is_remote_{is_remote} {}

    [[nodiscard]] const JobRecords& records() const { return records_; }
    [[nodiscard]] Tracker& tracker() const { return *tracker_; }
    [[nodiscard]] bool is_remote() const { return is_remote_; }

    /// Polls each batch of unfinished jobs once. The jobs of a batch that fails keep their status and are marked
    /// as hidden, and the first such failure is returned.
    [[nodiscard]] std::exception_ptr try_poll(std::span<Record> records, const Monitor& monitor) const {
        std::map<std::string, std::vector<Record*>> batches;
        for (Record& record : records) {
            if (!record.status.finished()) batches[tracker_->batch_of(record)].push_back(&record);
        }
        std::exception_ptr failure;
        for (const auto& [batch, group] : batches) {
            try {
                poll_batch(group, monitor);
            } catch (const Interrupted&) {
                throw;
            } catch (const std::exception& error) {
                for (Record* record : group) record->hide(error.what());
                if (!failure) failure = std::current_exception();
            }
        }
        return failure;
    }

    /// The record with its status as of now, unless it is hidden.
    [[nodiscard]] Record refresh(Record record, const Monitor& monitor) const {
        with_retries(
            monitor,
            [&] {
                poll({&record, 1}, monitor);
            },
            brief_retries);
        return record;
    }

    /// The same for several jobs, and it waits out any outage. It throws if one cannot be seen from here.
    void await_news(std::span<Record> records, const Monitor& monitor) const {
        with_retries(
            monitor, [&] { poll(records, monitor); }, endless_retries);
        for (const Record& record : records) refuse_hidden(record);
    }

    /// Returns once the job has finished and, if there is a sink, its last line has been passed on. While the platform
    /// does not answer the logs go on, and the other way round.
    [[nodiscard]] Record follow(Record record, const LogSink& sink, const Monitor& monitor,
                                const std::function<void(const Record&)>& after_each_poll = nullptr) const {
        const Clock::Duration longest = is_remote_ ? poll_interval() : std::chrono::milliseconds{50};
        Clock::Duration pause{};
        const LogSink filter = without_metric_lines(sink);
        LogSink noting = [&](std::string_view lines) {
            if (!is_remote_) pause = {};
            filter(lines);
        };
        noting.set_time = sink.set_time;
        const Tracker::LogReader read = sink ? tracker_->log_reader(noting, true, monitor) : nullptr;
        Retry polls{monitor, endless_retries};
        Retry reads{monitor, endless_retries};
        for (std::set<std::string> told;; tracker_->pause(record, pause, monitor)) {
            // The status comes first, so that the last read comes after the last line.
            if (polls.try_if_due([&] { poll({&record, 1}, monitor); })) refuse_hidden(record);
            bool has_all = !read;
            if (read) reads.try_if_due([&] { has_all = read(record); });
            if (after_each_poll) after_each_poll(record);
            if (record.status.finished() && has_all) return record;
            const std::string news = fmt::format("{}{}", to_string(record.status.state), details_of(record.status));
            if (!record.status.finished() && !record.status.message.empty() && told.insert(news).second)
                monitor.tell(news);
            pause = std::clamp<Clock::Duration>(2 * pause, longest / (is_remote_ ? 8 : 50), longest);
        }
    }

    /// Passes on the lines so far.
    void read_logs(const Record& record, const LogSink& sink, const Monitor& monitor) const {
        const LogSink filter = without_metric_lines(sink);
        const Tracker::LogReader read = tracker_->log_reader(filter, false, monitor);
        with_retries(monitor, [&] { return read(record); });
    }

    /// Stores the goal that the job be cancelled, and then stops it. Returns false if the job had finished.
    // NOLINTNEXTLINE(modernize-use-nodiscard): few callers care whether it had finished.
    bool cancel(const Record& record, const Monitor& monitor, RetryLimit limit = usual_retries,
                bool at_once = false) const {
        // The job is stopped even if the goal cannot be stored.
        if (!record.status.finished()) records_.mark_cancelled(record.id);
        return stop(record, monitor, limit, at_once);
    }

    /// Asks the job to stop until the platform has heard it, and returns false if the job had finished. An interrupt
    /// ends the wait between two tries, but never a try. Another thread may be following the job.
    // NOLINTNEXTLINE(modernize-use-nodiscard): few callers care whether it had finished.
    bool stop(const Record& record, const Monitor& monitor, RetryLimit limit, bool at_once = false) const {
        if (record.status.finished()) return false;
        const bool was_alive = with_retries(
            monitor, [&] { return tracker_->stop(record, at_once, monitor.uninterruptible()); }, limit);
        if (!was_alive) return false;  // A job whose request is still under way has not been told.
        const Descriptor receipt{::open(stop_receipt(record).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
        ::futimens(receipt.get(), nullptr);
        return true;
    }

private:
    static void refuse_hidden(const Record& record) {
        if (record.poll_result == PollResult::hidden)
            throw PlatformError{record.id + " cannot be seen from here: " + record.why_hidden};
    }

    void poll(std::span<Record> records, const Monitor& monitor) const {
        if (const std::exception_ptr failure = try_poll(records, monitor)) std::rethrow_exception(failure);
    }

    void poll_batch(const std::vector<Record*>& group, const Monitor& monitor) const {
        std::vector<Record> fresh;
        fresh.reserve(group.size());
        for (const Record* record : group) fresh.emplace_back(*record).poll_result = PollResult::seen;
        tracker_->poll(fresh, monitor);
        for (std::size_t i = 0; i != group.size(); ++i) *group[i] = settled(*group[i], std::move(fresh[i]));
        for (const Record* record : group) repeat_cancel(*record, monitor);
    }

    /// The time of this file is when the platform last took a request to stop the job.
    [[nodiscard]] fs::path stop_receipt(const Record& record) const { return records_.folder(record.id) / "stop-sent"; }

    /// A cancel stands until the platform confirms it, so whoever finds the job alive sends it again.
    void repeat_cancel(const Record& record, const Monitor& monitor) const {
        if (record.status.finished() || !is_certain(record.poll_result) || !records_.is_cancelled(record.id)) return;
        std::error_code absent;
        const fs::file_time_type sent = fs::last_write_time(stop_receipt(record), absent);
        if (!absent && fs::file_time_type::clock::now() - sent < std::chrono::seconds{30}) return;
        try {
            stop(record, monitor, {1});
        } catch (const std::runtime_error& error) {
            monitor.alert(fmt::format("{} is to be cancelled, but {}", record.id, error.what()));
        }
    }

    /// Stores what the platform has told, and never a guess. An outcome that another process has stored stands.
    [[nodiscard]] Record settled(const Record& old, Record fresh) const {
        if (fresh.poll_result == PollResult::stored ||
            (fresh.poll_result == PollResult::seen && summary(fresh) == summary(old)))
            return fresh;
        if (Record stored = records_.load(old.id); stored.status.finished()) return stored;
        return fresh.poll_result == PollResult::seen ? records_.keep(old, std::move(fresh)) : fresh;
    }

    JobRecords records_;
    std::shared_ptr<Tracker> tracker_;
    bool is_remote_;
};

/// The follower of one platform, with the rest of that platform's steps.
class Driver : public Follower {
public:
    explicit Driver(const Backend& backend, const JobRecords& records = JobRecords{})
        : Driver{backend, records, backend.connect(records)} {}

    Driver(const Backend& backend, JobRecords records, std::shared_ptr<Client> client)
        : Follower{std::move(records), client, backend.is_remote}, backend_{backend}, client_{std::move(client)} {}

    [[nodiscard]] const Backend& backend() const { return backend_; }
    [[nodiscard]] Client& client() const { return *client_; }

private:
    Backend backend_;
    std::shared_ptr<Client> client_;
};

}  // namespace trainspec::detail
