#pragma once

// upload and download, for Cloud Storage and S3. Needs fmt, nlohmann_json, libcurl and OpenSSL's libcrypto.

#include <trainspec/detail/linux.hpp>
#include <trainspec/providers/aws/cloud.hpp>
#include <trainspec/providers/google/cloud.hpp>
#include <trainspec/providers/google/transfers.hpp>

#define TRAINSPEC_DETAIL_LIST 2
#include <trainspec/list.hpp>
