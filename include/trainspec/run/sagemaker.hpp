#pragma once

// run, on SageMaker, with AWS's storage and secrets. Needs libcurl and libarchive.

#include <trainspec/run/images.hpp>
#include <trainspec/sites.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/sagemaker/backend.hpp>
#endif
