#pragma once

// upload and download, for Cloud Storage. Needs fmt, nlohmann_json, libcurl and OpenSSL's libcrypto.

#include <trainspec/google/transfers.hpp>
