#pragma once

// run, with Azure ML's rules. Its jobs are only checked and rendered.

#include <trainspec/run/core.hpp>
#include <trainspec/sites.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/azure_ml/backend.hpp>
#endif
