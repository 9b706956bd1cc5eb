#pragma once

// run, with the retired AI Platform's rules. Its jobs are only checked and rendered.

#include <trainspec/run/core.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/ai_platform/backend.hpp>
#endif
