#pragma once

// with_defaults, for a program that submits by itself. Needs all that run.hpp does, and libyaml.

#include <trainspec/detail/linux.hpp>
#include <trainspec/platform/default_output.hpp>
#include <trainspec/spec.hpp>

namespace trainspec {

/// The job with the options of the project's `trainspec.yaml` and of the user's `defaults.yaml` beneath its own, as the
/// command would run it on that platform. Throws `FormatError` for a file that is wrong.
[[nodiscard]] inline Job with_defaults(const Job& job, Platform platform) {
    detail::Draft draft = detail::draft_of(job);
    const std::vector<detail::AppliedDefault> applied = detail::Defaults{}.lay_beneath(draft, platform);
    detail::give_own_subfolder(draft, applied, detail::backend_of(platform.name));
    return detail::unchecked_job(draft);
}

}  // namespace trainspec

#define TRAINSPEC_DETAIL_LIST 4
#include <trainspec/list.hpp>
