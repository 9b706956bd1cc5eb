#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/detail/descendants.hpp>
#include <trainspec/detail/durations.hpp>
#include <trainspec/detail/line_splitter.hpp>
#include <trainspec/detail/process.hpp>
#include <trainspec/detail/signals.hpp>
#include <trainspec/platform/local/log.hpp>
#include <trainspec/platform/local/replicas.hpp>
#include <trainspec/platform/status.hpp>

namespace trainspec::detail::local {

/// The bytes that other processes write to a job's control pipe.
enum class Request : char { stop = 's', kill = 'k' };

/// What to run.
struct Launch {
    std::vector<std::string> argv;
    std::vector<Replica> replicas;
    ReplicaEnvironments environments;
    int nproc;
    std::optional<std::chrono::seconds> timeout;
    std::chrono::milliseconds grace;
    fs::path log;
    std::string directory;
    std::vector<NamedText> secrets;  ///< With their values, which the log must not hold.
};

/// The descriptors by which a supervisor hears of the world.
struct Lines {
    int control = -1;   ///< Carries `Request`s.
    int launcher = -1;  ///< Ends with the launcher; -1 for a detached job.
    int keeper = -1;    ///< Ends with the keeper.
};

/// Runs a job's replicas to the end. It needs a process of its own, since it takes every child there for the job's.
class Supervisor {
public:
    Supervisor(const Launch& launch, Lines lines) : launch_{launch}, lines_{lines}, log_{launch.log, launch.secrets} {}

    /// When it returns, no process of the job is left.
    Status run() {
        adopt_orphans();
        if (launch_.timeout) deadline_ = Clock::now() + *launch_.timeout;
        start_replicas();
        while (reap()) {
            // Only what the replicas left behind is still there.
            if (running_ == 0 && phase_ != Phase::stopping) stop();
            if (deadline_ && Clock::now() >= *deadline_ && !pass_deadline()) break;
            listen();
        }
        kill_descendants();
        for (Child& child : children_) drain(child);
        if (!log_.failure().empty()) outcome_.message += (outcome_.message.empty() ? "" : "; ") + log_.failure();
        return outcome_;
    }

private:
    using Clock = std::chrono::steady_clock;

    enum class Phase : unsigned char {
        running,
        lingering,  ///< The chief has succeeded, and the others may finish.
        stopping,   ///< SIGTERM has gone out, and the outcome is settled.
    };

    struct Child {
        std::string name;
        bool of_chief;
        pid_t process;
        Descriptor output;
        LineSplitter splitter;
    };

    void start_replicas() {
        for (const Replica& replica : launch_.replicas) {
            for (int local_rank = 0; local_rank != launch_.nproc && phase_ == Phase::running; ++local_rank) {
                start(replica, local_rank);
            }
        }
    }

    void start(const Replica& replica, int local_rank) {
        const int count = launch_.nproc;
        const std::string name = replica.name() + (count == 1 ? "" : '/' + std::to_string(local_rank));
        try {
            Environment environment =
                count == 1 ? launch_.environments.of(replica) : launch_.environments.of(replica, local_rank, count);
            // Both streams share a pipe, which is the only way to keep their order.
            Pipe pipe = make_pipe();
            const int output = pipe.writer.get();
            const pid_t process = spawn({.argv = launch_.argv,
                                         .environment = std::move(environment),
                                         .output = output,
                                         .errors = output,
                                         .own_group = true,
                                         .directory = launch_.directory});
            ::fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
            children_.push_back({name, replica.role == Role::chief, process, std::move(pipe.reader),
                                 LineSplitter{'[' + name + "] ", log_.hidden()}});
            ++running_;
        } catch (const std::system_error& error) {
            end({State::failed, name + " did not start: " + error.what()});
        }
    }

    /// Returns false once no child is left.
    bool reap() {
        while (true) {
            int status = 0;
            const pid_t process = ::waitpid(-1, &status, WNOHANG);
            if (process <= 0) return process == 0;
            const auto child =
                std::find_if(children_.begin(), children_.end(), [&](const Child& c) { return c.process == process; });
            if (child == children_.end()) continue;
            child->process = 0;
            --running_;
            note_exit(*child, status);
        }
    }

