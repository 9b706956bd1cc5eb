#pragma once

#include <string>

#include <trainspec/spec/settings.hpp>

// Where a replica writes its log itself, a shell function masks the job's secrets on their way to the file.

namespace trainspec::detail {

inline constexpr const char* mask_function =
#include <trainspec/platform/mask.sh>
    ;

/// The command that calls that function. The secrets must be exported.
inline std::string mask_command(const Settings& settings) {
    std::string command = "trainspec_mask";
    for (const NamedText& secret : settings.secrets) command += ' ' + secret.name;
    return command;
}

}  // namespace trainspec::detail
