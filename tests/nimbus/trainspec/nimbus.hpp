#pragma once

// Nimbus, a made-up cloud: its site and its option.

#include <trainspec/cloud/nimbus/options.hpp>
#include <trainspec/cloud/nimbus/sites.hpp>
#include <trainspec/spec.hpp>
