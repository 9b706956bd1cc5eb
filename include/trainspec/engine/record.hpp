#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/engine/status.hpp>
#include <trainspec/format/job_json.hpp>
#include <trainspec/spec/job.hpp>

namespace trainspec::detail {

inline constexpr const char* record_format = "trainspec.record";
inline constexpr int record_version = 1;

/// What the last poll of a job has shown. Only the first kind is stored by the driver.
enum class PollResult : unsigned char {
    seen,     ///< The platform has told its status.
    stored,   ///< The same, and the platform's own code has stored it.
    guessed,  ///< The platform knows nothing of it any more, so its status is only the likeliest.
    unsent,   ///< No answer to its submit was stored, and the platform has no such job.
    hidden,   ///< It cannot be seen from here or just now, so its status is the stored one.
};

/// What a later process needs to find a job again.
struct Record {
    std::string id;
    std::string name;
    std::string platform;
    std::string created;
    std::string ended;              ///< Empty until then.
    Status status;                  ///< As last known.
    Json details = Json::object();  ///< The platform's own.
    Json job = Json::object();      ///< Never checked again, so that a record still opens once its hardware is retired.
    /// What it was started with beyond its job: the `working_dir`, the `variables` that trainspec has added, the
    /// `snapshot` and the `version` of its code, and the job that it `repeats`.
    Json origin = Json::object();
    PollResult poll_result = PollResult::seen;
    std::string why_hidden = {};

    void hide(std::string why) {
        poll_result = PollResult::hidden;
        why_hidden = std::move(why);
    }
};

inline Json write_status(const Status& status) {
    return {{"state", to_string(status.state)},
            {"message", status.message},
            {"exit_code", status.exit_code ? Json(*status.exit_code) : Json{}},
            {"attempt", status.attempt},
            {"cause", status.cause == Cause::none ? Json{} : Json(to_string(status.cause))}};
}

inline Status read_status(const JsonReader& json) {
    const std::optional<JsonReader> code = json.find("exit_code");
    const std::optional<JsonReader> cause = json.find("cause");
    return {json.at("state").as_one_of<State>(state_names), json.get<std::string>("message", ""),
            code ? std::optional{code->as<int>()} : std::nullopt, json.get("attempt", 1),
            cause ? cause->as_one_of<Cause>(cause_names) : Cause::none};
}

/// A job that waits for another is stored as a list of one place, and is shown under that place's platform.
inline std::string shown_platform(const Record& record) {
    const auto places = record.job.find("places");
    return places != record.job.end() && places->size() == 1 ? text_at(*places, "/0/platform") : record.platform;
}

/// The part of a record that the command prints.
inline Json summary(const Record& record) {
    Json json = write_status(record.status);
    json.update({{"id", record.id},
                 {"name", record.name},
                 {"platform", shown_platform(record)},
                 {"created", record.created},
                 {"ended", record.ended.empty() ? Json{} : Json(record.ended)},
                 {"stale", record.poll_result == PollResult::hidden},
                 {"details", record.details}});
    return json;
}

inline Json write_record(const Record& record) {
    Json json = summary(record);
    json.erase("stale");
    json["format"] = record_format;
    json["version"] = record_version;
    json["job"] = record.job;
    json["platform"] = record.platform;
    json["origin"] = record.origin;
    return json;
}

inline Record read_record(const Json& document) {
    const JsonReader json{document};
    expect_format(json, record_format, record_version);
    Record record;
    record.id = json.at("id").as<std::string>();
    record.name = json.at("name").as<std::string>();
    record.platform = json.at("platform").as<std::string>();
    record.created = json.at("created").as<std::string>();
    record.ended = json.get<std::string>("ended", "");
    record.status = read_status(json);
    record.details = json.at("details").json();
    record.job = json.at("job").json();
    if (const std::optional<JsonReader> origin = json.find("origin"); origin && origin->json().is_object())
        record.origin = origin->json();
    return record;
}

/// One try at one place. Its times are in milliseconds since 1970, and 0 stands for none.
struct Attempt {
    std::size_t place = 0;
    std::string name = {};  ///< The place's.
    Status status = {};
    std::string left_because = {};  ///< Empty for the attempt that the job is in, or that it ended in.
    bool was_sent = false;          ///< The platform is known to have the job.
    bool lost_its_answer = false;
    bool has_run = false;
    long long queued_since = 0;
    long long unsent_since = 0;
    long long withdrawn_at = 0;  ///< When the last cancel for lack of patience went out.
    long long billed_from = 0;   ///< The last time at which it was known not to have started.
    double cost = 0;             ///< The estimate in US dollars, once it has been left.
};

/// How far a job has come through its places. It is kept in the record's details, beside those of the present attempt.
struct Route {
    std::vector<Attempt> attempts = {};
    std::vector<std::size_t> untried = {};
    std::optional<std::size_t> fallback_queue =
        {};           ///< A queue that was left, and is joined again if all else refuses.
    int resumes = 0;  ///< The moves after a preemption, each of which takes a retry.
    long long grace_ms = 0;
    std::string snapshot = {};

