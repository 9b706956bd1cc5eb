#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/interface.hpp>
#include <trainspec/engine/route.hpp>

// Every decision about a job that waits for others, falls back or resumes elsewhere, and about a sweep's next trial.
// Nothing here reads a file, a clock or a platform.
//
// An attempt is stored before it is sent, and the next is sent only once the platform has shown that it has ended or
// never arrived. So the process may be killed at any moment, and another may go on from what is stored.

namespace trainspec::detail {

/// What `step` needs to know of a job. None of it changes.
struct JobTerms {
    struct Candidate {
        std::string name;
        int retries = 0;
        std::chrono::seconds patience = std::chrono::minutes{10};
        std::string checkpoints = {};  ///< Where they are kept. It is empty if no other candidate can reach them.
        std::optional<double> usd_per_hour = {};
    };

    std::vector<Candidate> candidates;
    std::optional<double> max_cost = {};  ///< For all attempts together.
    bool waits_for_others = false;
    std::chrono::milliseconds poll_interval = std::chrono::seconds{2};
};

struct JobState {
    Status status = {};
    Route route = {};
};

/// The results of the actions.
namespace news {

struct RoundBegins {};

struct EarlierJob {
    std::string id;
    std::optional<Status> status;  ///< Empty if its record has gone.
    PollResult result = PollResult::seen;
};

struct EarlierJobs {
    std::vector<EarlierJob> jobs;
};

/// The open attempt has no record of its own, so nothing was sent.
struct NothingSent {};

struct Polled {
    PollResult result = PollResult::seen;
    Status status = {};
    Moment asked_at = {};
    std::optional<Moment> ended = {};
    bool follows_a_free_probe = false;
};

struct Probed {
    bool is_any_free = false;
};

struct Submitted {
    enum class Answer : unsigned char { accepted, lost, no_capacity, refused, other_account };

    Answer answer = Answer::accepted;
    Status status = {};  ///< The platform's if it has accepted the job. Otherwise its message is the reason.
};

}  // namespace news

using News =
    std::variant<news::RoundBegins, news::EarlierJobs, news::NothingSent, news::Polled, news::Probed, news::Submitted>;

struct Observation {
    News news = {};
    bool is_cancelled = false;
    /// False in a process that only looks. That may be under another account, where the job seems not to exist.
    bool is_controller = false;
};

namespace action {

struct Rest {};  ///< The round is over.
struct PollEarlierJobs {};

struct Poll {
    bool follows_a_free_probe = false;
};

/// Asks whether any of these candidates would take the job now.
struct Probe {
    std::vector<std::size_t> candidates;
};

/// Sends the open attempt, with the retries and the money that the earlier ones have left.
struct Submit {
    int retries = 0;
    std::optional<double> max_cost = {};
};

/// Cancels the open attempt, and ends the round.
struct Stop {
    bool is_withdrawal = false;  ///< The job is to go on at another candidate.
};

}  // namespace action

using Action =
    std::variant<action::Rest, action::PollEarlierJobs, action::Poll, action::Probe, action::Submit, action::Stop>;

/// One call of `step`, with a handler for each kind of news.
class Transition {
public:
    Transition(JobState& state, const JobTerms& terms, const Observation& observation, Moment now)
        : status_{state.status},
          route_{state.route},
          terms_{terms},
          is_cancelled_{observation.is_cancelled},
          is_controller_{observation.is_controller},
          now_{now} {}

    Action operator()(const news::RoundBegins& /*news*/) {
        if (route_.has_open_attempt()) return action::Poll{};
        if (route_.attempts.empty() && terms_.waits_for_others && !is_cancelled_) return action::PollEarlierJobs{};
        return try_next_candidate();
    }

    Action operator()(const news::EarlierJobs& earlier) {
        std::string awaited;
        for (const auto& [id, status, result] : earlier.jobs) {
            if (!status) return finish({State::cancelled, "it waited for " + id + ", whose record has gone"});
            if (!status->finished() || !(is_certain(result) || is_controller_)) {
                awaited += (awaited.empty() ? "" : " and ") + id;
            } else if (status->state != State::succeeded) {
                return finish(cancelled_by(id, *status));
            }
        }
        return awaited.empty() ? try_next_candidate() : rest({State::queued, "it waits for " + awaited});
    }

    Action operator()(const news::NothingSent& /*news*/) {
        forget_attempt();
        return try_next_candidate();
    }

