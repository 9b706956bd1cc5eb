#pragma once

#include <trainspec/cli/verb.hpp>

namespace trainspec::detail::cli {

inline Action define_cancel(CLI::App& flags, const Invocation& /*invocation*/) {
    return [id = add_job_id(flags)](const Invocation& invocation) {
        const StoredJob job{*id, invocation.console.progress()};
        Record record = job.client->refresh(job.record);
        if (record.status.finished()) {
            invocation.console.note(record.id + " had already finished");
        } else {
            job.client->cancel(record, false);
            record = job.client->wait(record);
        }
        print_status(record, invocation.console);
        return exit_success;
    };
}

}  // namespace trainspec::detail::cli
