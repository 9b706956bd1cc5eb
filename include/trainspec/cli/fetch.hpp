#pragma once

#include <memory>
#include <string>

#include <trainspec/cli/named_jobs.hpp>
#include <trainspec/cli/verb.hpp>

namespace trainspec::detail::cli {

inline Action define_fetch(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto id = add_job_id(flags);
    const auto folder = std::make_shared<std::string>();
    flags.add_option("FOLDER", *folder, "Where the files go; by default a folder named after the job's id")
        ->type_name("");
    return [id, folder](const Invocation& invocation) {
        const Console& console = invocation.console;
        StoredJob job = open_job(*id, console);
        static_cast<void>(job.driver.try_poll({&job.record, 1}, console.monitor()));
        if (!job.record.status.finished())
            console.warning(job.record.id + " has not ended, so its outputs may not be whole");
        const std::string target = folder->empty() ? job.record.id : *folder;
        fetch_job(job, target, console.monitor());
        console.out.write(console.json ? to_text({{"id", job.record.id}, {"folder", target}}) : target + '\n');
        return exit_success;
    };
}

inline constexpr Verb fetch_verb{"fetch", "Copy a job's model and other outputs to this machine", false, define_fetch};

}  // namespace trainspec::detail::cli
