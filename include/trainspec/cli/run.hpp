#pragma once

#include <chrono>
#include <csignal>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/job_input.hpp>
#include <trainspec/cli/launch.hpp>
#include <trainspec/platform/local/rehearse.hpp>
#include <trainspec/task/processes.hpp>

namespace trainspec::detail::cli {

class RunVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<RunVerb>();
        add_places(flags, verb->platform_, "The platform; local by default", invocation);
        verb->launch_.add_to(flags);
        add_single(flags, "--grace", verb->grace_, "TIME", "How long replicas get after SIGTERM; 5s by default");
        flags.add_flag("--resume", verb->resumes_, "Take over an output_dir that a different job has written");
        CLI::Option* const rehearse = flags.add_flag("--rehearse", verb->is_rehearsal_,
                                                     "Run the request for the platform in containers on this machine");
        add_repeated(flags, "--mount", verb->stand_ins_, "NAME=FOLDER",
                     "In a rehearsal, the folder that stands in for a bucket's URI or a volume")
            ->needs(rehearse);
        verb->input_.add_to(flags, invocation);
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    [[nodiscard]] int run(const Invocation& invocation) {
        const Console& console = invocation.console;
        if (const std::string& path = input_.path;
            !path.empty() && path != "-" && invocation.command.empty() && !fs::exists(path)) {
            throw UsageError{
                fmt::format("there is no job file {}; to run a program, end with -- COMMAND", shown(path))};
        }
        SubmitOptions options;
        if (grace_) options.grace = duration_flag("--grace", *grace_);
        const JobToRun given = input_.read_to_run(invocation, platform_);
        if (is_rehearsal_ && !given.places.empty())
            throw UsageError{"a rehearsal is for one place; choose it with --on"};
        const Backend& target = given.backend();

        const Job job = with_flags(*given.first.job);
        for (const Place& place : given.places)
            options.places.push_back({place.name, place.platform, with_flags(place.job)});
        given.refuse_placeholder_images();

        return launch_.start(job, target, options, is_rehearsal_ ? std::optional{stand_ins()} : std::nullopt, console);
    }

    [[nodiscard]] Job with_flags(const Job& job) const { return resumes_ ? job.with(resume()) : job; }

    [[nodiscard]] StandIns stand_ins() const {
        StandIns folders;
        for (const std::string& text : stand_ins_) folders.emplace(split_pair("--mount", text));
        return folders;
    }

    std::string platform_;
    bool is_rehearsal_ = false;
    bool resumes_ = false;
    std::vector<std::string> stand_ins_;
    LaunchFlags launch_;
    std::optional<std::string> grace_;
    JobInput input_;
};

inline constexpr Verb run_verb{"run", "Start a job, follow its logs and exit with its outcome", true, RunVerb::define};

}  // namespace trainspec::detail::cli
