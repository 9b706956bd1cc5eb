#pragma once

#include <memory>
#include <optional>
#include <string>

#include <trainspec/cli/job_input.hpp>
#include <trainspec/cli/launch.hpp>
#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/platform/rerun.hpp>

namespace trainspec::detail::cli {

class RerunVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<RerunVerb>();
        const auto id = add_job_id(flags);
        add_platform(flags, verb->platform_, "The platform; by default the one on which the job ran last");
        flags.add_flag("--resume", verb->resumes_, "Go on from the job's checkpoints, in its output folder");
        flags.add_flag("--new-code", verb->takes_new_code_, "Run the code as it is now, and not as it was then");
        verb->launch_.add_to(flags);
        verb->input_.flags.add_to(flags, {invocation.program, {}, {}, {}, invocation.shows_all_flags});
        return [verb, id](const Invocation& given) { return verb->run(*id, given); };
    }

private:
    [[nodiscard]] int run(const std::string& id, const Invocation& invocation) {
        const Console& console = invocation.console;
        StoredJob earlier = open_job(id, console);
        earlier.record = earlier.driver.refresh(earlier.record, console.monitor());
        if (earlier.record.details.contains("rehearses") && platform_.empty())
            throw UsageError{
                "that job was a rehearsal; rehearse again with run, or name the platform to run it on with --on"};
        const Rerun again{earlier};
        const Backend& target = platform_.empty() ? again.backend() : backend_of(platform_);

        // The earlier job takes the place of a compiled-in one, and already has the defaults of its own platform.
        const Profile own[] = {profile("", target.platform, again.job())};
        if (target.platform == again.backend().platform) input_.flags.takes_defaults = false;
        const Job changed = input_.read_one({invocation.program, own, invocation.command, console}, target);
        SubmitOptions options{.monitor = console.monitor()};
        const Job job = again.prepare(changed, target, resumes_, takes_new_code_, options);
        return launch_.start(job, target, options, std::nullopt, console);
    }

    std::string platform_;
    bool resumes_ = false;
    bool takes_new_code_ = false;
    LaunchFlags launch_;
    JobInput input_;
};

inline constexpr Verb rerun_verb{"rerun", "Start a job again with the same code, and with any flag changed", true,
                                 RerunVerb::define};

}  // namespace trainspec::detail::cli
