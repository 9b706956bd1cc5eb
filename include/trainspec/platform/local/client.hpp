#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/platform/backend.hpp>
#include <trainspec/platform/local/clean_environment.hpp>
#include <trainspec/platform/local/keeper.hpp>
#include <trainspec/platform/local/rules.hpp>
#include <trainspec/platform/secrets.hpp>

namespace trainspec::detail::local {

/// A job is alive while its `lock` file is locked, and takes requests through its `control` pipe. Unlike a process id,
/// neither can come to mean another process.
class LocalClient final : public Client {
public:
    explicit LocalClient(Store store) : store_{std::move(store)} {}

    Submission submit(const Job& job, const SubmitOptions& options) override {
        const Settings settings = settings_of(job);
        throw_errors(check(job, settings));
        const std::string id = store_.claim_id(options.id);
        try {
            return start(id, job, settings, options);
        } catch (...) {
            store_.discard(id);
            throw;
        }
    }

    Record refresh(const Record& record) override {
        if (record.status.finished() || is_alive(record)) return record;
        Record last = store_.load(record.id);
        if (!last.status.finished()) {
            last.status = {State::failed,
                           "it left no outcome: the machine restarted, the disk was full or its supervisor was killed"};
        }
        return last;
    }

    Record wait(const Record& record) override {
        const Descriptor lock = open_file(file(record.id, "lock"), O_RDONLY);
        if (retry_on_signal([&] { return ::flock(lock.get(), LOCK_SH); }) != 0) {
            throw_errno("cannot wait for ", record.id);
        }
        return refresh(record);
    }

    void logs(const Record& record, bool follow, const LogSink& sink) override {
        const Descriptor control = open_control(record);
        const auto await_more = [&](std::chrono::milliseconds pause) {
            if (!follow || !is_alive(record)) return false;
            pollfd broken{control.get(), 0, 0};  // It breaks as the job ends, which cuts the pause short.
            ::poll(&broken, 1, static_cast<int>(pause.count()));
            return true;
        };
        read_log(file(record.id, "output.log"), await_more, sink);
    }

    void cancel(const Record& record, bool at_once) override {
        const fs::path path = file(record.id, "control");
        // Through a shared home folder the lock shows on other machines, but the pipe has no reader there.
        if (!open_control(record) && is_alive(record) && !store_.load(record.id).status.finished()) {
            throw std::runtime_error{record.id + " runs on another machine; cancel it there"};
        }
        // Opened for reading too, so that a job that ends just now causes no SIGPIPE.
        const auto request = static_cast<char>(at_once ? Request::kill : Request::stop);
        write_all(open_file(path, O_RDWR).get(), {&request, 1}, path.native());
    }

private:
    [[nodiscard]] fs::path file(const std::string& id, const char* name) const { return store_.folder(id) / name; }

    /// Empty unless the job runs on this machine.
    [[nodiscard]] Descriptor open_control(const Record& record) const {
        return Descriptor{::open(file(record.id, "control").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
    }

    [[nodiscard]] bool is_alive(const Record& record) const {
        const Descriptor lock{::open(file(record.id, "lock").c_str(), O_RDONLY | O_CLOEXEC)};
        return lock && ::flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    }

    [[nodiscard]] fs::path make_output_folder(const std::string& id, const Settings& settings) const {
        const bool is_local = !settings.output_dir.empty() && !is_uri(settings.output_dir);
        fs::path output =
            is_local ? (images::working_folder(settings) / settings.output_dir).lexically_normal() : file(id, "output");
        for (const OutputFolder& folder : output_folders) make_folders(output / folder.name);
        return output;
    }

    /// `programs` is the folder of a Python that was made for the job, if any.
    static std::vector<std::string> local_command(const Settings& settings, const fs::path& programs) {
        std::vector<std::string> argv = settings.argv();
        if (programs.empty()) return images::interpreted_here(argv, images::working_folder(settings));
        if (images::is_python(argv[0])) argv[0] = programs / "python";
        return images::interpreted(argv, programs / "python");
    }

    [[nodiscard]] Submission start(const std::string& id, const Job& job, const Settings& settings,
                                   const SubmitOptions& options) const {
        const Descriptor lock = open_file(file(id, "lock"), O_RDWR | O_CREAT);
        if (::flock(lock.get(), LOCK_EX) != 0) throw_errno("cannot lock ", file(id, "lock").native());
        if (::mkfifo(file(id, "control").c_str(), 0600) != 0) throw_errno("cannot make ", file(id, "control").native());
        const Descriptor control = open_file(file(id, "control"), O_RDWR | O_NONBLOCK);
        open_file(file(id, "output.log"), O_WRONLY | O_CREAT);

        const fs::path output = make_output_folder(id, settings);
        const std::vector<Replica> replicas = make_replicas(job.cluster());
        const std::vector<NamedText> secrets = resolve_secrets(settings.secrets, images::working_folder(settings));
        const bool has_own_python =
            settings.clean_environment && (images::runs_python(settings) || !settings.requirements.empty());
        const fs::path programs = has_own_python ? make_python(settings, file(id, "python"), options.monitor) : "";
        const Environment inherited = settings.clean_environment ? bare_environment(programs) : this_environment();
        const Launch launch{.argv = local_command(settings, programs),
                            .replicas = replicas,
                            .environments = {replicas, settings, id, output, inherited, secrets},
                            .nproc = settings.nproc,
                            .timeout = settings.timeout,
                            .grace = options.grace,
                            .log = file(id, "output.log"),
                            .directory = settings.working_dir,
                            .secrets = secrets};

        Record record = new_record(id, job, settings, on::local);
        record.status.state = State::running;
        record.details["output_dir"] = output.native();
        store_.save(record);
        Pipe lifeline = options.detach ? Pipe{} : make_pipe();
        start_keeper(launch, {control.get(), lifeline.reader.get()}, lock.get(), [&](const Status& outcome) {
            record.status = outcome;
            record.ended = timestamp();
            store_.save(record);
            std::error_code ignored;
            fs::remove_all(file(id, "python"), ignored);
        });
        return {std::move(record), std::move(lifeline.writer)};
    }

    Store store_;
};

}  // namespace trainspec::detail::local
