#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/locks.hpp>
#include <trainspec/engine/driver.hpp>
#include <trainspec/engine/step.hpp>

// Following a job that has a route. Each attempt has a record of its own, which is an ordinary job's. Only the process
// that holds the job's `lock` file may change the route.

namespace trainspec::detail {

/// The smallest `max_cost` that any candidate gives.
inline std::optional<double> common_cap(const std::vector<Candidate>& candidates) {
    std::optional<double> least;
    for (const Candidate& candidate : candidates) {
        if (const std::optional<double> cap = settings_of(candidate.job)[option::max_cost])
            least = std::min(least.value_or(*cap), *cap);
    }
    return least;
}

inline JobTerms terms_of(const std::vector<Candidate>& candidates) {
    JobTerms terms{.candidates = {},
                   .max_cost = common_cap(candidates),
                   .waits_for_others = !settings_of(candidates.at(0).job)[option::after].empty(),
                   .poll_interval = poll_interval()};
    for (const auto& [name, platform, job] : candidates) {
        const Backend& backend = backend_of(platform);
        const Settings settings = settings_of(job);
        JobTerms::Candidate& own = terms.candidates.emplace_back(JobTerms::Candidate{name});
        own.retries = static_cast<int>(settings.retries.value_or(0));
        own.patience = settings[option::patience].value_or(own.patience);
        own.checkpoints = backend.checkpoints(settings);
        if (const std::optional<Cost> rate = cost_on(backend, job)) own.usd_per_hour = rate->usd_per_hour;
    }
    return terms;
}

/// Its holder is the job's controller.
inline LivenessLock controller_lock(const JobRecords& records, const std::string& id) {
    return {records.folder(id) / "controller.lock"};
}

/// Keeps each driver, since a client keeps its login. Threads may share it.
class DriverCache {
public:
    const Driver& get(const std::string& platform, const JobRecords& records) {
        const std::lock_guard lock{mutex_};
        return drivers_.try_emplace(platform + records.root().native(), backend_of(platform), records).first->second;
    }

private:
    std::mutex mutex_;
    std::map<std::string, Driver> drivers_;
};

/// Carries out those actions of `step` that start no work. The caller holds the job's lock.
class RouteEffects : public JobEffects {
public:
    /// `poll_other` updates the record of any other job.
    RouteEffects(JobRecords records, const std::string& id, Monitor monitor, DriverCache& drivers,
                 std::function<void(Record&)> poll_other)
        : records_{std::move(records)},
          record_{records_.load(id)},
          monitor_{std::move(monitor)},
          drivers_{drivers},
          poll_other_{std::move(poll_other)} {}

    /// Returns the record as it is to be shown.
    Record run_round(ControllerEffects* controller) {
        JobState state{record_.status, route()};
        doubt_.reset();
        detail::run_round(state, terms_, *this, controller);
        Record shown = record_;
        shown.poll_result = PollResult::stored;
        if (!doubt_ || shown.status.finished()) return shown;
        if (doubt_->poll_result == PollResult::hidden) shown.hide(doubt_->why_hidden);
        if (doubt_->poll_result == PollResult::guessed && !route().attempts.back().withdrawn_at) {
            shown.status = doubt_->status;
            shown.poll_result = PollResult::guessed;
        }
        return shown;
    }

    [[nodiscard]] bool needs_controller() {
        return detail::needs_controller({record_.status, route()}, terms_, is_cancelled());
    }

    Moment now() override { return std::chrono::floor<std::chrono::milliseconds>(monitor_.clock.calendar()); }
    bool is_cancelled() override { return records_.is_cancelled(record_.id); }

    void store(const JobState& state, bool must_last) override {
        Record fresh = record_;
        fresh.status = state.status;
        fresh.route = state.route;
        const std::vector<Attempt>& attempts = state.route.attempts;
        const bool is_same_attempt = state.route.has_open_attempt() && attempts.size() == route().attempts.size();
        if (!is_same_attempt) doubt_.reset();
        fresh.details = is_same_attempt ? details_ : Json::object();
        if (must_last) records_.save(fresh);

        for (std::size_t i = 0; i != attempts.size(); ++i) {
            const bool was_left = i < route().attempts.size() && !route().attempts[i].left_because.empty();
            if (!was_left && !attempts[i].left_because.empty())
                monitor_.tell(fmt::format("{} cannot take the job: {}", attempts[i].name, attempts[i].left_because));
        }
        record_ = records_.keep(must_last ? fresh : record_, fresh);
        details_ = record_.details;
    }

