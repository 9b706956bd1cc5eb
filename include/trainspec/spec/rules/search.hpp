#pragma once

#include <string_view>

#include <trainspec/spec/refuse.hpp>

// What a search demands of its parameters, whether a compiler, a flag or a file gives them.

namespace trainspec::detail::rules {

constexpr void search_name(std::string_view name, bool is_taken) {
    if (name.empty() || name.find_first_of(" \t\n") != std::string_view::npos) {
        refuse("[search-name] an id is one word without white space; put _ for it", name);
    }
    if (is_taken) refuse("[search-name] it is given twice; keep one", name);
}

constexpr void search_range(std::string_view name, double least, double most) {
    if (const bool is_sane = least <= most; !is_sane)
        refuse("[search-range] the range is empty; put the smaller number first", name);
}

constexpr void search_scale(std::string_view name, double least) {
    if (least <= 0)
        refuse("[search-scale] a log scale needs values above 0; raise the least, or use a linear scale", name);
}

constexpr void search_order(std::string_view name, double previous, double next) {
    if (const bool ascends = next - previous >= 1e-10; !ascends)
        refuse("[search-values] discrete values ascend; sort them, each once", name);
}

constexpr void search_value(std::string_view name, bool is_taken) {
    if (is_taken) refuse("[search-values] a value is given twice; keep one", name);
}

constexpr void search_grid(std::string_view name, bool is_real) {
    if (is_real) refuse("[search-values] a grid cannot cover a range of reals; list discrete values", name);
}

constexpr void search_trials(long long count) {
    if (count < 1) refuse("[search-trials] a number of trials is 1 or more; raise it");
}

}  // namespace trainspec::detail::rules
