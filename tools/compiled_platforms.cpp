// The tables of the platforms and of the clouds in the trainspec::main target.

#include <trainspec/spec.hpp>

#define TRAINSPEC_DETAIL_LIST 4
#include <trainspec/list.hpp>

namespace trainspec::detail::compiled {

// A compiler emits an inline variable only where it is used.
extern const void* const tables[];
const void* const tables[] = {&listed_backends, &listed_clouds};

}  // namespace trainspec::detail::compiled
