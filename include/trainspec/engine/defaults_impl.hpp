#pragma once

// The body of defaults.hpp.

#include <vector>

#include <trainspec/detail/linkage.hpp>
#include <trainspec/engine/defaults.hpp>

namespace trainspec {

TRAINSPEC_FUNC Job with_defaults(const Job& job, Platform platform) {
    detail::Draft draft = detail::draft_of(job);
    const std::vector<detail::AppliedDefault> applied = detail::Defaults{}.lay_beneath(draft, platform);
    detail::give_own_subfolder(draft, applied, detail::backend_of(platform.name));
    return detail::unchecked_job(draft);
}

}  // namespace trainspec
