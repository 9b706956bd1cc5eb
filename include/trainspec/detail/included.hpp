#pragma once

#include <vector>

namespace trainspec::detail {

/// The platforms, clouds, image builders or background tasks whose headers any file of this program includes. A program
/// that includes none of a kind neither compiles it nor links its libraries.
template <class Row>
std::vector<const Row*>& included() {
    static std::vector<const Row*> rows;
    return rows;
}

/// Each row's header has one inline variable of this type, with `[[gnu::init_priority(101)]]`. So the row is included
/// once for the program, and before a background process takes over.
struct Included {
    template <class Row>
    explicit Included(const Row& row) noexcept {
        included<Row>().push_back(&row);
    }
};

}  // namespace trainspec::detail
