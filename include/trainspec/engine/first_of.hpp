#pragma once

#include <fcntl.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/forks.hpp>
#include <trainspec/engine/mover.hpp>

namespace trainspec::detail {

inline Driver open_listed_driver(const std::string& platform, const JobRecords& records) {
    return Driver{backend_of(platform), records};
}

/// The places as they are stored. Each has its working folder, since a later process may be in another. A place without
/// prices costs nothing, so it loses a cap that is there for the others.
inline std::vector<Place> fixed_places(std::vector<Place> places) {
    const auto is_priced = [](const Place& place) { return has_prices(backend_of(place.platform)); };
    const std::optional<double> cap =
        std::any_of(places.begin(), places.end(), is_priced) ? common_cap(places) : std::nullopt;
    for (Place& place : places) {
        place.job = place.job.with(working_dir(runtime(images::working_folder(settings_of(place.job)).native())));
        if (cap)
            place.job = is_priced(place)
                            ? place.job.with(max_cost(*cap))
                            : JobAccess::make(place.job.cluster(),
                                              without_option(JobAccess::entries(place.job), option::max_cost));
        throw_errors(backend_of(place.platform).check(place.job, settings_of(place.job)));
    }
    return places;
}

/// Passes on the logs of a job's attempts, one after another.
class AttemptReader {
public:
    AttemptReader(const LogSink& sink, bool follows, const Monitor& monitor)
        : sink_{sink}, follows_{follows}, monitor_{monitor} {}

    bool read(const Record& record, const fs::path& folder) {
        const std::vector<Attempt> attempts = Route::stored_in(record).attempts;
        for (; next_ < attempts.size(); ++next_, reader_ = nullptr) {
            const bool is_over = !attempts[next_].left_because.empty() || record.status.finished();
            const JobRecords own{attempt_root(folder, next_)};
            const bool has_all =
                !attempts[next_].was_sent || !own.has(record.id) || read_attempt(own, own.load(record.id));
            if (!is_over || (follows_ && !has_all)) return has_all;
        }
        return true;
    }

private:
    bool read_attempt(const JobRecords& own, Record child) {
        if (!reader_) {
            reader_ =
                driver_.emplace(open_listed_driver(child.platform, own)).client().log_reader(sink_, follows_, monitor_);
        }
        // A reader that follows expects its own client to have looked first.
        if (const std::exception_ptr failure = follows_ ? driver_->try_poll({&child, 1}, monitor_) : nullptr)
            std::rethrow_exception(failure);
        return reader_(child);
    }

    const LogSink& sink_;
    bool follows_;
    const Monitor& monitor_;
    std::size_t next_ = 0;
    std::optional<Driver> driver_;
    Client::LogReader reader_;
};

/// Makes a list of places look like one platform. Whoever holds the job's `lock` file is its `Mover`. That is a process
/// in the background for as long as the job may move, and whoever looks at the job starts another if that has gone.
class FirstOfClient final : public Client {
public:
    explicit FirstOfClient(JobRecords records) : records_{std::move(records)} {}

    Send stage(PendingJob& pending) override {
        const SubmitOptions& options = pending.options;
        std::vector<Place> places = fixed_places(options.places);
        if (places.size() == 1) fix_output(places[0], pending.record.id);
        Route route{.grace_ms = options.grace.count(),
                    .snapshot = options.snapshot.empty() ? file(pending.record.id, "snapshot") : options.snapshot};
        for (const Place& place : places) {
            route.untried.push_back(route.untried.size());
            SubmitOptions own = options;
            own.snapshot = fs::path{route.snapshot} / std::to_string(route.untried.size());
            prepare_place(place, own, pending.record.id);
        }
        pending.record.job["places"] = write_places(places);
        pending.record.details = Json::object();
        route.store_in(pending.record.details);
        return [this, &options,
                lock = std::make_shared<Descriptor>(try_lock(file(pending.record.id, "lock")))](Record& record) {
            Mover mover{records_, record.id, options, open_listed_driver};
            mover.start();
            record = mover.record();
            record.poll_result = PollResult::stored;
            try {
                if (mover.may_move()) go_on_in_background(record.id, *lock, options.command);
            } catch (const std::runtime_error& error) {
                warn(fmt::format("{}; it moves on only while somebody waits for it", error.what()));
            }
        };
    }

    /// Each place has an output folder of its own, which `stage` claims.
    std::vector<OutputSite> output_sites(const Settings& /*settings*/, const Monitor& /*monitor*/) override {
        return {};
    }

