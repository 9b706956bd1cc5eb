#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <stdexcept>
#include <vector>

#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/outcomes.hpp>
#include <trainspec/cli/verb.hpp>
#include <trainspec/tune/sweep_control.hpp>

namespace trainspec::detail::cli {

inline Action define_cancel(CLI::App& flags, const Invocation& /*invocation*/) {
    return [ids = add_job_ids(flags, "Jobs or sweeps, by their ids or names")](const Invocation& invocation) {
        const Console& console = invocation.console;
        const Monitor monitor = console.monitor();
        const std::vector<std::optional<StoredJob>> jobs = open_jobs(*ids, console, Namesakes::unfinished);

        // Every job is asked to stop before any is waited for, and one that cannot be asked holds up no other.
        std::set<std::size_t> unasked;
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            const std::optional<StoredJob>& job = jobs[i];
            try {
                if (job && !job->driver.cancel(job->record, monitor))
                    console.note(job->record.id + " had already finished");
            } catch (const std::runtime_error& error) {
                if (jobs.size() == 1) throw;
                console.error(error.what());
                unasked.insert(i);
            }
        }
        Outcomes outcomes{console, jobs.size()};
        for (std::size_t i = 0; i != jobs.size(); ++i) {
            const std::optional<StoredJob>& job = jobs[i];
            if (unasked.contains(i)) continue;
            job ? outcomes.add(job->driver.follow(job->record, nullptr, monitor))
                : outcomes.add(tune::cancel_sweep((*ids)[i], monitor));
        }
        outcomes.finish();
        return unasked.empty() ? exit_success : exit_failure;
    };
}

inline constexpr Verb cancel_verb{"cancel", "Stop jobs and wait until they have stopped", false, define_cancel};

}  // namespace trainspec::detail::cli
