// The part of the target trainspec::main that runs and renders jobs.

#define TRAINSPEC_DETAIL_LIBRARY_SOURCE
#include <trainspec/dockerfile.hpp>
#include <trainspec/run/rehearsal.hpp>

// CMake writes this from TRAINSPEC_PLATFORMS.
#include "platforms.hpp"

// From here on, run.hpp brings in no platform that the build has left out.
#undef TRAINSPEC_DETAIL_BODIES
#include <trainspec/defaults.hpp>
#include <trainspec/fit.hpp>
#include <trainspec/sweep.hpp>

// The bodies come after their declarations.
#include <trainspec/engine/defaults_impl.hpp>
#include <trainspec/engine/fit_impl.hpp>
#include <trainspec/engine/sweep_impl.hpp>
