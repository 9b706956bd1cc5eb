"""The Conan 2 recipe: conan create ."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, cmake_layout


class Trainspec(ConanFile):
    name = "trainspec"
    description = "Training jobs as values that the compiler checks"
    license = "Apache-2.0"
    package_type = "static-library"
    settings = "os", "compiler", "build_type", "arch"
    exports_sources = "CMakeLists.txt", "LICENSE", "cmake/*", "include/*", "src/*", "tools/*"
    generators = "CMakeDeps", "CMakeToolchain"

    def set_version(self) -> None:
        header = Path(self.recipe_folder, "include/trainspec/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define TRAINSPEC_VERSION_\w+ (\d+)", header))

    def requirements(self) -> None:
        needed = ["boost/[>=1.74]", "fmt/[>=9]", "nlohmann_json/[>=3.11]"]
        if self.settings.os == "Linux":
            needed += [
                "cli11/[>=2.1]",
                "libcurl/[>=7.85]",
                "libarchive/[>=3.4]",
                "openssl/[>=1.1.1 <4]",
                "libyaml/[>=0.2]",
            ]
        for reference in needed:
            self.requires(reference, transitive_headers=True, transitive_libs=True)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure({"BUILD_TESTING": "OFF"})
        cmake.build()

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        """Users get trainspec's own CMake package, with its targets and functions."""
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["lib/cmake/trainspec"]
