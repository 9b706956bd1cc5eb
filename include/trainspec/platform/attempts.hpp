#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/platform/record.hpp>

namespace trainspec::detail {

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
    std::optional<std::size_t> comeback = {};  ///< A queue that was left, and is joined again if all else refuses.
    int resumes = 0;                           ///< The moves after a preemption, each of which takes a retry.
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
                            {"comeback", comeback ? Json(*comeback) : Json{}},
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
        if (!own.at("comeback").is_null()) route.comeback = own.at("comeback").get<std::size_t>();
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
        expect_place(route.comeback.value_or(0));
        return route;
    }
};

/// The records of a job's attempt with that index. The attempt has the job's own id there.
inline fs::path attempt_root(const fs::path& job_folder, std::size_t index) {
    return job_folder / "attempts" / std::to_string(index + 1);
}

}  // namespace trainspec::detail