    Action operator()(const news::Polled& polled) {
        if (is_certain(polled.result)) return follow_attempt(polled);
        if (polled.result == PollResult::hidden || !is_controller_) return action::Rest{};
        if (polled.result == PollResult::unsent) return await_arrival();
        // A platform may forget at once a job that was cancelled in its queue.
        if (!attempt().withdrawn_at && !is_cancelled_) return action::Rest{};
        return follow_attempt({.status = {State::cancelled}, .asked_at = polled.asked_at});
    }

    /// Probing takes a while, so the queue is polled again before it is left.
    Action operator()(const news::Probed& probed) {
        if (probed.is_any_free) return action::Poll{.follows_a_free_probe = true};
        attempt().queued_since = now_;
        return action::Rest{};
    }

    Action operator()(const news::Submitted& submitted) {
        using Answer = news::Submitted::Answer;
        const std::string& reason = submitted.status.message;
        switch (submitted.answer) {
            case Answer::accepted:
                attempt().was_sent = true;
                attempt().queued_since = now_;
                attempt().status = submitted.status.finished() ? Status{State::running} : submitted.status;
                break;
            case Answer::lost:
                attempt().lost_its_answer = true;
                attempt().status = {State::queued, no_answer};
                break;
            case Answer::no_capacity: return leave(failed_by(Cause::no_capacity, ""), reason);
            case Answer::refused:
                attempt().status = {State::failed, reason};
                return finish({State::failed, fmt::format("{} refused it: {}", attempt().name, reason)});
            case Answer::other_account:
                forget_attempt();
                route_.blocked_because = reason;
                return rest({State::queued, reason});
        }
        show_attempt();
        if (is_cancelled_ && attempt().was_sent) return action::Stop{};
        return action::Rest{};
    }

private:
    static constexpr const char* no_answer = "no answer has come to its request";

    [[nodiscard]] Attempt& attempt() { return route_.attempts.back(); }
    [[nodiscard]] const JobTerms::Candidate& candidate() { return terms_.candidates[attempt().candidate]; }

    Action rest(Status status) {
        status.attempt = 1 + route_.restarts();
        status_ = std::move(status);
        return action::Rest{};
    }

    Action finish(Status outcome) { return rest(std::move(outcome)); }

    void show_attempt() {
        const Status& own = attempt().status;
        const std::string placed =
            fmt::format("on {}{}{}", attempt().name, own.message.empty() ? "" : ": ", own.message);
        rest({own.state, terms_.candidates.size() == 1 ? own.message : placed});
    }

    void forget_attempt() {
        route_.untried.insert(route_.untried.begin(), attempt().candidate);
        route_.attempts.pop_back();
    }

    /// For a job without an open attempt, which waits for no other.
    Action try_next_candidate() {
        if (is_cancelled_) return finish({State::cancelled});
        if (!is_controller_) {
            const std::string& blocked = route_.blocked_because;
            return rest({State::queued, blocked.empty() ? "it has yet to be sent" : blocked});
        }
        route_.blocked_because.clear();
        while (!route_.untried.empty() || route_.fallback_queue) {
            if (const std::optional<action::Submit> submit = open_attempt()) return *submit;
        }
        std::string reasons;
        for (const Attempt& one : route_.attempts)
            reasons += fmt::format("{}{} ({})", reasons.empty() ? "" : "; ", one.name, one.left_because);
        return finish(failed_by(Cause::no_capacity, "no place can take the job: " + reasons));
    }

    /// It leaves the attempt at once if the money that is left buys less than a minute there.
    std::optional<action::Submit> open_attempt() {
        if (route_.untried.empty()) route_.untried = {*std::exchange(route_.fallback_queue, std::nullopt)};
        const std::size_t index = route_.untried.front();
        route_.untried.erase(route_.untried.begin());
        route_.attempts.push_back({.candidate = index, .name = terms_.candidates[index].name, .billed_from = now_});
        show_attempt();

        action::Submit submit{.retries = std::max(candidate().retries - route_.restarts(), 0)};
        const std::optional<double> rate = candidate().usd_per_hour;
        if (!terms_.max_cost || !rate) return submit;
        submit.max_cost = *terms_.max_cost - route_.cost();
        if (route_.cost() == 0 || submit.max_cost > *rate / 60) return submit;
        attempt().status = failed_by(Cause::no_capacity, "");
        attempt().left_because = fmt::format("the earlier attempts have used up the cap of {} USD", *terms_.max_cost);
        return std::nullopt;
    }

    Action leave(const Status& status, std::string why) {
        std::replace(why.begin(), why.end(), '\n', ' ');
        attempt().status = status;
        attempt().left_because = std::move(why);
        return try_next_candidate();
    }

