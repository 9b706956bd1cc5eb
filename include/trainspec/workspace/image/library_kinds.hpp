#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <trainspec/detail/split.hpp>

// Patterns for the file names of libraries, in the form of a shell's `case`, since a CMake stage applies them too.

namespace trainspec::detail::images {

/// They must match the kernel module of the machine that runs the job, which mounts its own.
inline constexpr std::string_view driver_libraries =
    "libcuda.so*|libcudadebugger.so*|libnvidia-*|libnvcuvid.so*|libnvoptix.so*|lib*_nvidia.so*";

/// The parts of the C library, which work only with their own loader. A base keeps its own.
inline constexpr std::string_view c_libraries =
    "ld-linux*|libc.so*|libm.so*|libmvec.so*|libdl.so*|libpthread.so*|librt.so*|libresolv.so*|libutil.so*|libanl.so*";

/// Gigabytes that the default CUDA base already has.
inline constexpr std::string_view cuda_base_libraries =
    "libcudart.so.12|libcublas*.so.12|libcudnn*.so.9|libcufft*.so.11|libcurand.so.10|libcusolver*.so.11|"
    "libcusparse.so.12|libnvrtc.so.12|libnvJitLink.so.12|libnccl.so.2";

/// A star stands for any text.
inline bool matches(std::string_view pattern, std::string_view name) {
    const std::size_t star = pattern.find('*');
    if (star == std::string_view::npos) return pattern == name;
    for (std::size_t rest = star; name.starts_with(pattern.substr(0, star)) && rest <= name.size(); ++rest) {
        if (matches(pattern.substr(star + 1), name.substr(rest))) return true;
    }
    return false;
}

inline bool is_among(const std::string& file_name, std::string_view patterns) {
    for (const std::string_view pattern : split(patterns, '|')) {
        if (matches(pattern, file_name)) return true;
    }
    return false;
}

}  // namespace trainspec::detail::images