    news::EarlierJobs poll_earlier_jobs() override {
        news::EarlierJobs earlier;
        for (const std::string& id : settings_of(candidates_[0].job)[option::after]) {
            if (!records_.has(id)) return {{{id, std::nullopt}}};
            Record record = records_.load(id);
            poll_other_(record);
            earlier.jobs.push_back({id, record.status, record.poll_result});
        }
        return earlier;
    }

    News poll(const action::Poll& poll) override {
        const JobRecords own = attempt_records();
        if (!own.has(record_.id)) {
            own.discard(record_.id);
            return news::NothingSent{};
        }
        const Moment asked_at = now();
        Record attempt = own.load(record_.id);
        poll_attempt(attempt);
        if (is_certain(attempt.poll_result)) {
            details_ = attempt.details;
        } else {
            doubt_ = attempt;
        }
        // Platforms tell the end in whole seconds.
        const std::optional<Time> ended = parse_timestamp(attempt.ended);
        return news::Polled{
            attempt.poll_result, attempt.status, asked_at,
            ended ? std::optional<Moment>{std::chrono::floor<std::chrono::seconds>(*ended) + std::chrono::seconds{1}}
                  : std::nullopt,
            poll.follows_a_free_probe};
    }

    void stop() override { driver().stop(attempt_records().load(record_.id), monitor_, {1}); }

protected:
    virtual void poll_attempt(Record& attempt) {
        if (const std::exception_ptr failure = driver().try_poll({&attempt, 1}, monitor_))
            std::rethrow_exception(failure);
    }

    [[nodiscard]] const JobRecords& records() const { return records_; }
    [[nodiscard]] const Record& record() const { return record_; }
    [[nodiscard]] const Route& route() const { return route_of(record_); }
    [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
    void take_details(const Record& attempt) { details_ = attempt.details; }

    // These are the open attempt's.
    [[nodiscard]] std::size_t candidate_index() const { return route().attempts.back().candidate; }
    [[nodiscard]] JobRecords attempt_records() const {
        return records_.of_attempt(record_.id, route().attempts.size() - 1);
    }
    [[nodiscard]] const Driver& driver() const {
        return drivers_.get(candidates_[candidate_index()].platform, attempt_records());
    }

private:
    JobRecords records_;
    Record record_;  ///< As it was last stored, or would have been but for a full disk.
    Monitor monitor_;
    DriverCache& drivers_;
    std::function<void(Record&)> poll_other_;
    std::vector<Candidate> candidates_ = candidates_in(record_);
    JobTerms terms_ = terms_of(candidates_);
    Json details_ = record_.details;  ///< The open attempt's, which the job shows as its own.
    std::optional<Record> doubt_;     ///< The open attempt, if its platform has not told of it in this round.
};

/// Passes on the logs of a job's attempts, one after another.
class AttemptReader {
public:
    AttemptReader(const LogSink& sink, bool follows, const Monitor& monitor)
        : sink_{sink}, follows_{follows}, monitor_{monitor} {}

    bool read(const Record& record, const JobRecords& records) {
        const std::vector<Attempt>& attempts = route_of(record).attempts;
        for (; next_ < attempts.size(); ++next_) {
            const bool is_over = !attempts[next_].left_because.empty() || record.status.finished();
            const JobRecords own = records.of_attempt(record.id, next_);
            const bool has_all =
                !attempts[next_].was_sent || !own.has(record.id) || read_attempt(own, own.load(record.id));
            if (!is_over || (follows_ && !has_all)) return has_all;
            reader_ = nullptr;
        }
        return true;
    }

private:
    bool read_attempt(const JobRecords& own, Record attempt) {
        if (!reader_)
            reader_ = driver_.emplace(backend_of(attempt.platform), own).client().log_reader(sink_, follows_, monitor_);
        // A reader that follows expects its own client to have polled first.
        if (const std::exception_ptr failure = follows_ ? driver_->try_poll({&attempt, 1}, monitor_) : nullptr)
            std::rethrow_exception(failure);
        return reader_(attempt);
    }

