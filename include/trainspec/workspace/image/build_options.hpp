#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <vector>

#include <trainspec/detail/monitor.hpp>

namespace trainspec::detail::images {

/// What a build must know of the program that asks for it.
struct BuildOptions {
    Monitor monitor = {};
    std::vector<std::filesystem::path> excluded = {};  ///< What no image may hold, such as the job records.
    std::filesystem::path command = {};            ///< A program with trainspec's verbs, for when none is on the PATH.
    std::function<void()> before_building = {};    ///< It may throw, to save a build that would be of no use.
    std::filesystem::path snapshot = {};           ///< A folder in which `Source::keep_in` may have left the source.
    std::set<std::filesystem::path> written = {};  ///< What earlier jobs made. It is packed only if the job names it.
};

}  // namespace trainspec::detail::images
