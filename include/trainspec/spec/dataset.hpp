#pragma once

#include <string>
#include <string_view>

#include <trainspec/detail/constexpr_text.hpp>

// What a launcher and a trainer must agree on to pass a dataset's place.
namespace trainspec::detail {

inline std::string dataset_variable(std::string_view name) {
    std::string variable = "TRAINSPEC_DATA_";
    for (const char c : name) variable += c == '-' ? '_' : is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
    return variable;
}

}  // namespace trainspec::detail
