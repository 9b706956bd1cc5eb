#pragma once

#include <fnmatch.h>

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trainspec/detail/forks.hpp>
#include <trainspec/detail/join.hpp>
#include <trainspec/engine/driver.hpp>
#include <trainspec/engine/record.hpp>
#include <trainspec/engine/requests.hpp>

namespace trainspec::detail {

/// Which job a name means if several have it.
enum class Namesakes : unsigned char {
    newest,
    unfinished,  ///< The only one that has not finished, or else the newest.
    refused,
};

/// Every record that can be read, newest first, as it was last stored.
inline std::vector<Record> stored_records(const JobRecords& records, const Progress& complain = nullptr) {
    std::vector<Record> all;
    for (const std::string& id : records.ids()) {
        try {
            all.push_back(records.load(id));
        } catch (const std::exception& error) {
            if (complain) complain(id + ": " + error.what());
        }
    }
    std::sort(all.begin(), all.end(),
              [](const Record& a, const Record& b) { return std::tie(a.created, a.id) > std::tie(b.created, b.id); });
    return all;
}

/// The id of the job that has this id, else this name, else an id that starts so. Throws `UnknownJob`.
inline std::string find_job(const JobRecords& records, const std::string& text,
                            Namesakes namesakes = Namesakes::newest) {
    if (records.has(text)) return text;
    std::vector<std::string> found;
    std::vector<std::string> unfinished;
    for (const Record& record : stored_records(records)) {
        if (record.name == text) found.push_back(record.id);
        if (record.name == text && namesakes == Namesakes::unfinished && !record.status.finished()) {
            Record now = record;
            static_cast<void>(Driver{backend_of(now.platform), records}.try_poll({&now, 1}, {nullptr}));
            if (!now.status.finished()) unfinished.push_back(now.id);
        }
    }
    if (!found.empty() && namesakes != Namesakes::refused)
        found = unfinished.empty() ? std::vector{found[0]} : unfinished;
    if (found.empty() && !text.empty()) {
        found = records.ids();
        std::erase_if(found, [&text](const std::string& id) { return !id.starts_with(text); });
    }
    if (found.size() < 2) return found.empty() ? records.load(text).id : found[0];
    std::sort(found.begin(), found.end());
    const std::size_t count = found.size();
    found.resize(std::min<std::size_t>(count, 5));
    throw UnknownJob{fmt::format("{} stands for {} jobs; give one of their ids: {}{}", shown(text), count,
                                 fmt::join(found, ", "), count > 5 ? " and more" : "")};
}

/// A job that an earlier process submitted, with its platform's driver.
struct StoredJob {
    /// Throws `UnknownJob`.
    explicit StoredJob(const std::string& text, Namesakes namesakes = Namesakes::newest)
        : StoredJob{JobRecords{}, JobRecords{}.load(find_job(JobRecords{}, text, namesakes))} {}

    StoredJob(const JobRecords& store, Record known)
        : records{store}, record{std::move(known)}, driver{backend_of(record.platform), store} {}

    [[nodiscard]] fs::path folder() const { return records.folder(record.id); }

    JobRecords records;
    Record record;
    Driver driver;
};

/// The job on each platform that has had it, in order. Unless it has several places or has waited for another, that is
/// only itself.
inline std::vector<StoredJob> runs_of(const JobRecords& records, const Record& record) {
    if (record.platform != first_of_platform.name) return {{records, record}};
    std::vector<StoredJob> runs;
    const std::vector<Attempt> attempts = Route::stored_in(record).attempts;
    for (std::size_t i = 0; i != attempts.size(); ++i) {
        const JobRecords own{attempt_root(records.folder(record.id), i)};
        if (attempts[i].was_sent && own.has(record.id)) runs.emplace_back(own, own.load(record.id));
    }
    return runs;
}

/// Proves that `fetch` has made a copy of an output, and that neither has changed since.
class Receipts {
public:
    explicit Receipts(const fs::path& job_folder)
        : file_{job_folder / "fetched"}, rows_{workspace::read_paths(file_)} {}

    void add(const std::vector<OwnOutput>& outputs, const fs::path& folder) const {
        workspace::Paths rows{folder};
        for (const OwnOutput& output : outputs) rows.insert(receipt(output, folder));
        rows.erase("");
        try_append(file_, workspace::zero_terminated(rows));
    }

    [[nodiscard]] bool has(const OwnOutput& output) const {
        // The folders are the rows that start with a slash, and so come last.
        return std::any_of(rows_.lower_bound("/"), rows_.end(),
                           [&](const fs::path& folder) { return rows_.contains(receipt(output, folder)); });
    }

private:
    /// Empty if the folder has no such file.
    static std::string receipt(const OwnOutput& output, const fs::path& folder) {
        for (const fs::path& copy : {folder / (output.source + '_') / output.name, folder / output.source / output.name,
                                     folder / output.name}) {
            if (std::error_code absent; fs::file_size(copy, absent) != output.bytes) continue;
            return Sha256{}
                .add(fmt::format("{} {} {} {} {}", output.place, copy.native(), output.bytes, output.time,
                                 fs::last_write_time(copy).time_since_epoch().count()))
                .hex();
        }
        return "";
    }

