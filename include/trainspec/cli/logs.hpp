#pragma once

#include <memory>

#include <trainspec/cli/verb.hpp>

namespace trainspec::detail::cli {

inline Action define_logs(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto follow = std::make_shared<bool>();
    flags.add_flag("-f,--follow", *follow, "Go on until the job has finished");
    return [id = add_job_id(flags), follow](const Invocation& invocation) {
        const StoredJob job{*id, invocation.console.progress()};
        job.client->logs(job.record, *follow, log_printer(invocation.console));
        return exit_success;
    };
}

}  // namespace trainspec::detail::cli
