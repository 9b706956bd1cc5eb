#pragma once

// rehearse. Include the header of the rehearsed platform too.

#include <trainspec/run/images.hpp>

namespace trainspec {

/// Runs the request that a container platform would be sent, in containers on this machine. It builds the
/// job's image if need be, pushes nothing and needs no login. Throws `InvalidSpec` or `ToolError`.
///
///     const ts::Status outcome = ts::rehearse(job, platform, {{"data-volume", "./data"}}).wait();
TRAINSPEC_FUNC JobHandle rehearse(const Job& job, Platform platform, const StandIns& stand_ins = {},
                                  const Progress& progress = to_standard_error);

}  // namespace trainspec

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/local/rehearsal.hpp>

TRAINSPEC_FUNC trainspec::JobHandle trainspec::rehearse(const Job& job, Platform platform, const StandIns& stand_ins,
                                                        const Progress& progress) {
    if (remote()) return run(job, platform, progress);
    const detail::Driver driver = detail::local::rehearsal_driver(detail::backend_of(platform.name), stand_ins);
    detail::refuse_to_hold_a_rehearsal(job, {progress});
    return JobHandle{
        detail::open_job({driver, detail::submit_to(driver, job, {.monitor = {progress}}).record}, progress)};
}
#endif
