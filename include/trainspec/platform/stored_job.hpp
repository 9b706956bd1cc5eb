#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/detail/join.hpp>
#include <trainspec/platform/attempts.hpp>
#include <trainspec/platform/driver.hpp>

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

}  // namespace trainspec::detail
