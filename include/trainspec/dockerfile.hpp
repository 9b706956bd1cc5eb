#pragma once

// render::dockerfile, a Dockerfile for the job's command. Needs fmt and nlohmann_json.

#include <trainspec/spec.hpp>
#include <trainspec/workspace/image/dockerfile.hpp>

#define TRAINSPEC_DETAIL_LIST 2
#include <trainspec/list.hpp>