    void note_exit(const Child& child, int status) {
        if (phase_ == Phase::stopping) return;
        if (status != 0) {
            outcome_ = {State::failed, child.name + ' ' + describe_exit(status), exit_code(status)};
            stop();
        } else if (child.of_chief && --chiefs_left_ == 0) {
            outcome_ = {State::succeeded, "", 0};
            phase_ = Phase::lingering;
            deadline_ = std::min(deadline_.value_or(Clock::time_point::max()), Clock::now() + launch_.grace);
        }
    }

    /// Returns false if it is time to kill.
    bool pass_deadline() {
        if (phase_ == Phase::stopping) return false;
        end({State::failed,
             "it ran past its time limit of " + format_duration(launch_.timeout.value_or(std::chrono::seconds{}))});
        return true;
    }

    /// Ends the job from outside. Once the chief has succeeded, that no longer changes the outcome.
    void end(Status outcome, std::chrono::milliseconds grace = std::chrono::milliseconds::max()) {
        if (phase_ == Phase::running) outcome_ = std::move(outcome);
        if (phase_ != Phase::stopping) stop();
        if (grace < launch_.grace) {
            deadline_ = std::min(deadline_.value_or(Clock::time_point::max()), Clock::now() + grace);
        }
    }

    void stop() {
        phase_ = Phase::stopping;
        deadline_ = Clock::now() + launch_.grace;
        signal_descendants(SIGTERM);
    }

    /// Waits for the next event or the deadline, and acts on it.
    void listen() {
        std::vector<pollfd> watched;
        for (const int descriptor : {signals_.descriptor(), lines_.control, lines_.launcher, lines_.keeper}) {
            watched.push_back({descriptor, POLLIN, 0});
        }
        for (const Child& child : children_) watched.push_back({child.output.get(), POLLIN, 0});
        if (::poll(watched.data(), watched.size(), milliseconds_to_wait()) <= 0) return;

        constexpr std::chrono::seconds short_grace{1};  // Nobody is waiting for what the replicas might still do.
        while (const std::optional<int> signal = signals_.take()) {
            if (signal != SIGCHLD) end({State::cancelled, "its supervisor got signal " + std::to_string(*signal)});
        }
        if (Request request{}; watched[1].revents != 0 && ::read(lines_.control, &request, 1) == 1) {
            end({State::cancelled}, request == Request::kill ? std::chrono::milliseconds{0} : launch_.grace);
        }
        if (watched[2].revents != 0) {
            lines_.launcher = -1;
            end({State::cancelled, "its launcher ended"}, short_grace);
        }
        if (watched[3].revents != 0) {
            lines_.keeper = -1;
            end({State::failed, "its keeper was killed"}, short_grace);
        }
        for (std::size_t i = 0; i != children_.size(); ++i) {
            if (watched[4 + i].revents != 0) pass_on(children_[i]);
        }
    }

    [[nodiscard]] int milliseconds_to_wait() const {
        if (!deadline_) return -1;
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now()).count();
        return static_cast<int>(std::clamp<long long>(left, 0, 60'000));
    }

    /// Moves what one read gives to the log. Returns false if there was nothing.
    bool pass_on(Child& child) {
        const ssize_t count = ::read(child.output.get(), buffer_.data(), buffer_.size());
        if (count > 0) {
            lines_out_.clear();
            child.splitter.feed({buffer_.data(), static_cast<std::size_t>(count)}, lines_out_);
            log_.write(lines_out_);
        } else if (count == 0) {
            close_output(child);
        }
        return count > 0;
    }

    void drain(Child& child) {
        // Bounded, since a process that this user may not kill could write for ever.
        for (int reads = 0; reads != 64 && child.output && pass_on(child); ++reads) {
        }
        close_output(child);
    }

    void close_output(Child& child) {
        lines_out_.clear();
        child.splitter.finish(lines_out_);
        log_.write(lines_out_);
        child.output.close();
    }

    const Launch& launch_;
    Lines lines_;
    LogWriter log_;
    SignalQueue signals_{{SIGCHLD, SIGTERM, SIGINT, SIGHUP}};
    std::vector<Child> children_;
    int running_ = 0;
    int chiefs_left_ = launch_.nproc;
    Phase phase_ = Phase::running;
    std::optional<Clock::time_point> deadline_;
    Status outcome_;
    std::vector<char> buffer_ = std::vector<char>(65'536);
    std::string lines_out_;
};

}  // namespace trainspec::detail::local
