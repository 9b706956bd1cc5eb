#pragma once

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

#include <trainspec/engine/submit.hpp>

namespace trainspec::detail {

/// Submits, follows and cancels the jobs of one platform, by the same rules for all. Copies share their client.
///
///     const Driver driver{backend_of("local")};
///     const Record outcome = driver.follow(driver.submit(job, {}).record, sink, monitor);
class Driver {
public:
    explicit Driver(const Backend& backend, const JobRecords& records = JobRecords{})
        : Driver{backend, records, backend.connect(records)} {}

    Driver(const Backend& backend, JobRecords records, std::shared_ptr<Client> client)
        : backend_{backend}, records_{std::move(records)}, client_{std::move(client)} {}

    /// Throws `InvalidSpec` or a `PlatformError`. Unless its failure is `unknown`, neither a job nor a record is left.
    [[nodiscard]] Submission submit(const Job& job, const SubmitOptions& options) const {
        return Submitter{backend_, *client_, records_, job, options}.run();
    }

    [[nodiscard]] const Backend& backend() const { return backend_; }
    [[nodiscard]] Client& client() const { return *client_; }

    /// Asks each place once about its unfinished jobs. The jobs of a place that fails keep their status and are marked
    /// as hidden, and the first such failure is returned.
    [[nodiscard]] std::exception_ptr try_poll(std::span<Record> records, const Monitor& monitor) const {
        std::map<std::string, std::vector<Record*>> places;
        for (Record& record : records) {
            if (!record.status.finished()) places[client_->place_of(record)].push_back(&record);
        }
        std::exception_ptr failure;
        for (const auto& [place, group] : places) {
            try {
                poll_place(group, monitor);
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
        const Clock::Duration longest = backend_.is_remote ? poll_interval() : std::chrono::milliseconds{50};
        Clock::Duration pause{};
        const LogSink filter = without_metric_lines(sink);
        LogSink noting = [&](std::string_view lines) {
            if (!backend_.is_remote) pause = {};
            filter(lines);
        };
        noting.set_time = sink.set_time;
        const Client::LogReader read = sink ? client_->log_reader(noting, true, monitor) : nullptr;
        Retry looks{monitor, endless_retries};
        Retry reads{monitor, endless_retries};
        for (std::set<std::string> told;; client_->pause(record, pause, monitor)) {
            // The status comes first, so that the last read comes after the last line.
            if (looks.try_if_due([&] { poll({&record, 1}, monitor); })) refuse_hidden(record);
            bool has_all = !read;
            if (read) reads.try_if_due([&] { has_all = read(record); });
            if (after_each_poll) after_each_poll(record);
            if (record.status.finished() && has_all) return record;
            const std::string news = fmt::format("{}{}", to_string(record.status.state), details_of(record.status));
            if (!record.status.finished() && !record.status.message.empty() && told.insert(news).second)
                monitor.tell(news);
            pause = std::clamp<Clock::Duration>(2 * pause, longest / (backend_.is_remote ? 8 : 50), longest);
        }
    }

    /// Passes on the lines so far.
    void read_logs(const Record& record, const LogSink& sink, const Monitor& monitor) const {
        const LogSink filter = without_metric_lines(sink);
        const Client::LogReader read = client_->log_reader(filter, false, monitor);
        with_retries(monitor, [&] { return read(record); });
    }

    /// Asks the job to stop until the platform has heard it, and returns false if the job had finished. An interrupt
    /// ends the wait between two tries, but never a try. Another thread may be following the job.
    // NOLINTNEXTLINE(modernize-use-nodiscard): few callers care whether it had finished.
    bool cancel(const Record& record, const Monitor& monitor, RetryLimit limit = usual_retries,
                bool at_once = false) const {
        return !record.status.finished() &&
               with_retries(
                   monitor, [&] { return client_->stop(record, at_once, monitor.uninterruptible()); }, limit);
    }

private:
    static void refuse_hidden(const Record& record) {
        if (record.poll_result == PollResult::hidden)
            throw PlatformError{record.id + " cannot be seen from here: " + record.why_hidden};
    }

    void poll(std::span<Record> records, const Monitor& monitor) const {
        if (const std::exception_ptr failure = try_poll(records, monitor)) std::rethrow_exception(failure);
    }

    void poll_place(const std::vector<Record*>& group, const Monitor& monitor) const {
        std::vector<Record> fresh;
        fresh.reserve(group.size());
        for (const Record* record : group) fresh.emplace_back(*record).poll_result = PollResult::seen;
        client_->poll(fresh, monitor);
        for (std::size_t i = 0; i != group.size(); ++i) *group[i] = settled(*group[i], std::move(fresh[i]));
    }

    /// Stores what the platform has told, and never a guess. An outcome that another process has stored stands.
    [[nodiscard]] Record settled(const Record& old, Record fresh) const {
        if (fresh.poll_result == PollResult::stored ||
            (fresh.poll_result == PollResult::seen && summary(fresh) == summary(old)))
            return fresh;
        if (Record stored = records_.load(old.id); stored.status.finished()) return stored;
        return fresh.poll_result == PollResult::seen ? records_.keep(old, std::move(fresh)) : fresh;
    }

    Backend backend_;
    JobRecords records_;
    std::shared_ptr<Client> client_;
};

}  // namespace trainspec::detail
