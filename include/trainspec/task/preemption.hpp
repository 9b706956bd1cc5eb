#pragma once

#include <atomic>
#include <csignal>
#include <functional>

#include <trainspec/task/task.hpp>

namespace trainspec {

/// While it lives, SIGTERM does not end the process, but asks it to stop at a step that all ranks agree on.
/// Not every platform sends the signal before it takes a machine away, so save regularly too.
class Preemption {
public:
    Preemption() {
        signalled.store(false);
        struct sigaction action {};
        action.sa_handler = [](int /*signal*/) { signalled.store(true); };
        action.sa_flags = SA_RESTART;
        ::sigaction(SIGTERM, &action, &before_);
    }

    Preemption(const Preemption&) = delete;
    Preemption& operator=(const Preemption&) = delete;
    Preemption(Preemption&&) = delete;
    Preemption& operator=(Preemption&&) = delete;

    /// After a stop, SIGTERM stays caught: a second one, sent because another rank has exited, must not change the
    /// status.
    ~Preemption() {
        if (!stopped_) ::sigaction(SIGTERM, &before_, nullptr);
    }

    /// True once this process has had SIGTERM. Others may not have.
    [[nodiscard]] bool requested() const { return stopped_ || signalled.load(); }

    /// Call it on every rank at the same steps. If any rank has had SIGTERM, it calls `save` on all, waits until all
    /// have returned from it, and returns true: then exit with `retry_exit_status`.
    ///
    /// `any(flag)` is the trainer's all-reduce: it waits for every rank, and returns true if any passed true.
    template <std::predicate<bool> Any, std::invocable Save>
    [[nodiscard]] bool stop_together(Any&& any, Save&& save) {
        if (!std::invoke(any, requested())) return false;
        stopped_ = true;
        std::invoke(save);
        // One rank's exit makes the platform stop the others, so none may leave while the chief still writes.
        static_cast<void>(std::invoke(any, true));
        return true;
    }

private:
    static inline std::atomic<bool> signalled{false};

    struct sigaction before_ {};
    bool stopped_ = false;
};

}  // namespace trainspec
