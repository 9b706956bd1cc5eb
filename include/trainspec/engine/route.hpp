#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/engine/status.hpp>

// The state of a job that this machine sends on later: one that has several candidates, or that waits for other jobs.

namespace trainspec::detail {

/// A time that is stored, and that another process can compare with its own.
using Moment = std::chrono::sys_time<std::chrono::milliseconds>;

/// What the last poll of a job has shown. Only the first kind is stored by the follower.
enum class PollResult : unsigned char {
    seen,     ///< The platform has told its status.
    stored,   ///< The same, and the platform's own code has stored it.
    guessed,  ///< The platform knows nothing of it any more, so its status is only the likeliest.
    unsent,   ///< No answer to its submit was stored, and the platform has no such job.
    hidden,   ///< It cannot be seen from here or just now, so its status is the stored one.
};

/// Whether the status is the platform's own word.
constexpr bool is_certain(PollResult result) { return result == PollResult::seen || result == PollResult::stored; }

/// What machines at that rate cost between two times. It is 0 if the end is the earlier.
template <class Instant>
double cost_between(Instant start, Instant end, double usd_per_hour) {
    return usd_per_hour * std::chrono::duration<double, std::ratio<3600>>{end - std::min(start, end)}.count();
}

/// One try at one candidate.
struct Attempt {
    std::size_t candidate = 0;
    std::string name = {};  ///< The candidate's.
    Status status = {};
    std::string left_because = {};  ///< Empty for the attempt that the job is in, or that it ended in.
    bool was_sent = false;          ///< The platform is known to have the job.
    bool lost_its_answer = false;
    bool has_run = false;
    std::optional<Moment> queued_since = {};
    std::optional<Moment> unsent_since = {};
    std::optional<Moment> withdrawn_at = {};  ///< When the last cancel for lack of patience went out.
    Moment billed_from = {};                  ///< The last time at which it was known not to have started.
    double cost = 0;                          ///< The estimate in US dollars, once it has been left.
};

/// How far a job has come through its candidates, which are given by their indices.
struct Route {
    std::vector<Attempt> attempts = {};
    std::vector<std::size_t> untried = {};
    /// A queue that was left, and is joined again if all other candidates refuse.
    std::optional<std::size_t> fallback_queue = {};
    int resumes = 0;                   ///< The moves after a preemption, each of which takes a retry.
    std::string blocked_because = {};  ///< Why the last controller could not send the next attempt.
    std::chrono::milliseconds grace = {};
    std::string snapshot = {};

    /// Whether the last attempt may still exist on its platform, or is the one that the job ended in.
    [[nodiscard]] bool has_open_attempt() const { return !attempts.empty() && attempts.back().left_because.empty(); }

    [[nodiscard]] int restarts() const {
        int count = resumes;
        for (const Attempt& attempt : attempts) count += attempt.status.attempt - 1;
        return count;
    }

    [[nodiscard]] double cost() const {
        double sum = 0;
        for (const Attempt& attempt : attempts) sum += attempt.cost;
        return sum;
    }
};

}  // namespace trainspec::detail
