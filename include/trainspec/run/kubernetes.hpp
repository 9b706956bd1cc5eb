#pragma once

// run, on Kubernetes. Needs libcurl and libarchive.

#include <trainspec/run/images.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/kubernetes/backend.hpp>
#endif
