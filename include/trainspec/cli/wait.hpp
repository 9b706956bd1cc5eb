#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/outcomes.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/task/processes.hpp>
#include <trainspec/tune/sweep_control.hpp>

namespace trainspec::detail::cli {

inline Action define_wait(CLI::App& flags, const Invocation& /*invocation*/) {
    return [ids = add_job_ids(flags, "Jobs or sweeps, by their ids or names")](const Invocation& invocation) {
        const Monitor monitor = invocation.console.monitor();
        const std::vector<std::optional<StoredJob>> jobs = open_jobs(*ids, invocation.console);
        Outcomes outcomes{invocation.console, jobs.size()};
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            const std::optional<StoredJob>& job = jobs[i];
            job ? outcomes.add(job->driver.follow(job->record, nullptr, monitor))
                : outcomes.add(tune::await_sweep((*ids)[i], {.monitor = monitor, .command = this_program()}));
        }
        return outcomes.finish();
    };
}

inline constexpr Verb wait_verb{"wait", "Wait for jobs and exit with their outcome", false, define_wait};

}  // namespace trainspec::detail::cli
