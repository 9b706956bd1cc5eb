#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include <trainspec/platform/chain.hpp>
#include <trainspec/platform/first_of.hpp>

namespace trainspec::detail {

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
