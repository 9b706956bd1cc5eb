#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <trainspec/cli/interrupts.hpp>
#include <trainspec/cli/job_input.hpp>
#include <trainspec/cli/search_flags.hpp>
#include <trainspec/cli/sweep_formats.hpp>
#include <trainspec/detail/join.hpp>
#include <trainspec/task/processes.hpp>
#include <trainspec/tune/sweep_control.hpp>
#include <trainspec/tune/sweeper.hpp>

namespace trainspec::detail::cli {

class SweepVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<SweepVerb>();
        add_places(flags, verb->platform_, "The platform; local by default", invocation);
        flags.add_flag("--csv", verb->is_csv_, "Print the trials as CSV");
        flags.add_flag("--dry-run", verb->is_dry_,
                       "Only print the trials' flags, or the request for the platform's tuner");
        flags.add_flag("--fresh", verb->is_fresh_, "Start anew, even if the same sweep was left unfinished");
        add_single(flags, "--resume", verb->resumed_, "ID",
                   "Go on with this sweep as it was asked for, or show its result");
        flags.add_flag("--detach", verb->detach_, "Leave the sweep to a process in the background, and print its id");
        verb->search_.add_to(flags);
        verb->input_.add_to(flags, invocation);
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    [[nodiscard]] int run(const Invocation& invocation) {
        const Console& console = invocation.console;
        const SignalQueue signals{{SIGINT}, true};
        SubmitOptions options{.monitor = monitor_for(console, signals), .command = this_program()};
        if (resumed_) return drive(tune::Sweeper{*resumed_, options}, console);

        input_.takes_search = true;
        const JobToRun given = input_.read_to_run(invocation, platform_);
        const JobReport& result = given.first;
        const Backend& backend = given.backend();
        options.places = given.places;
        const tune::Study study = search_.apply(given_study(invocation, result));
        if (is_dry_) return preview(*result.job, study, backend, console);
        given.refuse_placeholder_images();
        return drive(tune::Sweeper::begin(*result.job, study, backend, options, is_fresh_), console);
    }

    [[nodiscard]] int drive(tune::Sweeper sweeper, const Console& console) const {
        if (!detach_) return print(sweeper.run(), console);
        const std::string id = tune::detach(std::move(sweeper), this_program());
        console.out.write(console.json ? to_text({{"id", id}}) : id + '\n');
        return exit_success;
    }

    [[nodiscard]] tune::Study given_study(const Invocation& invocation, const JobReport& result) const {
        if (result.search) return result.search();
        const Profile* const profile = input_.flags.chosen(invocation);
        if (profile == nullptr || profile->search_.empty()) return {};
        const Json compiled = parse_json(profile->search_);
        return tune::read_study(JsonReader{compiled});
    }

    static int preview(const Job& job, const tune::Study& study, const Backend& backend, const Console& console) {
        if (tune::uses_tuner(study, backend)) {
            console.out.write(backend.render(backend.tuner->tuning_job(tune::for_a_tuner(job, study), study)));
            return exit_success;
        }
        for (const tune::Trial& trial : tune::plan_trials(study)) {
            console.out.write(console.json ? to_text(parameters_json(trial, study), -1)
                                           : fmt::format("{}\n", fmt::join(tune::flags_of(trial, study), " ")));
        }
        return exit_success;
    }

    [[nodiscard]] int print(const tune::SweepState& sweep, const Console& console) const {
        console.out.write(console.json ? to_text(sweep_json(sweep)) : is_csv_ ? sweep_csv(sweep) : sweep_table(sweep));
        if (tune::has_succeeded(sweep.trials, sweep.study)) return exit_success;
        console.error(std::string{sweep.study.metric.empty() ? "not every" : "no"} +
                      " trial succeeded; logs JOB shows what one printed");
        return exit_failure;
    }

    std::string platform_;
    bool is_csv_ = false;
    bool is_dry_ = false;
    bool is_fresh_ = false;
    bool detach_ = false;
    std::optional<std::string> resumed_;
    SearchFlags search_;
    JobInput input_;
};

inline constexpr Verb sweep_verb{"sweep", "Run a job many times to search its hyperparameters", true,
                                 SweepVerb::define};

}  // namespace trainspec::detail::cli
