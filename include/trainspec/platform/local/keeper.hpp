#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <system_error>
#include <vector>

#include <trainspec/detail/forks.hpp>
#include <trainspec/platform/job_copy.hpp>
#include <trainspec/platform/local/supervisor.hpp>

// No process outlives a job, whichever one of these three is killed:
//
//   launcher      holds a pipe open; when it closes, the supervisor stops the job
//   keeper        in a session of its own; only waits, and kills whatever the supervisor leaves
//     supervisor  runs the replicas; it too watches the keeper through a pipe
//
// They are forks and not programs, because a header-only library has no program of its own to run. See small_keeper.hpp
// for a launcher that holds much memory.
namespace trainspec::detail::local {

/// A file whose room is taken as the job starts. The outcome goes there if the disk is too full for the record.
inline constexpr const char* spare_outcome = "outcome";

inline void store_status(const JobRecords& store, Record& record, const Status& status) {
    const fs::path folder = store.folder(record.id);
    record.status = status;
    if (!status.finished()) return store.save(record);
    finish_copy(folder, record.status);
    record.ended = timestamp();
    std::error_code ignored;
    fs::remove_all(folder / "python", ignored);
    try {
        store.save(record);
        fs::remove(folder / spare_outcome, ignored);
    } catch (const std::system_error&) {
        write_all(open_file(folder / spare_outcome, O_WRONLY).get(), to_text(write_status(record.status)),
                  spare_outcome);
    }
}

/// Runs the job to its end. `lock` stays open until its last process has gone.
inline void keep(const Launch& launch, const JobRecords& records, Record record, Channels channels, int lock) {
    const fs::path log = records.folder(record.id) / "output.log";
    const StoreStatus store = [&](const Status& status) { store_status(records, record, status); };
    // Under the launcher's name, a `killall` meant for the launcher would take both guards with it.
    linux_calls::name_this_process("job-keeper");
    reset_signals();
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
    close_inherited_descriptors({channels.control, channels.launcher, lock});
    launch.workload->take_charge();

    Pipe alive = make_pipe();
    const int status = wait_for(run_forked([&] {
        linux_calls::name_this_process("job-supervisor");
        alive.writer.close();
        channels.keeper = alive.reader.get();
        store(Supervisor{launch, log, channels, store}.run());
    }));
    if (status == 0) return;
    launch.workload->kill_all();
    store({State::failed, "its supervisor " + describe_exit(status)});
}

}  // namespace trainspec::detail::local
