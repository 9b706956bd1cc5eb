#pragma once

#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/first_of.hpp>
#include <trainspec/engine/replica_start.hpp>
#include <trainspec/engine/stored_job.hpp>

// Jobs that wait for others, and that read their outputs.

namespace trainspec::detail {

inline constexpr std::string_view job_scheme = "job://";

/// Where a job on `target` finds the output of an earlier one.
inline std::string output_for(const StoredJob& earlier, const Backend& target) {
    const std::vector<StoredJob> runs = runs_of(earlier.records, earlier.record);
    const std::vector<Place> places = read_places(JsonReader{earlier.record.job, "job"});
    const auto refuse_because = [&earlier](const std::string& why) {
        throw InvalidSpec{fmt::format("[dataset-job] the output of {} {}", earlier.record.id, why)};
    };
    if (places.size() > 1 && (runs.empty() || !earlier.record.status.finished()))
        refuse_because("has no place until that job has ended; wait for it");

    const Backend& source = runs.empty() ? backend_of(places.at(0).platform) : runs.back().driver.backend();
    Record known = runs.empty() ? Record{} : runs.back().record;
    if (runs.empty()) known.job = to_json(places.at(0).job);
    const bool is_known = !runs.empty() || source.shares_files || source.metrics == MetricRoute::bucket;
    std::string place = is_known ? source.connect(earlier.records)->output_place(known) : "";
    if (place.empty())
        refuse_because(is_known ? "is kept nowhere; give that job an output_dir"
                                : "has no place until that job has started; wait for it");
    if (runs.empty() && !is_uri(place)) place = images::working_folder(settings_of(places[0].job)) / place;

    const bool is_reached = source.platform == target.platform ||
                            (is_uri(place) ? target.reaches(place) : source.shares_files && target.shares_files);
    if (!is_reached)
        refuse_because(fmt::format("is at {} on {}, which {} does not reach; fetch it, or use a bucket for both", place,
                                   source.platform.name, target.platform.name));
    return place;
}

/// The options with ids for the names of earlier jobs, and with its place for each dataset `job://ID/PATH`. A job whose
/// output is read is waited for.
inline Entries with_earlier_jobs(const Entries& options, const Backend& target) {
    const Settings settings = settings_of(options);
    const auto names_a_job = [](const Dataset& dataset) { return dataset.uri.starts_with(job_scheme); };
    if (target.connect == nullptr || (settings[option::after].empty() &&
                                      std::none_of(settings.datasets.begin(), settings.datasets.end(), names_a_job)))
        return options;

    Entries changed = without_option(without_option(options, option::after), option::dataset);
    std::set<std::string> awaited;
    for (const std::string& text : settings[option::after]) awaited.insert(find_job(JobRecords{}, text));
    for (Dataset one : settings.datasets) {
        if (names_a_job(one)) {
            const ObjectPath named = ObjectPath::of(one.uri);
            const StoredJob earlier{named.bucket};
            awaited.insert(earlier.record.id);
            one.uri.clear();
            const std::string place = named.name.empty() ? output_for(earlier, target)
                                                         : with_final_slash(output_for(earlier, target)) + named.name;
            (is_uri(place) ? one.uri : one.path) = place;
        }
        for (const std::string& place : {one.path, one.uri}) {
            if (!place.empty()) add_checked(changed, option::dataset, {one.name, place});
        }
    }
    for (const std::string& id : awaited) changed.add(after(id));
    return changed;
}

inline Job with_earlier_jobs(const Job& job, const Backend& target) {
    return JobAccess::make(job.cluster(), with_earlier_jobs(JobAccess::entries(job), target));
}

/// Of the jobs that this one waits for, those that have not finished. Throws `InvalidSpec` if one did not succeed.
inline std::vector<Record> unfinished_earlier_jobs(const Job& job, const Monitor& monitor) {
    std::vector<Record> unfinished;
    for (const std::string& id : settings_of(job)[option::after]) {
        StoredJob earlier{id};
        static_cast<void>(earlier.driver.try_poll({&earlier.record, 1}, monitor));
        const State state = earlier.record.status.state;
        if (!earlier.record.status.finished()) {
            unfinished.push_back(earlier.record);
        } else if (state != State::succeeded) {
            throw InvalidSpec{
                fmt::format("[after-failed] the job would wait for {}, which has {}; run that again first", id,
                            state == State::failed ? "failed" : "been cancelled")};
        }
    }
    return unfinished;
}

/// The driver that starts the job at `target`, or in `options.places`. If the platform cannot itself hold the job back
/// for the earlier ones, it becomes a list of one place, which a process on this machine sends when it is time.
inline Driver driver_for(const Backend& target, const Job& job, SubmitOptions& options) {
    const std::vector<Record> awaited = unfinished_earlier_jobs(job, options.monitor);
    Driver own{options.places.empty() ? target : first_of_backend};
    const auto is_held_there = [&](const Record& earlier) {
        return own.client().can_wait_for(earlier, options.monitor);
    };
    if (!options.places.empty()) return own;
    if (std::all_of(awaited.begin(), awaited.end(), is_held_there)) {
        options.awaited = awaited;
        return own;
    }
    options.places = {{std::string{target.platform.name}, std::string{target.platform.name}, job}};
    return Driver{first_of_backend};
}

inline void refuse_to_hold_a_rehearsal(const Job& job, const Monitor& monitor) {
    for (const Record& earlier : unfinished_earlier_jobs(job, monitor))
        refuse("[rehearsal] a rehearsal waits for no other job; start it once that has ended", earlier.id);
}

/// What a `JobHandle` holds.
struct OpenJob {
    Record record;
    std::optional<Driver> known_driver;  ///< Empty inside a job, where `run` submits nothing.
    Monitor monitor;

    [[nodiscard]] const Driver& driver() const {
        if (known_driver) return *known_driver;
        throw std::logic_error{"inside a job, run submits nothing and its handle has only an id; test remote() first"};
    }

    [[nodiscard]] StoredJob stored() const { return {JobRecords{}, driver().refresh(record, monitor)}; }
};

inline std::shared_ptr<const OpenJob> open_job(Record record, std::optional<Driver> driver, Progress progress) {
    return std::make_shared<OpenJob>(OpenJob{std::move(record), std::move(driver), {std::move(progress)}});
}

inline std::shared_ptr<const OpenJob> start(const Job& asked, const Backend& target, SubmitOptions options) {
    const Job job = with_earlier_jobs(asked, target);
    for (Place& place : options.places) place.job = with_earlier_jobs(place.job, backend_of(place.platform));
    const Driver driver = driver_for(target, job, options);
    return open_job(driver.submit(job, options).record, driver, options.monitor.progress);
}

}  // namespace trainspec::detail
