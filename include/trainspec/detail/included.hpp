#pragma once

#include <vector>

namespace trainspec::detail {

/// The platforms, clouds or image builders whose headers any file of this program includes. A program that includes
/// none of a kind neither compiles it nor links its libraries.
template <class Row>
std::vector<const Row*>& included() {
    static std::vector<const Row*> rows;
    return rows;
}

/// Each row's header calls this to initialise an inline variable, which happens once for the program and before `main`.
template <class Row>
bool include(const Row& row) noexcept {
    included<Row>().push_back(&row);
    return true;
}

}  // namespace trainspec::detail
