// Runs the engine's `step` through seeded histories, with a fake clock, disk and platform, and exits with 1 at the
// first broken promise. What really happened is known only to the fake platform, and the promises are checked against
// that.
//
//   simulation HISTORIES

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <map>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/step.hpp>

namespace simulation {
namespace {

using namespace std::chrono_literals;
using namespace trainspec;
using namespace trainspec::detail;
using Duration = std::chrono::milliseconds;

/// The process is killed, or a call fails. Either ends the round.
struct RoundEnds {
    bool is_killed = false;
};

void expect(bool holds, const char* broken_promise) {
    if (!holds) throw std::logic_error{broken_promise};
}

/// A job as the platform has it.
struct RemoteJob {
    std::size_t attempt = 0;
    double usd_per_hour = 0;
    Moment arrives;
    Moment starts;
    Moment finishes;
    Status outcome;
    Moment stops = Moment::max();  ///< When a cancel takes effect.
    bool is_forgetful = false;     ///< Its platform forgets a job that was cancelled in the queue.

    [[nodiscard]] Moment ends() const { return std::min(stops, finishes); }
    [[nodiscard]] Status end() const { return stops < finishes ? Status{State::cancelled} : outcome; }
    [[nodiscard]] double cost() const {
        return usd_per_hour *
               std::chrono::duration<double, std::ratio<3600>>{ends() - std::min(starts, ends())}.count();
    }
};

struct Job {
    JobTerms terms;
    std::optional<std::size_t> after;

    // On the disk.
    JobState stored;
    std::vector<bool> has_record;  ///< For each attempt.
    bool is_cancelled = false;

    std::optional<JobState> controller;  ///< What a living controller has in memory.
    std::vector<RemoteJob> sent;

    [[nodiscard]] double cost() const {
        double sum = 0;
        for (const RemoteJob& remote : sent) sum += remote.cost();
        return sum;
    }
};

/// How often the hard cases came up.
using Coverage = std::map<std::string, int>;

struct World {
    std::minstd_rand dice;
    Moment now{1'700'000'000s};
    bool is_calm = false;  ///< Nothing goes wrong any more.
    bool is_disk_full = false;
    std::vector<Job> jobs = {};
    Coverage& coverage;

    bool one_in(unsigned count) { return dice() % count == 0; }

    template <class Value>
    Value pick(std::initializer_list<Value> values) {
        return *(values.begin() + dice() % values.size());
    }

    /// Between any two things that a process does, time passes and it may die. Its user may cancel the job.
    void hazard(Job& job, unsigned rarity) {
        if (is_calm) return;
        now += Duration{dice() % 700};
        job.is_cancelled = job.is_cancelled || one_in(30 * rarity);
        if (one_in(rarity)) throw RoundEnds{one_in(2)};
    }
};

/// One round of one process for one job.
class Process final : public JobEffects, public ControllerEffects {
public:
    Process(World& world, Job& job, JobState& state, bool is_controller)
        : world_{world}, job_{job}, state_{state}, is_controller_{is_controller} {}

    Moment now() override { return world_.now; }

    bool is_cancelled() override { return knows_of_cancel_ = job_.is_cancelled; }

    void store(const JobState& state, bool must_last) override {
        const bool opens_attempt = state.route.attempts.size() > state_.route.attempts.size();
        expect(is_controller_ || !(must_last || opens_attempt), "a verb that only looks has started work");
        world_.hazard(job_, 60);
        if (world_.is_disk_full && must_last) {
            ++world_.coverage["stores that a full disk refused"];
            throw RoundEnds{};
        }
        if (!world_.is_disk_full) job_.stored = state;
        if (!world_.is_calm && world_.one_in(100)) throw RoundEnds{.is_killed = true};
    }

    news::EarlierJobs poll_earlier_jobs() override {
        return {{{"earlier", world_.jobs[job_.after.value_or(0)].stored.status}}};
    }

