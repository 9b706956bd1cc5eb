#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <trainspec/spec/job.hpp>
#include <trainspec/spec/platform.hpp>

namespace trainspec {

/// One of a launcher's jobs, which `--profile` chooses. Make one with `profile`.
struct Profile {
    std::string name;
    Platform platform;  ///< What `--on` and `--to` default to. A job that is given to `main` alone has none.
    Job job;
    std::string search_ = {};
};

/// A job under a name, with the platform that it runs on unless `--on` says otherwise.
[[nodiscard]] inline Profile profile(std::string_view name, Platform platform, Job job) {
    return {std::string{name}, platform, std::move(job)};
}

}  // namespace trainspec
