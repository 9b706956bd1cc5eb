#pragma once

#include <trainspec/spec/catalog.hpp>

// The shapes that tensorflow/cloud (commit 157dd415) accepted for AI Platform Training, which closed on 2025-01-31.

namespace trainspec::detail::google::legacy {

// clang-format off
inline constexpr MachineType machines[] = {
    {"n1-standard-4",  4,  15},
    {"n1-standard-8",  8,  30},
    {"n1-standard-16", 16, 60},
    {"n1-standard-32", 32, 120},
    {"n1-standard-64", 64, 240},
    {"n1-standard-96", 96, 360},
    {"n1-highmem-2",   2,  13},
    {"n1-highmem-4",   4,  26},
    {"n1-highmem-8",   8,  52},
    {"n1-highmem-16",  16, 104},
    {"n1-highmem-32",  32, 208},
    {"n1-highmem-64",  64, 416},
    {"n1-highmem-96",  96, 624},
    {"n1-highcpu-16",  16, 14.4},
    {"n1-highcpu-32",  32, 28.8},
    {"n1-highcpu-64",  64, 57.6},
    {"n1-highcpu-96",  96, 86.4},
};
// clang-format on

// clang-format off
inline constexpr Attachment attachments[] = {
    {"n1-standard-4",  Accelerator::k80,  counts(1, 2, 4, 8)},
    {"n1-standard-4",  Accelerator::p4,   counts(1, 2, 4)},
    {"n1-standard-4",  Accelerator::p100, counts(1, 2, 4)},
    {"n1-standard-4",  Accelerator::v100, counts(1, 2, 4, 8)},
    {"n1-standard-4",  Accelerator::t4,   counts(1, 2, 4)},
    {"n1-standard-8",  Accelerator::k80,  counts(1, 2, 4, 8)},
    {"n1-standard-8",  Accelerator::p4,   counts(1, 2, 4)},
    {"n1-standard-8",  Accelerator::p100, counts(1, 2, 4)},
    {"n1-standard-8",  Accelerator::v100, counts(1, 2, 4, 8)},
    {"n1-standard-8",  Accelerator::t4,   counts(1, 2, 4)},
    {"n1-standard-16", Accelerator::k80,  counts(2, 4, 8)},
    {"n1-standard-16", Accelerator::p4,   counts(1, 2, 4)},
    {"n1-standard-16", Accelerator::p100, counts(1, 2, 4)},
    {"n1-standard-16", Accelerator::v100, counts(2, 4, 8)},
    {"n1-standard-16", Accelerator::t4,   counts(1, 2, 4)},
    {"n1-standard-32", Accelerator::k80,  counts(4, 8)},
    {"n1-standard-32", Accelerator::p4,   counts(2, 4)},
    {"n1-standard-32", Accelerator::p100, counts(2, 4)},
    {"n1-standard-32", Accelerator::v100, counts(4, 8)},
    {"n1-standard-32", Accelerator::t4,   counts(2, 4)},
    {"n1-standard-64", Accelerator::p4,   counts(4)},
    {"n1-standard-64", Accelerator::v100, counts(8)},
    {"n1-standard-64", Accelerator::t4,   counts(4)},
    {"n1-standard-96", Accelerator::p4,   counts(4)},
    {"n1-standard-96", Accelerator::v100, counts(8)},
    {"n1-standard-96", Accelerator::t4,   counts(4)},
    {"n1-highmem-2",   Accelerator::k80,  counts(1, 2, 4, 8)},
    {"n1-highmem-2",   Accelerator::p4,   counts(1, 2, 4)},
    {"n1-highmem-2",   Accelerator::p100, counts(1, 2, 4)},
    {"n1-highmem-2",   Accelerator::v100, counts(1, 2, 4, 8)},
    {"n1-highmem-2",   Accelerator::t4,   counts(1, 2, 4)},
    {"n1-highmem-4",   Accelerator::k80,  counts(1, 2, 4, 8)},
    {"n1-highmem-4",   Accelerator::p4,   counts(1, 2, 4)},
    {"n1-highmem-4",   Accelerator::p100, counts(1, 2, 4)},
    {"n1-highmem-4",   Accelerator::v100, counts(1, 2, 4, 8)},
    {"n1-highmem-4",   Accelerator::t4,   counts(1, 2, 4)},
    {"n1-highmem-8",   Accelerator::k80,  counts(1, 2, 4, 8)},
    {"n1-highmem-8",   Accelerator::p4,   counts(1, 2, 4)},
    {"n1-highmem-8",   Accelerator::p100, counts(1, 2, 4)},
    {"n1-highmem-8",   Accelerator::v100, counts(1, 2, 4, 8)},
    {"n1-highmem-8",   Accelerator::t4,   counts(1, 2, 4)},
    {"n1-highmem-16",  Accelerator::k80,  counts(2, 4, 8)},
    {"n1-highmem-16",  Accelerator::p4,   counts(1, 2, 4)},
    {"n1-highmem-16",  Accelerator::p100, counts(1, 2, 4)},
    {"n1-highmem-16",  Accelerator::v100, counts(2, 4, 8)},
    {"n1-highmem-16",  Accelerator::t4,   counts(1, 2, 4)},
    {"n1-highmem-32",  Accelerator::k80,  counts(4, 8)},
    {"n1-highmem-32",  Accelerator::p4,   counts(2, 4)},
    {"n1-highmem-32",  Accelerator::p100, counts(2, 4)},
    {"n1-highmem-32",  Accelerator::v100, counts(4, 8)},
    {"n1-highmem-32",  Accelerator::t4,   counts(2, 4)},
    {"n1-highmem-64",  Accelerator::p4,   counts(4)},
    {"n1-highmem-64",  Accelerator::v100, counts(8)},
    {"n1-highmem-64",  Accelerator::t4,   counts(4)},
    {"n1-highmem-96",  Accelerator::p4,   counts(4)},
    {"n1-highmem-96",  Accelerator::v100, counts(8)},
    {"n1-highmem-96",  Accelerator::t4,   counts(4)},
    {"n1-highcpu-16",  Accelerator::k80,  counts(2, 4, 8)},
    {"n1-highcpu-16",  Accelerator::p4,   counts(1, 2, 4)},
    {"n1-highcpu-16",  Accelerator::p100, counts(1, 2, 4)},
    {"n1-highcpu-16",  Accelerator::v100, counts(2, 4, 8)},
    {"n1-highcpu-16",  Accelerator::t4,   counts(1, 2, 4)},
    {"n1-highcpu-32",  Accelerator::k80,  counts(4, 8)},
    {"n1-highcpu-32",  Accelerator::p4,   counts(2, 4)},
    {"n1-highcpu-32",  Accelerator::p100, counts(2, 4)},
    {"n1-highcpu-32",  Accelerator::v100, counts(4, 8)},
    {"n1-highcpu-32",  Accelerator::t4,   counts(2, 4)},
    {"n1-highcpu-64",  Accelerator::k80,  counts(8)},
    {"n1-highcpu-64",  Accelerator::p4,   counts(4)},
    {"n1-highcpu-64",  Accelerator::p100, counts(4)},
    {"n1-highcpu-64",  Accelerator::v100, counts(8)},
    {"n1-highcpu-64",  Accelerator::t4,   counts(4)},
    {"n1-highcpu-96",  Accelerator::p4,   counts(4)},
    {"n1-highcpu-96",  Accelerator::v100, counts(8)},
    {"n1-highcpu-96",  Accelerator::t4,   counts(4)},
};
// clang-format on

// clang-format off
inline constexpr catalog::TpuSlice tpu_slices[] = {
    {"v2-8", Accelerator::tpu_v2, 4, 8, 1, "",    "cloud_tpu"},
    {"v3-8", Accelerator::tpu_v3, 4, 8, 1, "2x2", "cloud_tpu"},
};
// clang-format on

inline constexpr MachineType tpu_hosts[] = {{"cloud_tpu"}};

// AI Platform's names for machines and whole clusters, from its pages on machine types and prices.

struct NamedMachine {
    Name name;
    const char* machine = "";
    Accelerator accelerator = Accelerator::none;
    int count = 0;
};

// complex_model_s was an n1-highcpu-8, which neither service offers by that name.
// clang-format off
inline constexpr NamedMachine named_machines[] = {
    {"standard",             "n1-standard-4"},
    {"large_model",          "n1-highmem-8"},
    {"complex_model_s",      "n1-standard-8"},
    {"complex_model_m",      "n1-highcpu-16"},
    {"complex_model_l",      "n1-highcpu-32"},
    {"standard_gpu",         "n1-standard-8",  Accelerator::k80,  1},
    {"complex_model_m_gpu",  "n1-standard-16", Accelerator::k80,  4},
    {"complex_model_l_gpu",  "n1-standard-32", Accelerator::k80,  8},
    {"standard_p100",        "n1-standard-8",  Accelerator::p100, 1},
    {"complex_model_m_p100", "n1-standard-16", Accelerator::p100, 4},
    {"standard_v100",        "n1-standard-8",  Accelerator::v100, 1},
    {"large_model_v100",     "n1-highmem-8",   Accelerator::v100, 1},
    {"complex_model_m_v100", "n1-standard-16", Accelerator::v100, 4},
    {"complex_model_l_v100", "n1-standard-32", Accelerator::v100, 8},
};
// clang-format on

struct ScaleTier {
    Name name;
    const char* master = "";
    int workers = 0;
    const char* worker = "";
    int servers = 0;
    const char* server = "";
};

// clang-format off
inline constexpr ScaleTier scale_tiers[] = {
    {"BASIC",      "standard"},
    {"STANDARD_1", "complex_model_s", 4,  "complex_model_s", 3,  "standard"},
    {"PREMIUM_1",  "complex_model_m", 19, "complex_model_m", 11, "large_model"},
    {"BASIC_GPU",  "standard_gpu"},
    {"BASIC_TPU",  "standard",        1,  "cloud_tpu"},
};
// clang-format on

}  // namespace trainspec::detail::google::legacy
