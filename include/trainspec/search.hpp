#pragma once

// Search, and a profile that has one, for a launcher's sweep verb. Needs Boost.Hana and nlohmann_json.

#include <trainspec/cli/search_profile.hpp>
#include <trainspec/spec.hpp>
#include <trainspec/tune/search.hpp>
