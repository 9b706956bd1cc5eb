#pragma once

// The bodies of trainer.hpp.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include <trainspec/detail/linkage.hpp>
#include <trainspec/task/metric_writer.hpp>
#include <trainspec/task/paths.hpp>
#include <trainspec/task/resolve.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): they are inline, or else only the library compiles them.
namespace trainspec {

TRAINSPEC_TRAINER_FUNC Task this_task() { return detail::find_task(); }

TRAINSPEC_TRAINER_FUNC Task this_task(const Environment& environment) { return detail::find_task(environment); }

TRAINSPEC_TRAINER_FUNC Task this_task(Launcher launcher, const Environment& environment) {
    return detail::find_task(launcher, environment);
}

TRAINSPEC_TRAINER_FUNC std::filesystem::path mounted_path(std::string_view place) {
    return detail::mounted_path(place);
}

TRAINSPEC_TRAINER_FUNC std::filesystem::path data_path(std::string_view name, std::string_view fallback) {
    return detail::data_path(name, fallback);
}

TRAINSPEC_TRAINER_FUNC std::filesystem::path model_path() {
    return detail::output_path("AIP_MODEL_DIR", "output/model");
}

TRAINSPEC_TRAINER_FUNC std::filesystem::path checkpoint_path() {
    return detail::output_path("AIP_CHECKPOINT_DIR", "output/checkpoints");
}

TRAINSPEC_TRAINER_FUNC std::filesystem::path log_path() { return detail::log_path(); }

TRAINSPEC_TRAINER_FUNC void report_metric(std::string_view name, double value, std::int64_t step) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    detail::MetricWriter::instance().report({name, step, value, now.count()});
}

}  // namespace trainspec
// NOLINTEND(misc-definitions-in-headers)
