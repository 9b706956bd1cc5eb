#pragma once

// run, on SSH hosts. Needs libarchive.

#include <trainspec/run/core.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/ssh/backend.hpp>
#endif
