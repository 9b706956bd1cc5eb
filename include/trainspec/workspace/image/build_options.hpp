#pragma once

#include <filesystem>
#include <vector>

#include <trainspec/detail/monitor.hpp>

namespace trainspec::detail::images {

/// What a build must know of the program that asks for it.
struct BuildOptions {
    Monitor monitor = {};
    std::vector<std::filesystem::path> excluded = {};  ///< What no image may hold, such as the job records.
    std::filesystem::path command = {};          ///< A program with trainspec's verbs, for when none is on the PATH.
    std::function<void()> before_building = {};  ///< It may throw, to save a build that would be of no use.
};

}  // namespace trainspec::detail::images
