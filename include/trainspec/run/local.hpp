#pragma once

// run, on this machine.

#include <trainspec/run/core.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/local/backend.hpp>
#endif
