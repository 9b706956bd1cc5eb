#pragma once

// with_defaults, for a program that submits by itself. Needs all that run.hpp does, and libyaml.

#include <trainspec/run.hpp>

namespace trainspec {

/// The job with the options of the project's `trainspec.yaml` and of the user's `defaults.yaml` beneath its own, as the
/// command would run it on that platform. Throws `FormatError` for a file that is wrong.
[[nodiscard]] TRAINSPEC_FUNC Job with_defaults(const Job& job, Platform platform);

}  // namespace trainspec

#ifndef TRAINSPEC_COMPILED
#include <trainspec/engine/defaults_impl.hpp>
#endif
