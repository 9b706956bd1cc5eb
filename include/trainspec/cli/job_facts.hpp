#pragma once

// What `status` and `watch` tell of a job beyond its state.

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/cli/job_text.hpp>
#include <trainspec/cli/screen.hpp>
#include <trainspec/platform/mover.hpp>
#include <trainspec/platform/stored_job.hpp>

namespace trainspec::detail::cli {

/// From `start` to the job's end, or to now.
inline std::chrono::seconds time_since(const std::string& start, const Record& record) {
    const Time end = parse_timestamp(record.ended).value_or(std::chrono::system_clock::now());
    return std::max(std::chrono::floor<std::chrono::seconds>(end - parse_timestamp(start).value_or(end)),
                    std::chrono::seconds{});
}

/// The on-demand estimate for the time that the job has had its machines. Nothing where there are no prices.
inline std::optional<double> cost_so_far(const Record& record) {
    const std::vector<Place> places = read_places(JsonReader{record.job, "job"});
    const Route route = places.empty() ? Route{} : Route::stored_in(record);
    const Place place =
        route.attempts.empty() ? Place{"", record.platform, job_in(record)} : places.at(route.attempts.back().place);
    const Backend& backend = backend_of(place.platform);
    const std::optional<Cost> rate = has_prices(backend) && backend.check(place.job, settings_of(place.job)).ok()
                                         ? cost_on(backend, place.job)
                                         : std::nullopt;
    if (!rate || !rate->known()) return route.cost() == 0 ? std::nullopt : std::optional{route.cost()};
    const std::string start =
        record.details.value("started", record.status.state == State::queued ? "" : record.created);
    return route.cost() + rate->usd_per_hour * static_cast<double>(time_since(start, record).count()) / 3600;
}

inline std::string place_of(const Record& record) { return record.details.value("place", shown_platform(record)); }

/// "mnist, on slurm, attempt 1, 12m5s, about 1.20 USD"
inline std::string facts_of(const Record& record) {
    const std::optional<double> cost = cost_so_far(record);
    return fmt::format("{}on {}, attempt {}, {}{}", record.name == record.id ? "" : printable(record.name) + ", ",
                       place_of(record), record.status.attempt, format_duration(time_since(record.created, record)),
                       cost ? fmt::format(", about {:.2f} USD", *cost) : "");
}

}  // namespace trainspec::detail::cli
