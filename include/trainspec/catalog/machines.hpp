#pragma once

#include <trainspec/catalog/accelerators.hpp>
#include <trainspec/detail/table.hpp>

namespace trainspec {

/// A machine's instruction set.
enum class Architecture : unsigned char { x86_64, arm64 };

/// A row of a site's machine table: `{"g2-standard-24", 24, 96, Accelerator::l4, 2}`.
struct MachineType {
    detail::Name name;
    int cpu_cores = 0;
    double memory_gb = 0;
    Accelerator accelerator = Accelerator::none;  ///< Built in. GPUs that a job may choose are an `Attachment`.
    int accelerator_count = 0;
    Architecture architecture = Architecture::x86_64;

    // The rest is for one's own cluster.
    int count = 0;               ///< How many there are. 0 is as many as any job needs.
    const char* partition = "";  ///< On Slurm.
    int most_in_job = 0;         ///< The partition's limit on one job's nodes. 0 is none.
    const char* label = "";      ///< On Kubernetes, the `KEY=VALUE` that selects these nodes.
    const char* gpu_type = "";   ///< Slurm's name for the GPU, or the `KEY=VALUE` that selects it on Kubernetes.
};

namespace detail::catalog {

// Vertex AI's training machines, 2026-10-21. Of two equal machines that fit a request, the earlier is chosen.
// clang-format off
inline constexpr MachineType machines[] = {
    {"a4x-highgpu-4g",  140, 884,  Accelerator::gb200,        4, Architecture::arm64},
    {"a4-highgpu-8g",   224, 3968, Accelerator::b200,         8},
    {"a3-ultragpu-8g",  224, 2952, Accelerator::h200,         8},
    {"a3-megagpu-8g",   208, 1872, Accelerator::h100_mega,    8},
    {"a3-highgpu-1g",   26,  234,  Accelerator::h100,         1},
    {"a3-highgpu-2g",   52,  468,  Accelerator::h100,         2},
    {"a3-highgpu-4g",   104, 936,  Accelerator::h100,         4},
    {"a3-highgpu-8g",   208, 1872, Accelerator::h100,         8},
    {"a2-ultragpu-1g",  12,  170,  Accelerator::a100_80gb,    1},
    {"a2-ultragpu-2g",  24,  340,  Accelerator::a100_80gb,    2},
    {"a2-ultragpu-4g",  48,  680,  Accelerator::a100_80gb,    4},
    {"a2-ultragpu-8g",  96,  1360, Accelerator::a100_80gb,    8},
    {"a2-highgpu-1g",   12,  85,   Accelerator::a100,         1},
    {"a2-highgpu-2g",   24,  170,  Accelerator::a100,         2},
    {"a2-highgpu-4g",   48,  340,  Accelerator::a100,         4},
    {"a2-highgpu-8g",   96,  680,  Accelerator::a100,         8},
    {"a2-megagpu-16g",  96,  1360, Accelerator::a100,         16},
    {"e2-standard-4",   4,   16},
    {"e2-standard-8",   8,   32},
    {"e2-standard-16",  16,  64},
    {"e2-standard-32",  32,  128},
    {"e2-highmem-2",    2,   16},
    {"e2-highmem-4",    4,   32},
    {"e2-highmem-8",    8,   64},
    {"e2-highmem-16",   16,  128},
    {"e2-highcpu-16",   16,  16},
    {"e2-highcpu-32",   32,  32},
    {"n4-standard-2",   2,   8},
    {"n4-standard-4",   4,   16},
    {"n4-standard-8",   8,   32},
    {"n4-standard-16",  16,  64},
    {"n4-standard-32",  32,  128},
    {"n4-standard-48",  48,  192},
    {"n4-standard-64",  64,  256},
    {"n4-standard-80",  80,  320},
    {"n4-highmem-2",    2,   16},
    {"n4-highmem-4",    4,   32},
    {"n4-highmem-8",    8,   64},
    {"n4-highmem-16",   16,  128},
    {"n4-highmem-32",   32,  256},
    {"n4-highmem-48",   48,  384},
    {"n4-highmem-64",   64,  512},
    {"n4-highmem-80",   80,  640},
    {"n4-highcpu-2",    2,   4},
    {"n4-highcpu-4",    4,   8},
    {"n4-highcpu-8",    8,   16},
    {"n4-highcpu-16",   16,  32},
    {"n4-highcpu-32",   32,  64},
    {"n4-highcpu-48",   48,  96},
    {"n4-highcpu-64",   64,  128},
    {"n4-highcpu-80",   80,  160},
    {"n2-standard-4",   4,   16},
    {"n2-standard-8",   8,   32},
    {"n2-standard-16",  16,  64},
    {"n2-standard-32",  32,  128},
    {"n2-standard-48",  48,  192},
    {"n2-standard-64",  64,  256},
    {"n2-standard-80",  80,  320},
    {"n2-highmem-2",    2,   16},
    {"n2-highmem-4",    4,   32},
    {"n2-highmem-8",    8,   64},
    {"n2-highmem-16",   16,  128},
    {"n2-highmem-32",   32,  256},
    {"n2-highmem-48",   48,  384},
    {"n2-highmem-64",   64,  512},
    {"n2-highmem-80",   80,  640},
    {"n2-highcpu-16",   16,  16},
    {"n2-highcpu-32",   32,  32},
    {"n2-highcpu-48",   48,  48},
    {"n2-highcpu-64",   64,  64},
    {"n2-highcpu-80",   80,  80},
    {"n1-standard-4",   4,   15},
    {"n1-standard-8",   8,   30},
    {"n1-standard-16",  16,  60},
    {"n1-standard-32",  32,  120},
    {"n1-standard-64",  64,  240},
    {"n1-standard-96",  96,  360},
    {"n1-highmem-2",    2,   13},
    {"n1-highmem-4",    4,   26},
    {"n1-highmem-8",    8,   52},
    {"n1-highmem-16",   16,  104},
    {"n1-highmem-32",   32,  208},
    {"n1-highmem-64",   64,  416},
    {"n1-highmem-96",   96,  624},
    {"n1-highcpu-16",   16,  14.4},
    {"n1-highcpu-32",   32,  28.8},
    {"n1-highcpu-64",   64,  57.6},
    {"n1-highcpu-96",   96,  86.4},
    {"c2-standard-4",   4,   16},
    {"c2-standard-8",   8,   32},
    {"c2-standard-16",  16,  64},
    {"c2-standard-30",  30,  120},
    {"c2-standard-60",  60,  240},
    {"m1-ultramem-40",  40,  961},
    {"m1-ultramem-80",  80,  1922},
    {"m1-ultramem-160", 160, 3844},
    {"m1-megamem-96",   96,  1433.6},
    {"g2-standard-4",   4,   16,   Accelerator::l4,           1},
    {"g2-standard-8",   8,   32,   Accelerator::l4,           1},
    {"g2-standard-12",  12,  48,   Accelerator::l4,           1},
    {"g2-standard-16",  16,  64,   Accelerator::l4,           1},
    {"g2-standard-24",  24,  96,   Accelerator::l4,           2},
    {"g2-standard-32",  32,  128,  Accelerator::l4,           1},
    {"g2-standard-48",  48,  192,  Accelerator::l4,           4},
    {"g2-standard-96",  96,  384,  Accelerator::l4,           8},
    {"g4-standard-48",  48,  180,  Accelerator::rtx_pro_6000, 1},
    {"g4-standard-96",  96,  360,  Accelerator::rtx_pro_6000, 2},
    {"g4-standard-192", 192, 720,  Accelerator::rtx_pro_6000, 4},
    {"g4-standard-384", 384, 1440, Accelerator::rtx_pro_6000, 8},
};
// clang-format on

// Machines that come only as part of a TPU slice. Google gives no size for cloud-tpu.
// clang-format off
inline constexpr MachineType tpu_hosts[] = {
    {"cloud-tpu",         0,   0},
    {"ct5lp-hightpu-1t",  24,  48},
    {"ct5lp-hightpu-4t",  112, 192},
    {"ct5lp-hightpu-8t",  224, 384},
    {"ct6e-standard-1t",  44,  176},
    {"ct6e-standard-4t",  180, 720},
    {"ct6e-standard-8t",  360, 1440},
    {"tpu7x-standard-4t", 224, 960},
};
// clang-format on

}  // namespace detail::catalog
}  // namespace trainspec
