#pragma once

// run, on Vertex AI, with Google's storage, secrets and builder. Needs libcurl and libarchive.

#include <trainspec/run/images.hpp>

#ifdef TRAINSPEC_DETAIL_BODIES
#include <trainspec/platform/vertex/backend.hpp>
#endif