    News poll(const action::Poll& poll) override {
        world_.hazard(job_, 40);
        if (open_attempt() >= job_.has_record.size() || !job_.has_record[open_attempt()]) return news::NothingSent{};
        news::Polled polled{.asked_at = world_.now, .follows_a_free_probe = poll.follows_a_free_probe};
        const bool is_under_other_account = !is_controller_ && world_.one_in(4);
        const RemoteJob* const remote = is_under_other_account ? nullptr : find();
        if (remote == nullptr) {
            polled.result = PollResult::unsent;
        } else if (world_.now < remote->ends()) {
            polled.status = {world_.now < remote->starts ? State::queued : State::running};
        } else if (remote->is_forgetful && remote->stops < remote->starts) {
            polled.result = PollResult::guessed;
            polled.status = {State::failed};
        } else {
            polled.status = remote->end();
            polled.ended = remote->ends();
        }
        world_.hazard(job_, 40);
        return polled;
    }

    void stop() override {
        world_.hazard(job_, 6);
        if (RemoteJob* const remote = find())
            remote->stops = std::min(remote->stops, world_.now + Duration{world_.dice() % 5000});
        world_.hazard(job_, 6);
    }

    news::Probed probe(const action::Probe& /*probe*/) override {
        world_.hazard(job_, 10);
        return {!world_.one_in(4)};
    }

