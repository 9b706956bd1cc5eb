#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/driver.hpp>
#include <trainspec/engine/record.hpp>

namespace trainspec::detail {

inline bool has_prices(const Backend& backend) { return backend.site.offering_->prices.size != 0; }

/// The smallest `max_cost` that any place gives.
inline std::optional<double> common_cap(const std::vector<Place>& places) {
    std::optional<double> least;
    for (const Place& place : places) {
        if (const std::optional<double> cap = settings_of(place.job)[option::max_cost])
            least = std::min(least.value_or(*cap), *cap);
    }
    return least;
}

/// Takes a job from one place to the next. An attempt is in the record before it is sent, and the next is sent only
/// once the platform has shown that it has ended or never arrived. So the process may be killed at any moment, and
/// another may go on from the record. Only one may hold a job at a time.
class Mover {
public:
    using OpenDriver = std::function<Driver(const std::string& platform, const JobRecords& records)>;

    Mover(JobRecords records, const std::string& id, SubmitOptions options, OpenDriver open)
        : records_{std::move(records)},
          record_{records_.load(id)},
          options_{std::move(options)},
          open_{std::move(open)} {}

    /// An empty file, which `cancel` makes in the job's folder.
    static constexpr const char* cancel_mark = "cancelled";

    [[nodiscard]] const Record& record() const { return record_; }

    /// Sends the job to the first place that takes it. If none does, it throws, and no job exists.
    void start() {
        if (is_held_back()) return;
        while (!route_.is_in_a_place() && !record_.status.finished()) send_next();
        if (mistake_) std::rethrow_exception(mistake_);
        if (record_.status.finished()) throw PlatformError{record_.status.message, false, SubmitFailure::no_capacity};
    }

    /// Asks about the present attempt and stores what follows from it. It sends and cancels nothing.
    void observe() {
        record_.poll_result = PollResult::stored;
        if (record_.status.finished() || is_held_back() || !route_.is_in_a_place()) return;
        const JobRecords own = attempt_records();
        if (!own.has(record_.id)) return forget_attempt();
        Record child = own.load(record_.id);
        if (const std::exception_ptr failure = driver().try_poll({&child, 1}, options_.monitor))
            std::rethrow_exception(failure);
        if (child.poll_result == PollResult::hidden) return record_.hide(child.why_hidden);
        if (child.poll_result == PollResult::unsent) return await_arrival();
        if (child.poll_result == PollResult::guessed && attempt().withdrawn_at == 0) {
            record_.status = child.status;
            record_.poll_result = PollResult::guessed;
            return;
        }
        // A platform may forget at once a job that was cancelled in its queue.
        if (child.poll_result == PollResult::guessed) child.status = {State::cancelled};
        take(child);
    }

    /// False once the job can only run to its end where it is, which needs no process here.
    [[nodiscard]] bool may_move() const {
        if (record_.status.finished() || record_.poll_result == PollResult::hidden) return false;
        if (!route_.is_in_a_place() || is_cancelled()) return true;
        const Attempt& last = route_.attempts.back();
        return !last.was_sent || last.withdrawn_at != 0 || retries_of(last.place) > 0 ||
               (!last.has_run && (!route_.untried.empty() || route_.fallback_queue));
    }

    /// Returns when `may_move` is false. It waits out any outage.
    void run() {
        const Monitor waiting = options_.monitor.uninterruptible();
        for (Retry retry{waiting, endless_retries}; may_move(); retry.wait()) {
            bool is_hurried = false;
            retry.try_if_due([&] {
                observe();
                is_hurried = may_move() && act();
            });
            if (!is_hurried && may_move()) waiting.sleep_until(waiting.clock.now() + poll_interval());
        }
    }

private:
    [[nodiscard]] long long now() const {
        return std::chrono::duration_cast<std::chrono::milliseconds>(
                   options_.monitor.clock.calendar().time_since_epoch())
            .count();
    }

    [[nodiscard]] Attempt& attempt() { return route_.attempts.back(); }
    [[nodiscard]] JobRecords attempt_records() const {
        return JobRecords{attempt_root(records_.folder(record_.id), route_.attempts.size() - 1)};
    }
    [[nodiscard]] bool is_cancelled() const { return fs::exists(records_.folder(record_.id) / cancel_mark); }
    [[nodiscard]] long long retries_of(std::size_t place) const {
        return settings_of(places_[place].job).retries.value_or(0);
    }
    [[nodiscard]] Backend backend_at(std::size_t place) const {
        return open_(places_[place].platform, records_).backend();
    }

