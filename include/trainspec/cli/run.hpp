#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/cli/interrupts.hpp>
#include <trainspec/cli/job_input.hpp>
#include <trainspec/task/processes.hpp>

namespace trainspec::detail::cli {

class RunVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<RunVerb>();
        add_platform(flags, verb->platform_, "The platform; local by default");
        flags.add_flag("--detach", verb->detach_, "Print the job's id and return");
        flags
            .add_option("--grace", verb->grace_,
                        "How long the other replicas get after the chief ends, and after SIGTERM; 5s by default")
            ->type_name("TIME");
        verb->input_.add_to(flags, invocation);
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    [[nodiscard]] int run(const Invocation& invocation) const {
        const Console& console = invocation.console;
        const Backend& backend = backend_of(input_.flags.platform(invocation, platform_, on::local));
        if (const std::string& path = input_.path;
            !path.empty() && path != "-" && invocation.command.empty() && !fs::exists(path)) {
            throw UsageError{
                fmt::format("there is no job file {}; to run a program, end with -- COMMAND", shown(path))};
        }
        SubmitOptions options{.detach = detach_};
        if (grace_) options.grace = duration_flag("--grace", *grace_);
        const std::unique_ptr<Client> client = backend.connect(Store{});
        const Job job = input_.read_one(invocation, backend);
        refuse_stand_in(job, backend);

        // Before the submit, so that Ctrl-C during a build cleans up, and one during the submit waits for the job. A
        // closed terminal must not cancel a remote job, and a second Ctrl-C must get the user out even if the network
        // is down.
        const SignalQueue signals{backend.is_remote ? std::vector<int>{SIGINT} : heeded({SIGINT, SIGTERM, SIGHUP}),
                                  backend.is_remote};
        options.monitor = monitor_for(console, signals);
        client->report_to(console.progress());
        options.command = this_program();
        const Submission submission = client->submit(job, options);
        if (detach_) {
            console.out.write(console.json ? to_text(summary(submission.record)) : submission.record.id + '\n');
            return exit_success;
        }
        const CancelOnSignal interrupts{signals, *client, submission.record, console};
        console.note(fmt::format("{} started on {}", submission.record.id, backend.platform.name));
        if (const std::string url = submission.record.details.value("console_url", ""); !url.empty()) console.note(url);
        client->logs(submission.record, true, log_printer(console));

        const Record record = client->wait(submission.record);
        console.note(describe(record, console.err));
        if (console.json) console.out.write(to_text(summary(record), -1));
        return exit_status_of(record);
    }

    std::string platform_;
    bool detach_ = false;
    std::optional<std::string> grace_;
    JobInput input_;
};

}  // namespace trainspec::detail::cli
