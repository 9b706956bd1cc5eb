// The part of the target trainspec::main that is the command line.

#include <cstddef>

#include <trainspec/cli/app.hpp>
#include <trainspec/main.hpp>
#include <trainspec/run/core.hpp>

#define TRAINSPEC_DETAIL_LIST 2
#include <trainspec/list.hpp>

namespace trainspec::detail {

// A linker takes from a static library only the files that something refers to, and the platforms are in run.cpp.
extern const auto needs_the_platforms = &JobHandle::open;

int run_main(int argc, const char* const* argv, const Profile* profiles, std::size_t count) {
    return cli::run_command(argc, argv, {profiles, count});
}

}  // namespace trainspec::detail