    fs::path file_;
    workspace::Paths rows_;
};

/// Copies a job's outputs into a folder, or throws a `PlatformError` that says why it cannot.
inline void fetch_job(const StoredJob& job, const fs::path& folder, const Monitor& monitor) {
    const std::vector<StoredJob> runs = runs_of(job.records, job.record);
    if (runs.empty()) refuse_fetch(job.record.id, "it has not started");
    Client& client = runs.back().driver.client();
    if (!client.fetch(runs.back().record, folder, monitor))
        refuse_fetch(job.record.id, "there is no file in " + client.output_place(runs.back().record));
    if (job.record.status.finished())
        Receipts{job.folder()}.add(client.own_outputs(runs.back().record, monitor),
                                   workspace::resolved(fs::absolute(folder)));
}

inline bool matches_but_for_state(const Record& record, const JobFilter& filter) {
    const auto has_label = [&record](const auto& label) {
        return record.job.value("labels", Json::object()).value(label.first, Json{}) == label.second;
    };
    const auto age = [&record] {
        return std::chrono::system_clock::now() - parse_timestamp(record.created).value_or(Time{});
    };
    const bool is_there = filter.platform.empty() || filter.platform == shown_platform(record) ||
                          filter.platform == text_at(record.details, "/place");
    return is_there &&
           (filter.name.empty() || record.name == filter.name ||
            ::fnmatch(filter.name.c_str(), record.name.c_str(), 0) == 0) &&
           std::all_of(filter.labels.begin(), filter.labels.end(), has_label) &&
           (!filter.newer_than || age() <= *filter.newer_than) && (!filter.older_than || age() >= *filter.older_than);
}

/// Asks each platform once about its unfinished jobs. One that does not answer hides no other's.
class JobPoller {
public:
    void poll(std::vector<Record>& records, const Monitor& monitor) {
        std::map<std::string, std::vector<Record*>> unfinished;
        for (Record& record : records) {
            if (!record.status.finished()) unfinished[record.platform].push_back(&record);
        }
        for (const auto& [platform, own] : unfinished) {
            std::vector<Record> group;
            for (const Record* record : own) group.push_back(*record);
            try {
                static_cast<void>(
                    drivers_.try_emplace(platform, backend_of(platform)).first->second.try_poll(group, monitor));
            } catch (const Interrupted&) {
                throw;
            } catch (const std::runtime_error& error) {
                for (Record& record : group) record.hide(error.what());
            }
            for (std::size_t i = 0; i != own.size(); ++i) *own[i] = std::move(group[i]);
        }
    }

private:
    std::map<std::string, Driver> drivers_;
};

/// Newest first, with their states as of now. `complain` hears of each record that cannot be read.
inline std::vector<Record> current_records(const JobFilter& filter, const Monitor& monitor, const Progress& complain) {
    std::vector<Record> records = stored_records(JobRecords{}, complain);
    std::erase_if(records, [&filter](const Record& record) { return !matches_but_for_state(record, filter); });
    JobPoller{}.poll(records, monitor);
    std::erase_if(records, [&states = filter.states](const Record& record) {
        return !states.empty() && std::find(states.begin(), states.end(), record.status.state) == states.end();
    });
    return records;
}

/// A command that runs on this machine when a job has ended. A process in the background waits for that, and whoever
/// looks at the job starts another if it has gone. The file is renamed first, so the command never runs twice.
class EndNotice {
public:
    EndNotice(JobRecords records, std::string id) : records_{std::move(records)}, id_{std::move(id)} {}

    void set(const std::vector<std::string>& command) const {
        if (command.empty()) throw std::invalid_argument{"the command for a job's end has no words"};
        write_file(file("on-end.json"), to_text({{"command", command}, {"directory", fs::current_path()}}));
        resume_watcher();
    }

    [[nodiscard]] bool is_pending() const { return fs::exists(file("on-end.json")); }

    void resume_watcher() const {
        const Descriptor lock = is_pending() ? try_lock(file("on-end.lock")) : Descriptor{};
        if (lock) run_in_background("job-notice", {lock.get()}, [this] { await_and_run(); });
    }

private:
    [[nodiscard]] fs::path file(const char* name) const { return records_.folder(id_) / name; }

    void await_and_run() const {
        const StoredJob job{records_, records_.load(id_)};
        const Record ended = job.driver.follow(job.record, nullptr, {nullptr});
        const Json asked = parse_json(read_file(file("on-end.json")));
        const Descriptor log = open_file(file("on-end.log"), O_WRONLY | O_CREAT | O_APPEND);
        const Descriptor outcome = memory_file(to_text(summary(ended), -1));
        Spawn program{asked.at("command"), this_environment(), outcome.get(), log.get(), log.get()};
        if (fs::is_directory(text_at(asked, "/directory"))) program.directory = text_at(asked, "/directory");
        program.environment["TRAINSPEC_JOB_ID"] = ended.id;
        program.environment["TRAINSPEC_JOB_NAME"] = ended.name;
        program.environment["TRAINSPEC_JOB_STATE"] = to_string(ended.status.state);
        program.environment["TRAINSPEC_JOB_MESSAGE"] = ended.status.message;
        fs::rename(file("on-end.json"), file("on-end.done"));
        try {
            if (const int status = wait_for(spawn(program)); status != 0)
                write_all(log.get(), "it " + describe_exit(status) + '\n', "the log");
        } catch (const std::system_error& error) {
            write_all(log.get(), std::string{error.what()} + '\n', "the log");
        }
    }

    JobRecords records_;
    std::string id_;
};

}  // namespace trainspec::detail