    const LogSink& sink_;
    bool follows_;
    const Monitor& monitor_;
    std::size_t next_ = 0;
    std::optional<Driver> driver_;
    Tracker::LogReader reader_;
};

/// Follows and stops the jobs that have a route. It cannot send an attempt.
class RouteTracker final : public Tracker {
public:
    explicit RouteTracker(JobRecords records) : records_{std::move(records)} {}

    /// Each job is a batch of its own, so that one that cannot be seen hides no other.
    [[nodiscard]] std::string batch_of(const Record& record) const override { return record.id; }

    void poll(std::span<Record> records, const Monitor& monitor) override {
        for (Record& record : records) {
            if (const Descriptor lock = try_lock(records_.folder(record.id) / "lock")) {
                record = RouteEffects{records_, record.id, monitor, drivers_, poller(monitor)}.run_round(nullptr);
            } else {
                record = records_.load(record.id);
                record.poll_result = PollResult::stored;
            }
        }
    }

    /// Without the stored goal, a controller might take the end of this attempt for a reason to send the next.
    bool stop(const Record& known, bool at_once, const Monitor& monitor) override {
        Record record = records_.load(known.id);
        if (record.status.finished()) return false;
        bool was_alive = true;
        if (const std::optional<JobRecords> own = sent_attempt(record)) {
            const Record attempt = own->load(record.id);
            was_alive = drivers_.get(attempt.platform, *own).stop(attempt, monitor, {1}, at_once) ||
                        route_of(record).attempts.back().withdrawn_at;
        } else {
            poll({&record, 1}, monitor);
        }
        if (!records_.is_cancelled(record.id))
            throw std::runtime_error{"the cancel of " + record.id + " was not stored, so the job may start again"};
        return was_alive;
    }

    LogReader log_reader(const LogSink& sink, bool follows, const Monitor& monitor) override {
        return [this, reader = std::make_shared<AttemptReader>(sink, follows, monitor)](const Record& record) {
            return reader->read(record, records_);
        };
    }

    bool is_stalled(const Record& record) override {
        const std::optional<JobRecords> own = sent_attempt(record);
        if (!own) return false;
        const Record attempt = own->load(record.id);
        return drivers_.get(attempt.platform, *own).client().is_stalled(attempt);
    }

    void pick_up(const Record& record) override {
        const std::optional<JobRecords> own = sent_attempt(record);
        if (!own) return;
        const Record attempt = own->load(record.id);
        drivers_.get(attempt.platform, *own).client().pick_up(attempt);
    }

    [[nodiscard]] DriverCache& drivers() { return drivers_; }

    /// Updates the record of any job. One that cannot be seen keeps its state.
    [[nodiscard]] std::function<void(Record&)> poller(const Monitor& monitor) {
        return [this, monitor](Record& record) {
            if (record.status.finished()) return;
            const Follower follower = record.route ? Follower{records_, std::make_shared<RouteTracker>(records_), true}
                                                   : Follower{drivers_.get(record.platform, records_)};
            static_cast<void>(follower.try_poll({&record, 1}, monitor));
        };
    }

private:
    /// The records of the open attempt, if its platform is known to have it.
    [[nodiscard]] std::optional<JobRecords> sent_attempt(const Record& record) const {
        const Route& route = route_of(record);
        if (!route.has_open_attempt() || !route.attempts.back().was_sent) return std::nullopt;
        return records_.of_attempt(record.id, route.attempts.size() - 1);
    }

    JobRecords records_;
    DriverCache drivers_;
};

/// For the jobs whose records have this `platform`.
inline Follower follower_for(std::string_view platform, const JobRecords& records) {
    if (platform == routed_platform) return {records, std::make_shared<RouteTracker>(records), true};
    const Backend& backend = backend_of(platform);
    return {records, backend.connect(records), backend.is_remote};
}

}  // namespace trainspec::detail
