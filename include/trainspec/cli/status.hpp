#pragma once

#include <trainspec/cli/verb.hpp>

namespace trainspec::detail::cli {

inline Action define_status(CLI::App& flags, const Invocation& /*invocation*/) {
    return [id = add_job_id(flags)](const Invocation& invocation) {
        const StoredJob job{*id, invocation.console.progress()};
        print_status(job.client->refresh(job.record), invocation.console);
        return exit_success;
    };
}

}  // namespace trainspec::detail::cli
