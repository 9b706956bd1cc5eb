#pragma once

// A fuzz target takes any bytes. It may end in the errors that its parser documents, and in no other way.

#include <stdexcept>

namespace fuzz {

/// libFuzzer reports an exception that nothing catches.
inline void expect(bool holds, const char* promise) {
    if (!holds) throw std::logic_error{promise};
}

}  // namespace fuzz
