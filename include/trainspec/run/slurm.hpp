#pragma once

// run, on Slurm.

#include <trainspec/run/core.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/slurm/backend.hpp>
#endif