    news::Submitted submit(const action::Submit& submit) override {
        using Answer = news::Submitted::Answer;
        expect(!knows_of_cancel_, "a cancel was lost");
        world_.hazard(job_, 10);
        if (!world_.is_calm && world_.one_in(20)) return {Answer::other_account, {State::queued, "another account"}};
        if (world_.one_in(6)) return {Answer::no_capacity, {State::failed, "it is full"}};
        if (world_.one_in(40)) return {Answer::refused, {State::failed, "it says no"}};

        job_.has_record.resize(std::max(job_.has_record.size(), open_attempt() + 1));
        job_.has_record[open_attempt()] = true;
        world_.hazard(job_, 10);
        const bool loses_answer = !world_.is_calm && world_.one_in(5);
        if (!loses_answer || world_.one_in(2)) send(submit, loses_answer ? Duration{world_.dice() % 100'000} : 0ms);
        world_.coverage["lost answers"] += loses_answer ? 1 : 0;
        world_.hazard(job_, 10);
        return {loses_answer ? Answer::lost : Answer::accepted};
    }

private:
    [[nodiscard]] std::size_t open_attempt() const { return state_.route.attempts.size() - 1; }

    RemoteJob* find() {
        for (RemoteJob& remote : job_.sent) {
            if (remote.attempt == open_attempt() && remote.arrives <= world_.now) return &remote;
        }
        return nullptr;
    }

    void send(const action::Submit& submit, Duration delay) {
        if (job_.after) {
            const std::vector<RemoteJob>& earlier = world_.jobs[*job_.after].sent;
            expect(!earlier.empty() && earlier.back().ends() <= world_.now &&
                       earlier.back().end().state == State::succeeded,
                   "a job started before the one that it waited for had succeeded");
        }
        RemoteJob remote;
        remote.attempt = open_attempt();
        remote.usd_per_hour = job_.terms.candidates[state_.route.attempts.back().candidate].usd_per_hour.value_or(0);
        remote.arrives = world_.now + delay;
        remote.starts = remote.arrives + world_.pick<Duration>({0s, 0s, 5s, 19s, 21s, 23s, 26s, 200s});
        remote.finishes = remote.starts + world_.pick<Duration>({1s, 30s, 30s, 200s, 1h});
        remote.is_forgetful = world_.one_in(3);
        const Cause cause = world_.pick({Cause::none, Cause::none, Cause::none, Cause::user_code, Cause::preempted,
                                         Cause::preempted, Cause::no_capacity});
        remote.outcome = cause == Cause::none ? Status{State::succeeded} : failed_by(cause, "", 0);
        if (cause == Cause::no_capacity) remote.finishes = remote.starts;
        if (submit.max_cost && remote.cost() > *submit.max_cost) {
            const std::chrono::duration<double, std::ratio<3600>> limit{*submit.max_cost / remote.usd_per_hour};
            remote.finishes = remote.starts + std::chrono::floor<Duration>(limit);
            remote.outcome = past_time_limit();
            ++world_.coverage["jobs that reached their cap"];
        }
        job_.sent.push_back(remote);
    }

    World& world_;
    Job& job_;
    const JobState& state_;
    bool is_controller_;
    bool knows_of_cancel_ = false;
};

class History {
public:
    History(unsigned seed, Coverage& coverage) : world_{.dice = std::minstd_rand{seed + 1}, .coverage = coverage} {
        world_.dice.discard(3);
        if (world_.one_in(4)) {
            sweep_ = SweepTerms{world_.pick({1, 2, 3}), world_.pick({100., 400., 5000.}), 60};
            trials_ = world_.pick({2, 4, 8});
            return;
        }
        for (int left = world_.pick({1, 1, 2, 3}); left != 0; --left) {
            Job job = new_job(world_.one_in(2) ? std::optional{world_.pick({100., 300.})} : std::nullopt);
            if (!world_.jobs.empty()) job.after = world_.dice() % world_.jobs.size();
            job.terms.waits_for_others = job.after.has_value();
            world_.jobs.push_back(job);
        }
    }

    void run() {
        for (int turn = 0; turn != 40 && !has_ended(); ++turn) {
            world_.now += world_.pick<Duration>({2s, 2s, 2s, 7s, 30s});
            if (world_.one_in(world_.is_disk_full ? 3 : 15)) world_.is_disk_full = !world_.is_disk_full;
            take_turn();
        }
        world_.is_calm = true;
        world_.is_disk_full = false;
        for (int turn = 0; !has_ended(); ++turn) {
            expect(turn != 2000, "a job never ended");
            world_.now += world_.pick<Duration>({2s, 20s, 10min});
            take_turn();
        }
        check();
    }

private:
    Job new_job(std::optional<double> max_cost) {
        Job job;
        job.terms.max_cost = max_cost;
        const int retries = world_.pick({0, 0, 2});
        for (int left = world_.pick({1, 2, 3}); left != 0; --left) {
            job.stored.route.untried.push_back(job.terms.candidates.size());
            job.terms.candidates.push_back({"place", retries, 20s, world_.pick<const char*>({"", "bucket", "bucket"}),
                                            world_.one_in(4) ? std::nullopt : std::optional{3600.}});
        }
        job.controller = job.stored;
        return job;
    }

    [[nodiscard]] bool has_ended() const {
        const auto is_finished = [](const Job& job) { return job.stored.status.finished(); };
        return (!sweep_ || has_sweep_ended_) && std::all_of(world_.jobs.begin(), world_.jobs.end(), is_finished);
    }

    void take_turn() {
        if (sweep_ && !world_.is_disk_full) advance_sweep();
        for (Job& job : world_.jobs) {
            // `wait` picks a job up.
            if (!job.controller && (world_.is_calm || world_.one_in(3)) &&
                needs_controller(job.stored, job.terms, job.is_cancelled))
                job.controller = job.stored;
            take_turn(job);
        }
    }

    void take_turn(Job& job) {
        const bool is_controller = job.controller.has_value();
        JobState looked_at = job.stored;
        JobState& state = is_controller ? *job.controller : looked_at;
        Process process{world_, job, state, is_controller};
        try {
            run_round(state, job.terms, process, is_controller ? &process : nullptr);
        } catch (const RoundEnds& end) {
            world_.coverage["killed controllers"] += end.is_killed && is_controller ? 1 : 0;
            if (end.is_killed) job.controller.reset();
            return;
        }
        for (const RemoteJob& remote : job.sent) {
            if (state.status.finished())
                expect(remote.ends() <= world_.now, "a job runs on after it was shown as ended");
            if (world_.is_calm && job.is_cancelled && remote.arrives <= world_.now && remote.finishes > world_.now)
                expect(remote.stops != Moment::max(), "a cancel was lost");
        }
        if (!needs_controller(state, job.terms, job.is_cancelled) || !state.route.blocked_because.empty())
            job.controller.reset();
    }

    /// A sweep's controller keeps nothing in memory that the trials' records lack, so killing it changes nothing.
    void advance_sweep() {
        while (!has_sweep_ended_) {
            SweepTally tally{.queued = trials_ - static_cast<int>(world_.jobs.size())};
            for (const Job& trial : world_.jobs) {
                const Status& status = trial.stored.status;
                tally.running += status.finished() ? 0 : 1;
                tally.succeeded += status.state == State::succeeded ? 1 : 0;
                tally.failed += status.state == State::failed ? 1 : 0;
                tally.committed += status.finished() ? trial.cost() : trial.terms.max_cost.value_or(0);
            }
            const SweepAction action = step(tally, sweep_.value_or(SweepTerms{}));
            has_sweep_ended_ = std::holds_alternative<action::EndSweep>(action);
            world_.coverage["sweeps that stopped early"] += has_sweep_ended_ && tally.queued != 0 ? 1 : 0;
            const auto* const start = std::get_if<action::StartTrial>(&action);
            if (start == nullptr) return;
            world_.jobs.push_back(new_job(start->max_cost));
        }
    }

    void check() const {
        double total = 0;
        for (const Job& job : world_.jobs) {
            check(job);
            total += job.cost();
        }
        if (sweep_) expect(total <= sweep_->max_cost.value_or(total) + 1e-6, "a cap was exceeded");
    }

    void check(const Job& job) const {
        int resumes = 0;
        for (std::size_t i = 0; i + 1 < job.sent.size(); ++i) {
            const Status end = job.sent[i].end();
            expect(job.sent[i].ends() <= job.sent[i + 1].arrives && end.state != State::succeeded &&
                       end.cause != Cause::user_code,
                   "a job was doubled");
            resumes += end.cause == Cause::preempted ? 1 : 0;
        }
        expect(resumes <= job.terms.candidates[0].retries, "a job was retried too often");
        expect(job.cost() <= job.terms.max_cost.value_or(job.cost()) + 1e-6, "a cap was exceeded");
        const bool has_succeeded = !job.sent.empty() && job.sent.back().end().state == State::succeeded;
        expect(has_succeeded || job.stored.status.state != State::succeeded, "an interrupted job was a success");
        expect(!has_succeeded || job.stored.status.state == State::succeeded, "a success was lost");

        world_.coverage["jobs that fell back"] += job.sent.size() > 1 ? 1 : 0;
        world_.coverage["jobs that resumed elsewhere"] += resumes != 0 ? 1 : 0;
        world_.coverage["cancelled jobs"] += job.is_cancelled && job.stored.status.state == State::cancelled ? 1 : 0;
        world_.coverage["jobs that ran after another"] += job.after && !job.sent.empty() ? 1 : 0;
    }

    World world_;
    std::optional<SweepTerms> sweep_;
    int trials_ = 0;
    bool has_sweep_ended_ = false;
};

}  // namespace
}  // namespace simulation

int main(int argc, char** argv) {
    simulation::Coverage coverage;
    unsigned seed = 0;
    try {
        for (const unsigned long count = argc == 2 ? std::stoul(argv[1]) : 1000; seed != count; ++seed)
            simulation::History{seed, coverage}.run();
        for (const auto& [what, count] : coverage) fmt::print("{}: {}\n", what, count);
    } catch (const std::exception& error) {
        std::printf("seed %u: %s\n", seed, error.what());
        return 1;
    }
    return 0;
}
