#pragma once

#include <fnmatch.h>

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

inline bool is_among(const std::string& file_name, std::string_view patterns) {
    for (const std::string_view pattern : split(patterns, '|')) {
        if (::fnmatch(std::string{pattern}.c_str(), file_name.c_str(), 0) == 0) return true;
    }
    return false;
}

}  // namespace trainspec::detail::images
