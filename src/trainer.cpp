// The target trainspec::trainer.

#include <trainspec/detail/linkage.hpp>

#define TRAINSPEC_DETAIL_TRAINER_BODIES
#include <trainspec/trainer.hpp>