    [[nodiscard]] std::chrono::seconds patience() {
        return settings_of(places_[attempt().place].job)[option::patience].value_or(std::chrono::minutes{10});
    }

    /// It is kept, since a client keeps its login.
    [[nodiscard]] const Driver& driver() {
        if (!driver_ || driver_attempt_ != route_.attempts.size())
            driver_.emplace(open_(places_[attempt().place].platform, attempt_records()));
        driver_attempt_ = route_.attempts.size();
        return *driver_;
    }

    /// If `must_last`, the next step depends on what is stored, so a failure to store it is an error.
    void store(const std::optional<Status>& outcome = {}, bool must_last = false) {
        Record fresh = record_;
        if (outcome) {
            fresh.status = *outcome;
        } else if (route_.is_in_a_place()) {
            const Status& own = attempt().status;
            fresh.status = {own.state, places_.size() == 1 ? own.message
                                                           : fmt::format("on {}{}{}", attempt().name,
                                                                         own.message.empty() ? "" : ": ", own.message)};
        } else {
            fresh.status = {State::queued, awaited_.empty() ? "it is looking for a place" : "it waits for " + awaited_};
        }
        fresh.status.attempt = 1 + route_.restarts();
        if (route_.is_in_a_place()) fresh.details["place"] = attempt().name;
        route_.store_in(fresh.details);
        if (must_last) records_.save(fresh);
        stored_ = record_ = records_.keep(must_last ? fresh : stored_, fresh);
    }

    /// True while a job that must succeed first has yet to, and once that has cancelled this one.
    bool is_held_back() {
        awaited_.clear();
        if (!route_.attempts.empty() || is_cancelled()) return false;
        for (const std::string& id : settings_of(places_[0].job)[option::after]) {
            if (!records_.has(id)) {
                store(Status{State::cancelled, "it waited for " + id + ", whose record has gone"});
                return true;
            }
            Record earlier = records_.load(id);
            // One that cannot be seen keeps its state, and is waited for.
            if (!earlier.status.finished())
                static_cast<void>(
                    earlier_driver(earlier.platform).try_poll({&earlier, 1}, options_.monitor.uninterruptible()));
            if (earlier.status.state == State::succeeded) continue;
            if (earlier.status.finished()) {
                store(cancelled_by(id, earlier.status));
                return true;
            }
            awaited_ += (awaited_.empty() ? "" : " and ") + id;
        }
        if (!awaited_.empty()) store();
        return !awaited_.empty();
    }

    const Driver& earlier_driver(const std::string& platform) {
        if (!earlier_drivers_.contains(platform)) earlier_drivers_.emplace(platform, open_(platform, records_));
        return earlier_drivers_.at(platform);
    }

    /// An attempt without a record of its own has sent nothing, so its place has yet to be tried.
    void forget_attempt() {
        attempt_records().discard(record_.id);
        route_.untried.insert(route_.untried.begin(), attempt().place);
        route_.attempts.pop_back();
        driver_.reset();
        store();
    }

    /// The request may still be under way. It is given up on once the platform has had no such job for 60 polls.
    void await_arrival() {
        if (attempt().unsent_since == 0) attempt().unsent_since = now();
        attempt().status = {State::queued, "no answer has come to its request"};
        if (now() - attempt().unsent_since < 60 * poll_interval().count()) return store();
        if (!attempt().lost_its_answer) route_.untried.insert(route_.untried.begin(), attempt().place);
        leave({State::failed}, "its request never arrived");
    }

