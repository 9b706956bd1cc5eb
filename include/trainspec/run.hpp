#pragma once

// run, on every platform. Header-only, it needs fmt, nlohmann_json, libcurl, libarchive and OpenSSL's libcrypto.

#include <trainspec/run/ai_platform.hpp>
#include <trainspec/run/azure_ml.hpp>
#include <trainspec/run/kubernetes.hpp>
#include <trainspec/run/local.hpp>
#include <trainspec/run/rehearsal.hpp>
#include <trainspec/run/sagemaker.hpp>
#include <trainspec/run/slurm.hpp>
#include <trainspec/run/ssh.hpp>
#include <trainspec/run/vertex.hpp>