    /// The request may still be under way. It is given up on once the platform has had no such job for 60 polls.
    Action await_arrival() {
        if (!attempt().unsent_since) attempt().unsent_since = now_;
        attempt().status = {State::queued, no_answer};
        show_attempt();
        if (now_ - *attempt().unsent_since < 60 * terms_.poll_interval) return action::Rest{};
        if (!attempt().lost_its_answer) route_.untried.insert(route_.untried.begin(), attempt().candidate);
        return leave({State::failed}, "its request never arrived");
    }

    Action follow_attempt(const news::Polled& polled) {
        note(polled);
        if (polled.status.finished()) return settle(polled);
        show_attempt();
        if (is_cancelled_) return action::Stop{};

        Attempt& own = attempt();
        if (!is_controller_ || !own.queued_since || now_ - *own.queued_since < candidate().patience)
            return action::Rest{};
        if (polled.follows_a_free_probe || own.withdrawn_at) {
            own.withdrawn_at = now_;
            if (!own.has_run) own.billed_from = polled.asked_at;
            return action::Stop{.is_withdrawal = true};
        }
        // A place in a queue is not given up for nothing.
        if (std::vector<std::size_t> others = next_candidates(); !others.empty())
            return action::Probe{std::move(others)};
        return action::Rest{};
    }

    void note(const news::Polled& polled) {
        Attempt& own = attempt();
        const Status& status = polled.status;
        // A job that is being cancelled may read as running. One that still does so much later has missed the cancel.
        if (status.state == State::running && own.withdrawn_at && now_ - *own.withdrawn_at > std::chrono::minutes{15})
            own.withdrawn_at.reset();
        own.was_sent = true;
        own.status = status;
        own.has_run = own.has_run || status.attempt > 1 || status.cause == Cause::preempted ||
                      (status.state == State::running && !own.withdrawn_at);
        own.queued_since =
            status.state == State::queued ? std::optional{own.queued_since.value_or(now_)} : std::nullopt;
        // In steps, so that a long wait does not rewrite the record at each poll.
        if (own.queued_since && !own.has_run && now_ - own.billed_from > 15 * terms_.poll_interval)
            own.billed_from = polled.asked_at;
    }

    /// Of these candidates, those that would find the checkpoints of the open attempt.
    [[nodiscard]] std::vector<std::size_t> able_to_resume(std::vector<std::size_t> indices) {
        const std::string own = candidate().retries == 0 ? "" : candidate().checkpoints;
        std::erase_if(indices, [&](std::size_t index) {
            return own.empty() || index == attempt().candidate || terms_.candidates[index].checkpoints != own;
        });
        return indices;
    }

    [[nodiscard]] std::vector<std::size_t> next_candidates() {
        return attempt().has_run ? able_to_resume(route_.untried) : route_.untried;
    }

    /// The open attempt has ended, and so has the job unless another candidate can go on with it.
    Action settle(const news::Polled& polled) {
        const Status& status = polled.status;
        if (is_cancelled_ || status.state == State::succeeded) return finish(status);

        const bool was_withdrawn = status.state == State::cancelled && attempt().withdrawn_at;
        if (was_withdrawn || status.cause == Cause::no_capacity) {
            route_.untried = next_candidates();
            if (attempt().has_run) route_.fallback_queue.reset();
            if (was_withdrawn) route_.fallback_queue = attempt().candidate;
            if (route_.untried.empty() && !route_.fallback_queue) return finish(status);
        } else {
            std::vector<std::size_t> all(terms_.candidates.size());
            std::iota(all.begin(), all.end(), 0);
            const bool may_resume = status.cause == Cause::preempted && route_.restarts() < candidate().retries;
            if (!may_resume || able_to_resume(all).empty()) return finish(status);
            route_.untried = able_to_resume(all);
            route_.fallback_queue = attempt().candidate;
            ++route_.resumes;
        }
        charge(polled);
        if (was_withdrawn) return leave(status, "it queued for longer than " + format_duration(candidate().patience));
        return leave(status, status.message.empty() ? std::string{to_string(status.cause)} : status.message);
    }

    /// An attempt may have started at any time since it was last seen in the queue, so it is charged from then.
    void charge(const news::Polled& polled) {
        const std::optional<double> rate = candidate().usd_per_hour;
        if (!rate || (polled.status.cause == Cause::no_capacity && !attempt().has_run)) return;
        const Moment end = std::min(now_, polled.ended.value_or(now_));
        attempt().cost = cost_between(attempt().billed_from, end, *rate);
    }

