#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <trainspec/detail/forks.hpp>
#include <trainspec/detail/tool.hpp>
#include <trainspec/engine/job_copy.hpp>
#include <trainspec/format/job_json.hpp>
#include <trainspec/platform/local/launch.hpp>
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

/// A file whose disk space is reserved as the job starts. The outcome goes there if the disk is too full for the
/// record.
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
    launch.workload->adopt_orphans();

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

// A fork keeps its parent's memory in use for as long as it lives. So a launcher that holds much starts its own program
// again, and that process becomes the keeper before it reaches any of the user's code.

inline constexpr const char* keeper_variable = "TRAINSPEC_KEEPER_PLAN";

/// The plan crosses over as texts that each end in a zero byte. Unlike JSON, that carries bytes which are not UTF-8.
class PlanTexts {
public:
    explicit PlanTexts(std::string bytes = {}) : bytes_{std::move(bytes)} {}

    void put(std::string_view text) { bytes_.append(text) += '\0'; }
    void put(long long number) { put(std::to_string(number)); }

    template <class Pairs>
    void put_pairs(const Pairs& pairs) {
        put(std::ssize(pairs));
        for (const auto& [name, value] : pairs) put(name), put(value);
    }

    std::string text() {
        std::string next = bytes_.substr(at_, bytes_.find('\0', at_) - at_);
        at_ += next.size() + 1;
        return next;
    }

    long long number() { return std::stoll(text()); }

    /// The new process must not pass it on to the job's own.
    int descriptor() {
        const auto inherited = static_cast<int>(number());
        ::fcntl(inherited, F_SETFD, FD_CLOEXEC);
        return inherited;
    }

    [[nodiscard]] const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
    std::size_t at_ = 0;
};

/// Becomes the keeper, in a program that was started to be one. It does so before the program's own objects are made.
struct KeeperEntry {
    KeeperEntry() noexcept {
        const char* const file = linux_calls::trusted_variable(keeper_variable);
        if (file == nullptr) return;
        try {
            PlanTexts in{read_all(std::stoi(file), "the job's plan")};
            const int started = in.descriptor();
            const int lock = in.descriptor();
            const Channels channels{in.descriptor(), in.descriptor()};
            const JobRecords records{in.text()};
            const Record record = records.load(in.text());
            ProcessPlan plan{
                .output = in.text(), .directory = in.text(), .grace = std::chrono::milliseconds{in.number()}};
            for (long long left = in.number(); left != 0; --left) plan.command.push_back(in.text());
            for (long long left = in.number(); left != 0; --left) plan.inherited.insert({in.text(), in.text()});
            for (long long left = in.number(); left != 0; --left) plan.variables.push_back({in.text(), in.text()});
            for (long long left = in.number(); left != 0; --left) plan.secrets.push_back({in.text(), in.text()});
            const Launch launch = launch_of(job_from_json(record.job), record.id, plan);
            write_all(started, "y", "to the launcher");
            keep(launch, records, record, channels, lock);
        } catch (...) {
            ::_exit(1);
        }
        ::_exit(0);
    }
};

[[gnu::init_priority(101)]] inline const KeeperEntry keeper_entry;

/// False where trainspec is in a shared library, which starting the program again might not load.
inline bool program_has_the_entry() {
    const auto address = reinterpret_cast<std::uintptr_t>(&keeper_variable);
    const std::string maps = read_file(linux_calls::own_mappings);
    for (const std::string_view line : split(maps, '\n')) {  // "START-END ... PATH", in the order of the addresses.
        const std::string range{line.substr(line.find('-') + 1)};
        if (!line.empty() && address < std::stoull(range, nullptr, 16))
            return line.ends_with(fs::read_symlink(linux_calls::own_program).native());
    }
    return false;
}

/// Returns false, having started nothing, if a fork would do as well or the program cannot be started again.
inline bool start_small_keeper(const ProcessPlan& plan, const JobRecords& records, const std::string& id,
                               Channels channels, int lock) {
    constexpr long most_kilobytes = 64L * 1024;
    if (std::stol(std::string{split(read_file(linux_calls::own_memory_use), ' ').at(1)}) * (::getpagesize() / 1024) <
            most_kilobytes ||
        !program_has_the_entry())
        return false;
    Pipe started = make_pipe();
    const std::vector<int> descriptors{started.writer.get(), lock, channels.control, channels.launcher};
    PlanTexts out;
    for (const int descriptor : descriptors) out.put(descriptor);
    for (const std::string& text : {records.root().native(), id, plan.output, plan.directory}) out.put(text);
    out.put(plan.grace.count());
    out.put(std::ssize(plan.command));
    for (const std::string& word : plan.command) out.put(word);
    out.put_pairs(plan.inherited);
    out.put_pairs(plan.variables);
    out.put_pairs(plan.secrets);
    const Descriptor file = memory_file(out.bytes());
    run_forked([&] {
        for (const int descriptor : descriptors) ::fcntl(descriptor, F_SETFD, 0);
        ::fcntl(file.get(), F_SETFD, 0);
        Environment variables = this_environment();
        variables[keeper_variable] = std::to_string(file.get());
        exec_program({linux_calls::own_program}, variables);
    });
    started.writer.close();
    char answer = 0;
    return read_some(started.reader.get(), &answer, 1, "from the keeper") == 1;
}

}  // namespace trainspec::detail::local
