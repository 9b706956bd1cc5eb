#pragma once

#include <string>

#include <fmt/format.h>

#include <trainspec/workspace/image/base.hpp>
#include <trainspec/workspace/image/instructions.hpp>
#include <trainspec/workspace/image/library_kinds.hpp>

// The first stage of a CMake project's Dockerfile. It leaves /out/program, and its libraries under /out/packed.

namespace trainspec::detail::images {

/// A project may put its programs anywhere, so CMake itself is asked where the target lies.
inline constexpr const char* locate_script =
    "printf '%s\\n' 'include_guard(GLOBAL)' "
    "'file(GENERATE OUTPUT /build/trainspec-program CONTENT $<TARGET_FILE:${TRAINSPEC_TARGET}>)' >/locate.cmake";

/// Its arguments are the libraries that are opened at run time: paths, or names to seek in the build and the system.
inline std::string collect_script(const std::string& left_out) {
    return fmt::format(
        "set -e; mkdir -p /out/packed/lib /out/packed/libc; program=$(cat /build/trainspec-program); "
        "cp \"$program\" /out/program; ldd \"$program\" >/needed || true; "
        "for name; do file=$name; [ -f \"$file\" ] || file=$(find /build /usr/local/ /usr/lib /lib/ -name \"$name\" | "
        "head -n 1); "
        "[ -f \"$file\" ] || {{ echo \"there is no library $name\" >&2; exit 1; }}; "
        "cp -L \"$file\" /out/packed/lib/; ldd \"$file\" >>/needed; done; "
        "sed -n 's,^[^/]*\\(/.*\\) (0x.*,\\1,p' /needed | while IFS= read -r file; do case ${{file##*/}} in "
        "{}) ;; {}) mkdir -p \"/out/packed/libc${{file%/*}}\"; cp -L \"$file\" \"/out/packed/libc$file\" ;; "
        "*) cp -L \"$file\" /out/packed/lib/ ;; esac; done",
        left_out, c_libraries);
}

/// `source` is the working folder's place in the context.
inline std::string cmake_stage(const Settings& settings, const std::string& base, const std::string& source) {
    const std::string image = !settings[option::compiler_image].empty() ? settings[option::compiler_image]
                              : with_registry(base) == cuda_base        ? std::string{cuda_compiler}
                                                                        : base;
    const std::string& target = settings.cmake[0];
    const Words configure{"cmake",
                          "-S",
                          "/app",
                          "-B",
                          "/build",
                          "-DCMAKE_BUILD_TYPE=Release",
                          "-DCMAKE_PROJECT_INCLUDE=/locate.cmake",
                          "-DTRAINSPEC_TARGET=" + target};
    return "FROM " + image + " AS build\nWORKDIR /app\n" +
           run_script(fmt::format("command -v cmake && command -v c++ && command -v make || {{ {}; }}", apt_script),
                      {"ca-certificates", "cmake", "g++", "git", "make"}) +
           apt_install(settings[option::packages] + settings[option::build_packages]) + run_script(locate_script) +
           instruction("COPY", {source, "/app/"}) +
           instruction("RUN", configure + Words{settings.cmake.begin() + 1, settings.cmake.end()}) +
           run_script("cmake --build /build --parallel \"$(nproc)\" --target \"$1\"", {target}) +
           run_script(collect_script(libraries_left_out(base)), settings[option::libraries]) + '\n';
}

}  // namespace trainspec::detail::images
