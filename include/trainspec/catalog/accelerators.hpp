#pragma once

#include <trainspec/catalog/date.hpp>
#include <trainspec/detail/small_set.hpp>
#include <trainspec/detail/table.hpp>

namespace trainspec {

/// A GPU model or a TPU generation. Enumerators are never removed, not even for retired hardware.
enum class Accelerator : unsigned char {
    none,
    k80,
    p4,
    p100,
    v100,
    t4,
    l4,
    a100,
    a100_80gb,
    h100,
    h100_mega,
    h200,
    b200,
    gb200,
    rtx_pro_6000,
    tpu_v2,
    tpu_v3,
    tpu_v4,
    tpu_v5e,
    tpu_v5p,
    tpu_v6e,
    tpu_7x,
    gpu,  ///< A GPU of any kind, or of one that has no name here. It is for one's own cluster.
};

namespace detail::catalog {

enum class Kind : unsigned char { nothing, gpu, tpu };

/// What Vertex AI offers beyond, or demands in place of, on-demand and spot capacity.
enum class Supply : unsigned char { usual, flex_start, reservation_only };

struct AcceleratorFacts {
    Name name;
    Accelerator accelerator = Accelerator::none;
    Kind kind = Kind::nothing;
    Name google_name = {};  ///< Empty where Google's API has no name for it.
    int memory_gb = 0;      ///< Of one GPU; 0 where the tables give none.
    Supply supply = Supply::usual;
    Name end_of_support = {};
    Accelerator successor = Accelerator::none;
};

// In the order of the enumerators. Google's GPU and end-of-support pages, 2026-10.
// clang-format off
inline constexpr AcceleratorFacts accelerators[] = {
    {"none",         Accelerator::none,         Kind::nothing},
    {"k80",          Accelerator::k80,          Kind::gpu, "NVIDIA_TESLA_K80",      0,   Supply::usual, "2024-05-01", Accelerator::l4},
    {"p4",           Accelerator::p4,           Kind::gpu, "NVIDIA_TESLA_P4",       8,   Supply::usual, "2027-08-01", Accelerator::l4},
    {"p100",         Accelerator::p100,         Kind::gpu, "NVIDIA_TESLA_P100",     16,  Supply::usual, "2026-09-15", Accelerator::l4},
    {"v100",         Accelerator::v100,         Kind::gpu, "NVIDIA_TESLA_V100",     16},
    {"t4",           Accelerator::t4,           Kind::gpu, "NVIDIA_TESLA_T4",       16,  Supply::usual, "2027-08-01", Accelerator::l4},
    {"l4",           Accelerator::l4,           Kind::gpu, "NVIDIA_L4",             24,  Supply::flex_start},
    {"a100",         Accelerator::a100,         Kind::gpu, "NVIDIA_TESLA_A100",     40,  Supply::flex_start},
    {"a100_80gb",    Accelerator::a100_80gb,    Kind::gpu, "NVIDIA_A100_80GB",      80,  Supply::flex_start},
    {"h100",         Accelerator::h100,         Kind::gpu, "NVIDIA_H100_80GB",      80,  Supply::flex_start},
    {"h100_mega",    Accelerator::h100_mega,    Kind::gpu, "NVIDIA_H100_MEGA_80GB", 80,  Supply::flex_start},
    {"h200",         Accelerator::h200,         Kind::gpu, "NVIDIA_H200_141GB",     141, Supply::flex_start},
    {"b200",         Accelerator::b200,         Kind::gpu, "NVIDIA_B200",           180, Supply::flex_start},
    {"gb200",        Accelerator::gb200,        Kind::gpu, "NVIDIA_GB200",          186, Supply::reservation_only},
    {"rtx_pro_6000", Accelerator::rtx_pro_6000, Kind::gpu, "NVIDIA_RTX_PRO_6000",   96},
    {"tpu_v2",       Accelerator::tpu_v2,       Kind::tpu, "TPU_V2"},
    {"tpu_v3",       Accelerator::tpu_v3,       Kind::tpu, "TPU_V3"},
    {"tpu_v4",       Accelerator::tpu_v4,       Kind::tpu, "TPU_V4_POD"},
    {"tpu_v5e",      Accelerator::tpu_v5e,      Kind::tpu, "TPU_V5_LITEPOD"},
    {"tpu_v5p",      Accelerator::tpu_v5p,      Kind::tpu},
    {"tpu_v6e",      Accelerator::tpu_v6e,      Kind::tpu},
    {"tpu_7x",       Accelerator::tpu_7x,       Kind::tpu},
    {"gpu",          Accelerator::gpu,          Kind::gpu},
};
// clang-format on

inline constexpr int accelerator_kinds = sizeof accelerators / sizeof *accelerators;

/// The accelerators whose support had ended by the catalog's date.
inline constexpr SmallSet retired = [] {
    SmallSet ended;
    for (const AcceleratorFacts& facts : accelerators) {
        if (facts.end_of_support.size != 0 && facts.end_of_support.view() <= catalog_date) ended.add(facts.accelerator);
    }
    return ended;
}();

constexpr const AcceleratorFacts& facts_of(Accelerator accelerator) {
    return accelerators[static_cast<int>(accelerator)];
}

constexpr bool is_gpu(Accelerator accelerator) { return facts_of(accelerator).kind == Kind::gpu; }
constexpr bool is_tpu(Accelerator accelerator) { return facts_of(accelerator).kind == Kind::tpu; }

}  // namespace detail::catalog
}  // namespace trainspec
