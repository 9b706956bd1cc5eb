// The command line of the trainspec::main target. It reaches the platforms only through the tables of
// compiled_platforms.cpp, and cmake/main_sources.cmake shares its verbs out among other files.

#include <trainspec/cli/app.hpp>
#include <trainspec/main.hpp>

#define TRAINSPEC_DETAIL_LIST 2
#include <trainspec/list.hpp>

int trainspec::detail::compiled::run_main(int argc, const char* const* argv, const Profile* profiles,
                                          std::size_t count) {
    return cli::run_command(argc, argv, {profiles, count});
}
