#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/exit_barrier.hpp>
#include <trainspec/platform/kubernetes/job_plan.hpp>
#include <trainspec/platform/kubernetes/metric_journal.hpp>
#include <trainspec/platform/kubernetes/output.hpp>
#include <trainspec/platform/process_script.hpp>

// The entry script of the trainer's container. The Job controller counts a pod that exits with 0 as succeeded even if
// it was being deleted, and the pod then vanishes, so only a process inside it can tell an interruption from a success.

namespace trainspec::detail::kubernetes {

/// A JobSet has no time limit for one role. If its success depended on an evaluator that polls for ever, it would never
/// end, so the chief's container does that waiting wherever it can.
inline bool chief_awaits_evaluator(const JobPlan& job) {
    return job.settings[option::job_set] && job.shape.replicas(Role::evaluator) != 0 &&
           Ending::of(job.shape, job.settings).awaits(Role::evaluator) && has_known_shell(job.settings);
}

/// What a replica does once its trainer has succeeded.
inline std::string after_success(const JobPlan& job, Role role) {
    if (role == Role::evaluator && chief_awaits_evaluator(job))
        return await_chiefs_call(std::to_string(first_barrier_port), interrupted_status);
    if (role != Role::chief || !job.settings[option::job_set]) return "";
    const Ending ending = Ending::of(job.shape, job.settings);
    std::string script;
    if (chief_awaits_evaluator(job)) {
        script = fmt::format("trainspec_pending=evaluator-0={}:{}\n{}", job.host(Role::evaluator, 0),
                             first_barrier_port, await_replicas(ending, interrupted_status));
    }
    // A JobSet stops the Jobs outside its success policy at once.
    const bool leaves_workers = job.shape.replicas(Role::worker) != 0 && !ending.awaits(Role::worker);
    if (leaves_workers || job.shape.replicas(Role::evaluator) != 0) script += linger_command();
    return script;
}

/// The words to put before the container's command. There are none if the image may have no shell.
inline std::vector<std::string> entry_words(const JobPlan& job, Role role) {
    const Settings& settings = job.settings;
    if (!has_known_shell(settings)) return {};
    const bool may_report = role == Role::chief || role == Role::evaluator;
    const std::string on_volume = output_on_volume(settings);
    const bool keeps_journal = may_report && !on_volume.empty();
    const std::string output = on_volume.empty() && !is_uri(settings.output_dir) ? settings.output_dir : on_volume;

    std::string script = define_run;
    if (may_report && chief_awaits_evaluator(job)) script += define_barrier;
    if (!output.empty()) script += make_output_folders(output);
    if (keeps_journal) script += open_journal(journal_prefix(on_volume, job.base, to_string(role)));
    script += run_trainer(settings);
    if (keeps_journal) script += close_journal();
    return {"sh", "-c", script + exit_unless_finished(interrupted_status) + after_success(job, role), "sh"};
}

}  // namespace trainspec::detail::kubernetes
