"""The portable headers with libc++, for Arm under QEMU, and for Windows under Wine. scripts/other-systems runs it."""

import os
import subprocess
import sys

import pytest

from harness import ROOT, need

TARGETS = {
    "clang++-libc++": (["clang++-16", "-stdlib=libc++"], []),
    "arm-g++": (["aarch64-linux-gnu-g++"], ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
    "windows-g++": (["x86_64-w64-mingw32-g++-posix", "-Wa,-mbig-obj", "-static"], ["wine"]),
}
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Wconversion", "-Werror", f"-I{ROOT}/include", f"-I{ROOT}/tests/support"]
pytestmark = pytest.mark.skipif("TRAINSPEC_OTHER_SYSTEMS" not in os.environ, reason="scripts/other-systems runs it")


def output_of(words, **options):
    result = subprocess.run(words, capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")[:6000]
    return result.stdout.replace(b"\r\n", b"\n")


class Target:
    """Its compiler sees the libraries that are only headers, and no other header of this machine."""

    def __init__(self, name, folder):
        words, self.runner = TARGETS.get(name, (["g++"], []))
        need(words[0], *self.runner[:1])
        self.folder, self.compiler = folder, folder / name
        self.env = {**os.environ, "WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
        for library in ("boost", "fmt", "nlohmann", "catch2"):
            (folder / library).symlink_to(f"/usr/include/{library}")
        self.compiler.write_text(f'#!/bin/sh\nexec {" ".join(words)} -DFMT_HEADER_ONLY -isystem {folder} "$@"\n')
        self.compiler.chmod(0o755)

    def run(self, source, *flags):
        program = self.folder / "program.exe"
        output_of([self.compiler, *FLAGS, *flags, ROOT / source, "-o", program])
        return output_of([*self.runner, program], env=self.env)


@pytest.fixture(scope="module", params=TARGETS)
def target(request, tmp_path_factory):
    return Target(request.param, tmp_path_factory.mktemp("target"))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return Target("g++", tmp_path_factory.mktemp("native")).run("tests/programs/portable.cpp")


def test_the_static_assertions_hold(target):
    output_of([target.compiler, *FLAGS, "-fsyntax-only", *ROOT.glob("tests/static/*.cpp")])


def test_every_renderer_prints_what_it_does_here(target, expected):
    assert target.run("tests/programs/portable.cpp") == expected


def test_the_render_tests_pass(target):
    assert b"All tests passed" in target.run("tests/unit/render_test.cpp", "-DCATCH_CONFIG_MAIN")


def test_each_mistake_gives_its_error(target):
    variables = {**target.env, "TRAINSPEC_COMPILERS": str(target.compiler), "TRAINSPEC_PORTABLE_ONLY": "1"}
    variables["TRAINSPEC_RUNNER"] = " ".join(target.runner)
    output_of([sys.executable, "-m", "pytest", "-x", "compile_fail"], cwd=ROOT / "tests", env=variables)


def test_a_header_that_needs_linux_says_so_first(tmp_path):
    words = [Target("windows-g++", tmp_path).compiler, *FLAGS, "-E", "-xc++", "-"]
    said = subprocess.run(words, input="#include <trainspec/run.hpp>\n", capture_output=True, text=True).stderr
    assert "trainspec runs jobs only on Linux" in next(line for line in said.splitlines() if "error: " in line)