    [[nodiscard]] bool is_in_a_place() const { return !attempts.empty() && attempts.back().left_because.empty(); }

    [[nodiscard]] int restarts() const {
        int count = resumes;
        for (const Attempt& attempt : attempts) count += attempt.status.attempt - 1;
        return count;
    }

    [[nodiscard]] double cost() const {
        double sum = 0;
        for (const Attempt& attempt : attempts) sum += attempt.cost;
        return sum;
    }

    void store_in(Json& details) const {
        Json& list = details["attempts"] = Json::array();
        for (const Attempt& one : attempts) {
            list.emplace_back(write_status(one.status))
                .update({{"place", one.name},
                         {"index", one.place},
                         {"left_because", one.left_because},
                         {"was_sent", one.was_sent},
                         {"lost_its_answer", one.lost_its_answer},
                         {"has_run", one.has_run},
                         {"queued_since", one.queued_since},
                         {"unsent_since", one.unsent_since},
                         {"withdrawn_at", one.withdrawn_at},
                         {"billed_from", one.billed_from},
                         {"cost", one.cost}});
        }
        details["route"] = {{"untried", untried},
                            {"comeback", fallback_queue ? Json(*fallback_queue) : Json{}},
                            {"resumes", resumes},
                            {"grace_ms", grace_ms},
                            {"snapshot", snapshot}};
    }

    /// Throws a `FormatError` if it names a place that the job lacks.
    static Route stored_in(const Record& record) {
        const Json& details = record.details;
        const Json& own = details.at("route");
        Route route{{},
                    own.at("untried").get<std::vector<std::size_t>>(),
                    {},
                    own.at("resumes"),
                    own.at("grace_ms"),
                    own.at("snapshot")};
        if (!own.at("comeback").is_null()) route.fallback_queue = own.at("comeback").get<std::size_t>();
        for (const Json& one : details.at("attempts")) {
            route.attempts.push_back({one.at("index"), one.at("place"), read_status(JsonReader{one}),
                                      one.at("left_because"), one.at("was_sent"), one.at("lost_its_answer"),
                                      one.at("has_run"), one.at("queued_since"), one.at("unsent_since"),
                                      one.at("withdrawn_at"), one.at("billed_from"), one.at("cost")});
        }
        const auto expect_place = [&record, count = record.job.at("places").size()](std::size_t place) {
            if (place >= count)
                throw FormatError{"the record of " + record.id + " is damaged: it names a place that the job lacks"};
        };
        for (const std::size_t place : route.untried) expect_place(place);
        for (const Attempt& attempt : route.attempts) expect_place(attempt.place);
        expect_place(route.fallback_queue.value_or(0));
        return route;
    }
};

/// The records of a job's attempt with that index. The attempt has the job's own id there.
inline fs::path attempt_root(const fs::path& job_folder, std::size_t index) {
    return job_folder / "attempts" / std::to_string(index + 1);
}

/// One of the places that a job tries in turn.
struct Place {
    std::string name;
    std::string platform;
    Job job;
};

/// The platform in the record of such a job. Its attempts have records of their own.
inline constexpr Platform first_of_platform{"first_of"};

/// Empty unless the profile is one of `first_of` with several places.
inline std::vector<Place> places_of(const Profile& profile) {
    std::vector<Place> places;
    places.reserve(profile.places_.size());
    for (const Profile& one : profile.places_) places.push_back({one.name, std::string{one.platform.name}, one.job});
    return places.size() == 1 ? std::vector<Place>{} : places;
}

inline Json write_places(const std::vector<Place>& places) {
    Json json = Json::array();
    for (const Place& place : places)
        json.push_back({{"name", place.name}, {"platform", place.platform}, {"job", to_json(place.job)}});
    return json;
}

/// The jobs are checked only as they are submitted, so that a record still opens once its hardware is retired.
inline std::vector<Place> read_places(const JsonReader& owner) {
    std::vector<Place> places;
    for (const JsonReader& row : owner.list("places"))
        places.push_back({row.at("name").as<std::string>(), row.at("platform").as<std::string>(),
                          unchecked_job(read_draft(row.at("job").json()))});
    return places;
}

/// The options, but for every time that this one was given.
inline Entries without_option(const Entries& options, const OptionInfo& dropped) {
    Entries kept;
    bool is_dropped = false;
    options.for_each([&](const Entry& entry, std::string_view text) {
        if (entry.option != nullptr) is_dropped = std::string_view{entry.option} == dropped.name;
        if (!is_dropped) {
            if (entry.option != nullptr) {
                kept.start(entry.option, entry.number);
            } else {
                kept.add(text);
            }
        }
    });
    return kept;
}

}  // namespace trainspec::detail
