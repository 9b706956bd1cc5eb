#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>

#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/monitor.hpp>
#include <trainspec/errors.hpp>

namespace trainspec::detail {

/// The time between polls, and before the first retry. Some services allow a whole account one call a second.
inline std::chrono::milliseconds poll_interval() {
    const auto interval = parse_duration(lookup("TRAINSPEC_POLL_INTERVAL").value_or("2s"));
    if (!interval || interval->count() == 0) {
        throw std::invalid_argument{"TRAINSPEC_POLL_INTERVAL must be a duration such as 2s"};
    }
    return *interval;
}

/// When to give up.
struct RetryLimit {
    int attempts = std::numeric_limits<int>::max();
    Clock::Duration within = Clock::Duration::max();
};

inline constexpr RetryLimit brief_retries{3, std::chrono::seconds{10}};  ///< For a question that somebody waits for.
inline constexpr RetryLimit usual_retries{9};                            ///< They take about three minutes.
inline constexpr RetryLimit endless_retries{};                           ///< For following a job through an outage.

/// The one retry policy. It counts the failures of one operation, and waits longer after each, by a random share so
/// that launchers do not retry in step.
class Retry {
public:
    /// The monitor must outlive it.
    Retry(const Monitor& monitor, RetryLimit limit) : monitor_{monitor}, limit_{limit} {}

    /// Call it in the handler of the error, which it throws again unless another try may help.
    void note(const PlatformError& error) {
        const Clock::Instant now = monitor_.clock.now();
        if (!error.passing() || ++failures_ >= limit_.attempts || now - start_ > limit_.within) throw;
        // A single failure is common and passes in a moment.
        if ((failures_ >= 3 || now - start_ > std::chrono::seconds{10}) && !std::exchange(has_told_, true))
            monitor_.alert(std::string{error.what()} + "; still trying");
        std::random_device random;
        const auto pause =
            poll_interval() * (1 << std::min(failures_ - 1, 4)) * std::uniform_real_distribution{1.0, 1.5}(random);
        next_try_ = now + std::chrono::duration_cast<Clock::Duration>(pause);
    }

    void wait() const { monitor_.sleep_until(next_try_); }

    /// For a loop with other work to do: runs the step unless a failure has put it off. Returns true if it succeeded.
    template <class Step>
    bool try_if_due(Step step) {
        if (monitor_.clock.now() < next_try_) return false;
        if (failures_ == 0) start_ = monitor_.clock.now();
        try {
            step();
        } catch (const PlatformError& error) {
            note(error);
            return false;
        }
        failures_ = 0;
        has_told_ = false;
        return true;
    }

private:
    const Monitor& monitor_;
    RetryLimit limit_;
    int failures_ = 0;
    bool has_told_ = false;
    Clock::Instant start_ = monitor_.clock.now();
    Clock::Instant next_try_ = start_;
};

/// Repeats `attempt` through passing failures, and returns its result. It must be safe to repeat.
template <class Attempt>
auto with_retries(const Monitor& monitor, Attempt attempt, RetryLimit limit = usual_retries) {
    for (Retry retry{monitor, limit};; retry.wait()) {
        try {
            return attempt();
        } catch (const PlatformError& error) {
            retry.note(error);
        }
    }
}

/// A token that is fetched when it is first needed, and again before its `lifetime` is over. Threads may share it.
template <class Token>
class Renewed {
public:
    explicit Renewed(std::function<Token()> fetch) : fetch_{std::move(fetch)} {}

    [[nodiscard]] Token get() {
        const std::lock_guard lock{mutex_};
        // By the wall clock, which goes on while a laptop sleeps.
        if (const auto now = std::chrono::system_clock::now(); now >= renew_at_) {
            token_ = fetch_();
            renew_at_ = now + token_.lifetime * 3 / 4;
        }
        return token_;
    }

    void forget() {
        const std::lock_guard lock{mutex_};
        renew_at_ = {};
    }

private:
    std::mutex mutex_;
    std::function<Token()> fetch_;
    Token token_;
    std::chrono::system_clock::time_point renew_at_;
};

}  // namespace trainspec::detail
