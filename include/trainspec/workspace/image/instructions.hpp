#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <trainspec/detail/json.hpp>

namespace trainspec::detail::images {

using Words = std::vector<std::string>;

inline Words operator+(Words left, const Words& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

/// An instruction in its JSON form, so that no shell reads the words or stands between a signal and the trainer.
inline std::string instruction(std::string_view keyword, const Words& words) {
    std::string line = std::string{keyword} + " [";
    for (const std::string& word : words) line += (&word == words.data() ? "" : ", ") + Json(word).dump();
    return line + "]\n";
}

/// Runs a fixed script. Users' text reaches it only as arguments.
inline std::string run_script(const std::string& script, const Words& arguments = {}) {
    return instruction("RUN",
                       arguments.empty() ? Words{"sh", "-c", script} : Words{"sh", "-c", script, "sh"} + arguments);
}

inline constexpr const char* apt_script =
    "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \"$@\" && "
    "rm -rf /var/lib/apt/lists/*";

inline std::string apt_install(const Words& packages) {
    return packages.empty() ? "" : run_script(apt_script, packages);
}

inline std::string pip_install(const Words& what) {
    return instruction("RUN", Words{"python", "-m", "pip", "install", "--no-cache-dir"} + what);
}

}  // namespace trainspec::detail::images