    /// Each job is a place of its own, so that one that cannot be seen hides no other.
    [[nodiscard]] std::string place_of(const Record& record) const override { return record.id; }

    void poll(std::span<Record> records, const Monitor& monitor) override {
        for (Record& record : records) {
            const Descriptor lock = try_lock(file(record.id, "lock"));
            if (!lock) {
                record = records_.load(record.id);
                record.poll_result = PollResult::stored;
                continue;
            }
            Mover mover{records_, record.id, {.monitor = monitor}, keeping_drivers()};
            mover.observe();
            record = mover.record();
            if (mover.may_move()) go_on_in_background(record.id, lock, {});
        }
    }

    /// The mark keeps a mover from sending another attempt. If it cannot be made, the end of this attempt does so.
    bool stop(const Record& known, bool at_once, const Monitor& monitor) override {
        const Descriptor mark{::open(file(known.id, Mover::cancel_mark).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
        Record record = records_.load(known.id);
        if (record.status.finished()) return false;
        const Route route = Route::stored_in(record);
        if (route.is_in_a_place() && route.attempts.back().was_sent) {
            const JobRecords own{attempt_root(records_.folder(record.id), route.attempts.size() - 1)};
            const Record child = own.load(record.id);
            const bool was_running = open_listed_driver(child.platform, own).cancel(child, monitor, {1}, at_once);
            return was_running || route.attempts.back().withdrawn_at != 0;
        }
        poll({&record, 1}, monitor);
        return true;
    }

    LogReader log_reader(const LogSink& sink, bool follows, const Monitor& monitor) override {
        return [this, reader = std::make_shared<AttemptReader>(sink, follows, monitor)](const Record& record) {
            return reader->read(record, records_.folder(record.id));
        };
    }

private:
    [[nodiscard]] fs::path file(const std::string& id, const char* name) const { return records_.folder(id) / name; }

    /// Fixes the code that the place would get, and claims its output folder. A sweep has fixed its trials' code.
    void prepare_place(const Place& place, const SubmitOptions& options, const std::string& id) const {
        const Backend& backend = backend_of(place.platform);
        PendingJob later{place.job, settings_of(place.job), options, records_};
        if (is_a_trial(later.settings)) return;
        if (options.repeats.is_null()) detail::keep_code(backend, later, records_.folder(id));
        const std::string code = version_of_code(backend, later, true).value("digest", text_at(options.repeats, "/id"));
        OutputClaim{*backend.connect(records_), records_, later.settings, options, code}.take(id);
        // A job that waits for another may start days later, and a build that fails should show now.
        if (options.repeats.is_null() && !later.settings[option::after].empty() && backend.runs_image(later.settings))
            static_cast<void>(image_for(backend, later, records_));
    }

    /// A later job may name this one's output before it has started.
    void fix_output(Place& place, const std::string& id) const {
        if (backend_of(place.platform).shares_files && settings_of(place.job).output_dir.empty())
            place.job = place.job.with(output_dir(runtime(file(id, "output").native())));
    }

    /// A client keeps its login, which would otherwise be made again at each poll.
    Mover::OpenDriver keeping_drivers() {
        return [this](const std::string& platform, const JobRecords& records) {
            const std::lock_guard lock{mutex_};
            return drivers_.try_emplace(platform + records.root().native(), backend_of(platform), records)
                .first->second;
        };
    }

    void go_on_in_background(const std::string& id, const Descriptor& lock, const fs::path& command) const {
        run_in_background("job-mover", {lock.get()}, [&] {
            const Monitor monitor{nullptr, [mark = file(id, Mover::cancel_mark)] { return fs::exists(mark); }};
            Mover{records_, id, {.monitor = monitor, .command = command}, open_listed_driver}.run();
        });
    }

    JobRecords records_;
    std::mutex mutex_;
    std::map<std::string, Driver> drivers_;
};

/// `SubmitOptions::places` has the places, and the job that is submitted is the first one's.
inline constexpr Backend first_of_backend{
    .platform = first_of_platform,
    .site = any_site,
    .check = [](const Job& /*job*/, const Settings& /*settings*/) { return Problems{}; },
    .connect = make_client<FirstOfClient>,
    .runs_image = [](const Settings& /*settings*/) { return false; },
};
inline const bool is_first_of_included = include(first_of_backend);

}  // namespace trainspec::detail
