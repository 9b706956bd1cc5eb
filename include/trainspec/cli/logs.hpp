#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <trainspec/cli/flags.hpp>
#include <trainspec/cli/job_text.hpp>
#include <trainspec/cli/last_lines.hpp>
#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/verb.hpp>

namespace trainspec::detail::cli {

class LogsVerb {
public:
    static Action define(CLI::App& flags, const Invocation& /*invocation*/) {
        const auto verb = std::make_shared<LogsVerb>();
        flags.add_flag("-f,--follow", verb->follows_, "Go on until the job has finished");
        add_single(flags, "--tail", verb->tail_, "N", "Begin with only the last N lines");
        flags
            .add_option("--replica", verb->replica_,
                        "Only the lines of a role, a replica or a process, such as worker-0")
            ->type_name("NAME");
        flags.add_flag("-t,--timestamps", verb->shows_times_, "Put the time in UTC before each line");
        return [verb, id = add_job_id(flags)](const Invocation& given) { return verb->run(*id, given.console); };
    }

private:
    int run(const std::string& id, const Console& console) {
        const std::optional<int> tail = count_flag("--tail", tail_);
        if (tail < 0 && tail) throw UsageError{"--tail is 0 or more"};
        if (tail) held_.emplace(static_cast<std::size_t>(*tail));
        const StoredJob job = open_job(id, console);
        const Monitor monitor = console.monitor();

        LogSink sink = [&](std::string_view lines) { take(lines, console); };
        if (tail || shows_times_) sink.set_time = [this](Time time) { time_ = time; };
        follows_ ? static_cast<void>(job.driver.follow(job.record, sink, monitor,
                                                       [&](const Record& /*record*/) { release(console); }))
                 : job.driver.read_logs(job.record, sink, monitor);
        release(console);
        if (!has_matched_ && !others_.empty())
            console.warning(fmt::format("no line is from {}; there are {}", shown(replica_), fmt::join(others_, ", ")));
        return exit_success;
    }

    void print(std::string_view lines, Time time, const Console& console) const {
        print_lines(lines, console, shows_times_ ? timestamp(time).substr(0, 19) + 'Z' : "");
    }

    void take(std::string_view lines, const Console& console) {
        if (replica_.empty() && !held_) return print(lines, time_, console);
        std::string kept;
        for_each_line(lines, [&](std::string_view replica, std::string_view text) {
            if (!is_part_of(replica, replica_)) {
                if (others_.size() < 8) others_.emplace(replica);
                return;
            }
            has_matched_ = true;
            held_ ? held_->add(time_, replica, text) : void(kept += fmt::format("[{}] {}\n", replica, text));
        });
        print(kept, time_, console);
    }

    void release(const Console& console) {
        if (!held_) return;
        for (const auto& [time, line] : held_->lines())
            print(fmt::format("[{}] {}\n", line.replica, line.text), time, console);
        held_.reset();
    }

    bool follows_ = false;
    bool shows_times_ = false;
    std::optional<std::string> tail_;
    std::string replica_;

    Time time_;
    std::optional<LastLines> held_;  ///< Until all that the job has printed so far has been read.
    bool has_matched_ = false;
    std::set<std::string> others_;
};

inline constexpr Verb logs_verb{"logs", "Print a job's logs", false, LogsVerb::define};

}  // namespace trainspec::detail::cli
