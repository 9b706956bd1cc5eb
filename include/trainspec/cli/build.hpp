#pragma once

#include <memory>
#include <string>

#include <trainspec/cli/interrupts.hpp>
#include <trainspec/cli/job_input.hpp>
#include <trainspec/cli/targets.hpp>
#include <trainspec/task/processes.hpp>
#include <trainspec/workspace/image/build.hpp>

namespace trainspec::detail::cli {

class BuildVerb {
public:
    static Action define(CLI::App& flags, const Invocation& invocation) {
        const auto verb = std::make_shared<BuildVerb>();
        flags.add_option("--context-to", verb->archive_, "Only write what the builder would get, as a .tar.gz file")
            ->type_name("FILE");
        verb->input_.add_to(flags, invocation);
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    [[nodiscard]] int run(const Invocation& invocation) const {
        const Console& console = invocation.console;
        const Job job = input_.read_one(invocation, dockerfile_target);
        const Settings settings = settings_of(job);

        const SignalQueue signals{unless_ignored({SIGINT, SIGTERM, SIGHUP}), true};
        images::BuildOptions build_options{monitor_for(console, signals), {JobRecords{}.root()}, this_program()};
        if (!archive_.empty()) {
            build_options.excluded.push_back(fs::absolute(archive_));
            const images::Source source{job, settings, build_options};
            images::pack(source.context(), images::Archive::tarball(archive_), build_options.monitor);
            return exit_success;
        }
        const images::Built built = images::build(job, settings, build_options);
        Json details;
        built.describe(details);
        console.out.write(console.json ? to_text(details) : built.image + '\n');
        return exit_success;
    }

    std::string archive_;
    JobInput input_;
};

inline constexpr Verb build_verb{"build", "Build and push a job's image, and print its digest", true,
                                 BuildVerb::define};

}  // namespace trainspec::detail::cli
