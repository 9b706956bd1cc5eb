#pragma once

#include <cstddef>

namespace trainspec::detail {

/// std::char_traits::compare, without the calls for each character that make it slow at compile time.
constexpr bool same_text(const char* left, const char* right, std::size_t size) {
#ifdef __clang__
    return __builtin_memcmp(left, right, size) == 0;
#else
    while (size != 0 && left[size - 1] == right[size - 1]) --size;
    return size == 0;
#endif
}

/// Likewise std::char_traits::copy.
constexpr void copy_text(char* to, const char* from, std::size_t size) {
#ifdef __clang__
    if (size != 0) __builtin_memcpy(to, from, size);
#else
    for (std::size_t i = 0; i != size; ++i) to[i] = from[i];
#endif
}

}  // namespace trainspec::detail
