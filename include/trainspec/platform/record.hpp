#pragma once

#include <optional>
#include <string>
#include <utility>

#include <trainspec/detail/json_reader.hpp>
#include <trainspec/platform/status.hpp>

namespace trainspec::detail {

inline constexpr const char* record_format = "trainspec.record";
inline constexpr int record_version = 1;

/// What the last look at a job has shown. Only the first kind is stored by the driver.
enum class Sight : unsigned char {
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
    Sight sight = Sight::seen;
    std::string why_hidden = {};

    void hide(std::string why) {
        sight = Sight::hidden;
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
                 {"stale", record.sight == Sight::hidden},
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

}  // namespace trainspec::detail
