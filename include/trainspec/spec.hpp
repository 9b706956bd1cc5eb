#pragma once

// Describes a job and checks it. Needs only Boost.Hana's headers, and links nothing.

#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/cluster.hpp>
#include <trainspec/spec/image_options.hpp>
#include <trainspec/spec/job.hpp>
#include <trainspec/spec/machine.hpp>
#include <trainspec/spec/options.hpp>
#include <trainspec/spec/presets.hpp>
#include <trainspec/spec/report.hpp>
#include <trainspec/spec/scheduler_options.hpp>
#include <trainspec/spec/site.hpp>
#include <trainspec/version.hpp>