    Status& status_;
    Route& route_;
    const JobTerms& terms_;
    bool is_cancelled_;
    bool is_controller_;
    Moment now_;
};

/// Changes the state by what has been observed, and returns what to do next.
inline Action step(JobState& state, const JobTerms& terms, const Observation& observation, Moment now) {
    if (state.status.finished()) return action::Rest{};
    return std::visit(Transition{state, terms, observation, now}, observation.news);
}

/// False once the job can only run to its end where it is, which needs no process on this machine.
inline bool needs_controller(const JobState& state, const JobTerms& terms, bool is_cancelled) {
    const Route& route = state.route;
    if (state.status.finished()) return false;
    if (!route.has_open_attempt() || is_cancelled) return true;
    const Attempt& last = route.attempts.back();
    const bool may_fall_back = !last.has_run && (!route.untried.empty() || route.fallback_queue);
    return !last.was_sent || last.withdrawn_at || may_fall_back || terms.candidates[last.candidate].retries > 0;
}

/// The world outside `step`. Any call may throw, which ends the round.
class JobEffects : public Interface {
public:
    [[nodiscard]] virtual Moment now() = 0;
    [[nodiscard]] virtual bool is_cancelled() = 0;

    /// If `must_last`, the next action depends on what is stored, so a failure to store it is an error.
    virtual void store(const JobState& state, bool must_last) = 0;

    virtual news::EarlierJobs poll_earlier_jobs() = 0;
    virtual News poll(const action::Poll& poll) = 0;
    virtual void stop() = 0;
};

/// What only a controller can do.
class ControllerEffects : public Interface {
public:
    virtual news::Probed probe(const action::Probe& probe) = 0;
    virtual news::Submitted submit(const action::Submit& submit) = 0;
};

/// Calls `step` and carries out its actions, until the job has to wait. Without a `controller` it starts no work.
inline void run_round(JobState& state, const JobTerms& terms, JobEffects& effects, ControllerEffects* controller) {
    for (News news;;) {
        JobState next = state;
        const Action action = step(next, terms, {news, effects.is_cancelled(), controller != nullptr}, effects.now());
        const auto* const submit = std::get_if<action::Submit>(&action);
        const auto* const stop = std::get_if<action::Stop>(&action);
        effects.store(next, submit != nullptr || (stop != nullptr && stop->is_withdrawal));
        state = std::move(next);

        if (stop != nullptr) return effects.stop();
        if (std::holds_alternative<action::PollEarlierJobs>(action)) {
            news = effects.poll_earlier_jobs();
        } else if (const auto* const poll = std::get_if<action::Poll>(&action)) {
            news = effects.poll(*poll);
        } else if (const auto* const probe = std::get_if<action::Probe>(&action);
                   probe != nullptr && controller != nullptr) {
            news = controller->probe(*probe);
        } else if (submit != nullptr && controller != nullptr) {
            news = controller->submit(*submit);
        } else {
            return;
        }
    }
}

// A sweep.

struct SweepTerms {
    int parallel = 1;
    std::optional<double> max_cost = {};  ///< For all trials together.
    double least_allowance = 0;           ///< A trial is not worth starting with less money.
    bool stops_early = true;
};

/// The numbers of trials in each state.
struct SweepTally {
    int queued = 0;
    int running = 0;
    int succeeded = 0;
    int failed = 0;
    double committed = 0;  ///< What the ended trials have cost, and the most that the running ones can.
};

namespace action {

struct StartTrial {
    std::optional<double> max_cost = {};
};

enum class EndSweep : unsigned char { is_complete, is_out_of_money, only_fails };

}  // namespace action

using SweepAction = std::variant<action::Rest, action::StartTrial, action::EndSweep>;

/// After that many failures and no success, the fault is taken to be the job's and not the parameters'.
inline constexpr int failures_that_stop_a_sweep = 5;

/// The trials that could start now share the money that is left, and what one does not use goes to later ones.
inline SweepAction step(const SweepTally& tally, const SweepTerms& terms) {
    const auto end_when_idle = [&tally](action::EndSweep reason) -> SweepAction {
        if (tally.running == 0) return reason;
        return action::Rest{};
    };
    if (tally.queued == 0) return end_when_idle(action::EndSweep::is_complete);
    if (terms.stops_early && tally.succeeded == 0 && tally.failed >= failures_that_stop_a_sweep)
        return end_when_idle(action::EndSweep::only_fails);
    if (tally.running >= terms.parallel) return action::Rest{};
    if (!terms.max_cost) return action::StartTrial{};

    const double left = *terms.max_cost - tally.committed;
    if (tally.committed != 0 && left < terms.least_allowance) return end_when_idle(action::EndSweep::is_out_of_money);
    const double share = left / std::min(tally.queued, terms.parallel - tally.running);
    return action::StartTrial{std::min(left, std::max(share, terms.least_allowance))};
}

}  // namespace trainspec::detail