    void take(const Record& child) {
        Attempt& own = attempt();
        // A job that is being cancelled may read as running. One that still does so much later has missed the cancel.
        if (child.status.state == State::running && now() - own.withdrawn_at > 900'000) own.withdrawn_at = 0;
        own.was_sent = true;
        own.status = child.status;
        own.has_run = own.has_run || child.status.attempt > 1 || child.status.cause == Cause::preempted ||
                      (child.status.state == State::running && own.withdrawn_at == 0);
        own.queued_since = child.status.state != State::queued ? 0 : own.queued_since == 0 ? now() : own.queued_since;
        // In steps, so that a long wait does not rewrite the record at each poll.
        if (child.status.state == State::queued && !own.has_run &&
            now() - own.billed_from > 15 * poll_interval().count())
            own.billed_from = now();
        record_.details = child.details;
        if (child.status.finished()) {
            settle(child);
        } else {
            store();
        }
    }

    /// Of these places, those that would find the checkpoints of the present attempt.
    [[nodiscard]] std::vector<std::size_t> able_to_resume(std::vector<std::size_t> candidates) {
        const auto checkpoints = [this](std::size_t place) {
            return backend_at(place).checkpoints(settings_of(places_[place].job));
        };
        const std::string own = retries_of(attempt().place) == 0 ? "" : checkpoints(attempt().place);
        std::erase_if(candidates, [&](std::size_t place) {
            return own.empty() || place == attempt().place || checkpoints(place) != own;
        });
        return candidates;
    }

    [[nodiscard]] std::vector<std::size_t> next_places() {
        return attempt().has_run ? able_to_resume(route_.untried) : route_.untried;
    }

    void settle(const Record& child) {
        const Status& status = child.status;
        const bool was_withdrawn = status.state == State::cancelled && attempt().withdrawn_at != 0;
        if (is_cancelled() || status.state == State::succeeded) return store(status);
        if (was_withdrawn || status.cause == Cause::no_capacity) {
            route_.untried = next_places();
            if (was_withdrawn || attempt().has_run)
                route_.fallback_queue = was_withdrawn ? std::optional{attempt().place} : std::nullopt;
            if (route_.untried.empty() && !route_.fallback_queue) return store(status);
        } else {
            std::vector<std::size_t> all(places_.size());
            std::iota(all.begin(), all.end(), 0);
            const bool may_resume = status.cause == Cause::preempted && route_.restarts() < retries_of(attempt().place);
            if (!may_resume || able_to_resume(all).empty()) return store(status);
            route_.untried = able_to_resume(all);
            route_.fallback_queue = attempt().place;
            ++route_.resumes;
        }
        charge(child);
        leave(status, was_withdrawn            ? "it queued for longer than " + format_duration(patience())
                      : status.message.empty() ? std::string{to_string(status.cause)}
                                               : status.message);
    }

    /// An attempt may have started at any time since it was last seen in the queue, so it is charged from then.
    void charge(const Record& child) {
        const std::optional<Cost> rate = cost_on(driver().backend(), places_[attempt().place].job);
        if (!rate || (child.status.cause == Cause::no_capacity && !attempt().has_run)) return;
        const std::optional<Time> ended = parse_timestamp(child.ended);
        const long long end =
            ended ? std::min<long long>(now(), 1000 * (std::chrono::system_clock::to_time_t(*ended) + 1)) : now();
        attempt().cost =
            rate->usd_per_hour * static_cast<double>(std::max(end - attempt().billed_from, 0LL)) / 3'600'000;
    }

    void leave(const Status& status, std::string why) {
        std::replace(why.begin(), why.end(), '\n', ' ');
        options_.monitor.tell(fmt::format("{} cannot take the job: {}", attempt().name, why));
        attempt().status = status;
        attempt().left_because = std::move(why);
        record_.details = Json::object();
        may_leave_ = false;
        store();
    }

    /// Returns true if the next step should come at once.
    bool act() {
        if (!route_.is_in_a_place()) {
            if (!awaited_.empty()) return false;
            if (is_cancelled()) {
                store(Status{State::cancelled});
            } else {
                send_next();
            }
            return !route_.is_in_a_place();
        }
        if (!attempt().was_sent) return false;
        if (is_cancelled()) {
            cancel_attempt();
            return false;
        }
        const bool is_overdue =
            attempt().queued_since != 0 && now() - attempt().queued_since >= 1000 * patience().count();
        if (!is_overdue) return may_leave_ = false;
        if (may_leave_ || attempt().withdrawn_at != 0) {
            attempt().withdrawn_at = now();
            if (!attempt().has_run) attempt().billed_from = now();
            store({}, true);
            cancel_attempt();
            return false;
        }
        // A place in a queue is not given up for nothing. Asking takes a while, so the queue is looked at again first.
        const std::vector<std::size_t> candidates = next_places();
        may_leave_ =
            std::any_of(candidates.begin(), candidates.end(), [this](std::size_t place) { return seems_free(place); });
        if (!may_leave_ && !candidates.empty()) attempt().queued_since = now();
        return may_leave_;
    }

    void cancel_attempt() {
        driver().cancel(attempt_records().load(record_.id), options_.monitor.uninterruptible(), {1});
    }

    [[nodiscard]] OnlineReport ask_at(std::size_t place) const {
        const Job& job = places_[place].job;
        return ask_platform(backend_at(place), job, settings_of(job), options_.monitor, true);
    }

    [[nodiscard]] bool seems_free(std::size_t place) const {
        try {
            return ask_at(place).ok();
        } catch (const std::runtime_error&) {
            return false;
        }
    }

    /// The place's job, with the retries and the money that the earlier attempts have left.
    [[nodiscard]] Job job_for(std::size_t place) const {
        Job job = places_[place].job;
        if (const long long most = retries_of(place); most != 0)
            job = job.with(retries(static_cast<int>(std::max(most - route_.restarts(), 0LL))));
        const std::optional<double> cap = common_cap(places_);
        const Backend backend = backend_at(place);
        if (!cap || !has_prices(backend)) return job;
        if (const double left = *cap - route_.cost();
            route_.cost() == 0 || left > cost_on(backend, job)->usd_per_hour / 60)
            return job.with(max_cost(left));
        throw PlatformError{fmt::format("the earlier attempts have used up the cap of {} USD", *cap), false,
                            SubmitFailure::no_capacity};
    }

    void give_up() {
        std::string reasons;
        for (const Attempt& one : route_.attempts)
            reasons += fmt::format("{}{} ({})", reasons.empty() ? "" : "; ", one.name, one.left_because);
        store(failed_by(Cause::no_capacity, "no place can take the job: " + reasons));
    }

    void submit() {
        const std::size_t place = attempt().place;
        const Job job = job_for(place);
        // Once a request has gone out, a place that is out of reach cannot be told from one that has taken the job.
        if (const OnlineReport report = ask_at(place); !report.ok()) throw_obstacles(report);
        SubmitOptions options{true, std::chrono::milliseconds{route_.grace_ms}, options_.monitor, options_.command,
                              record_.id};
        options.excluded = {records_.root()};
        options.snapshot = fs::path{route_.snapshot} / std::to_string(place + 1);
        options.sends_once = true;
        options.resumes = text_at(record_.origin, "/resumes");
        options.repeats = record_.origin.value("repeats", Json{});
        const Record child = driver().submit(job, options).record;
        attempt().was_sent = true;
        attempt().queued_since = attempt().billed_from = now();
        record_.details = child.details;
        attempt().status = child.status.finished() ? Status{State::running} : child.status;
    }

    void send_next() {
        if (route_.untried.empty() && route_.fallback_queue)
            route_.untried = {*std::exchange(route_.fallback_queue, std::nullopt)};
        if (route_.untried.empty()) return give_up();
        const std::size_t place = route_.untried.front();
        route_.untried.erase(route_.untried.begin());
        route_.attempts.push_back({.place = place, .name = places_[place].name, .billed_from = now()});
        store({}, true);
        try {
            submit();
        } catch (const Interrupted&) {
            forget_attempt();
            if (is_cancelled()) return;
            throw;
        } catch (const std::exception& error) {
            const auto* const told = dynamic_cast<const PlatformError*>(&error);
            if (told != nullptr && told->failure() == SubmitFailure::unknown) {
                attempt().lost_its_answer = true;
                attempt().status = {State::queued, "no answer has come to its request"};
            } else if (told != nullptr &&
                       (told->failure() == SubmitFailure::no_capacity || told->is_unreachable_now_())) {
                return leave(failed_by(Cause::no_capacity, ""), error.what());
            } else {
                mistake_ = std::current_exception();
                attempt().status = {State::failed, error.what()};
                return store(Status{State::failed, fmt::format("{} refused it: {}", attempt().name, error.what())});
            }
        }
        store();
    }

    JobRecords records_;
    Record record_;
    SubmitOptions options_;
    OpenDriver open_;
    Record stored_ = record_;
    std::vector<Place> places_ = read_places(JsonReader{record_.job, "job"});
    Route route_ = Route::stored_in(record_);
    std::optional<Driver> driver_;
    std::size_t driver_attempt_ = 0;
    bool may_leave_ = false;  ///< Another place has seemed free since the patience ran out.
    std::exception_ptr mistake_;
    std::string awaited_;  ///< The jobs that held it back at the last poll.
    std::map<std::string, Driver> earlier_drivers_;
};

}  // namespace trainspec::detail
