#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <trainspec/progress.hpp>
#include <utility>

#include <fmt/format.h>

namespace trainspec::detail {

/// The user asked to stop. It is thrown, so that whatever was under way is cleaned up.
class Interrupted : public std::runtime_error {
public:
    Interrupted() : std::runtime_error{"interrupted"} {}
};

/// The time for everything that waits. Tests replace it, and so never sleep.
struct Clock {
    using Instant = std::chrono::steady_clock::time_point;
    using Duration = std::chrono::steady_clock::duration;

    std::function<Instant()> now = [] { return std::chrono::steady_clock::now(); };
    std::function<void(Duration)> sleep = [](Duration pause) { std::this_thread::sleep_for(pause); };
    /// For the times that are stored, and that another process must be able to compare.
    std::function<std::chrono::system_clock::time_point()> calendar = [] { return std::chrono::system_clock::now(); };
};

/// What long work needs from its caller: where to report, whether to stop, and the time.
struct Monitor {
    Progress progress = to_standard_error;
    std::function<bool()> wants_to_stop = {};
    Clock clock = {};
    Progress alerts = {};  ///< If it is set, it hears of trouble in place of `progress`.

    void tell(std::string_view line) const {
        if (progress) progress(line);
    }

    /// For what the user should hear even where routine progress is left out.
    void alert(std::string_view line) const {
        if (const Progress& listener = alerts ? alerts : progress) listener(line);
    }

    [[nodiscard]] bool is_interrupted() const { return wants_to_stop && wants_to_stop(); }

    /// Throws `Interrupted` if it is time to stop.
    void check() const {
        if (is_interrupted()) throw Interrupted{};
    }

    /// Throws `Interrupted` within a tenth of a second of the user's request.
    void sleep_until(Clock::Instant end) const {
        for (check(); clock.now() < end; check())
            clock.sleep(std::min<Clock::Duration>(end - clock.now(), std::chrono::milliseconds{100}));
    }

    /// For the cleaning up that follows an interrupt.
    [[nodiscard]] Monitor uninterruptible() const { return {progress, {}, clock, alerts}; }
};

inline std::string format_size(std::uint64_t bytes) {
    auto amount = static_cast<double>(bytes);
    for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
        if (amount < 1000) return fmt::format("{:.{}f} {}", amount, bytes < 1000 ? 0 : 1, unit);
        amount /= 1000;
    }
    return fmt::format("{:.1f} TB", amount);
}

/// Tells how far a transfer has come: at its start, at each further tenth, and at least twice a minute.
class ProgressMeter {
public:
    ProgressMeter(const Monitor& monitor, std::string doing, std::uint64_t total)
        : monitor_{monitor}, doing_{std::move(doing)}, total_{total} {
        monitor_.tell(fmt::format("{} ({})", doing_, format_size(total_)));
    }

    void advance(std::uint64_t bytes) {
        monitor_.check();
        done_ += bytes;
        const std::uint64_t percent = done_ >= total_ ? 100 : done_ * 100 / total_;
        const auto now = std::chrono::steady_clock::now();
        if (percent / 10 == told_percent_ / 10 && now < told_at_ + std::chrono::seconds{30}) return;
        monitor_.tell(fmt::format("{}: {}%", doing_, percent));
        told_percent_ = percent;
        told_at_ = now;
    }

private:
    const Monitor& monitor_;
    std::string doing_;
    std::uint64_t total_;
    std::uint64_t done_ = 0;
    std::uint64_t told_percent_ = 0;
    std::chrono::steady_clock::time_point told_at_ = std::chrono::steady_clock::now();
};

}  // namespace trainspec::detail
