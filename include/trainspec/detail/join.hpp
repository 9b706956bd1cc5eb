#pragma once

// fmt::join, which fmt 11 moved to a header that earlier releases are better off without: it makes every range of the
// user's formattable.

#include <fmt/format.h>

#if FMT_VERSION >= 110000
#include <fmt/ranges.h>
#endif
