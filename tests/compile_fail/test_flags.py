"""The headers under a compiler's flags: an older standard, no exceptions and no RTTI."""

import os
import signal
import subprocess

import pytest

from harness import COMPILERS, ROOT, need
from test_errors import DEPENDENCIES

INCLUDE = ROOT / "include"
PUBLIC = sorted(
    str(header.relative_to(INCLUDE))
    for header in [*INCLUDE.glob("trainspec/*.hpp"), *INCLUDE.glob("trainspec/run/*.hpp")]
    if header.name not in ("list.hpp", "version.hpp")  # One is no interface, and the other has only macros.
)

RUNNER = os.environ.get("TRAINSPEC_RUNNER", "").split()  # It starts a program that was built for another system.
ABORTED = 3 if RUNNER == ["wine"] else -signal.SIGABRT

pytestmark = pytest.mark.parametrize("compiler", COMPILERS, ids=os.path.basename)


def compile_with(compiler, code, *flags):
    need(compiler)
    words = [compiler, "-Wall", "-Wextra", "-Wconversion", "-Werror", f"-I{INCLUDE}", *DEPENDENCIES, *flags]
    return subprocess.run([*words, "-xc++", "-"], input=code, capture_output=True, text=True)


def test_an_older_standard_gives_one_error_that_names_the_flag(compiler):
    for header in PUBLIC:
        output = compile_with(compiler, f"#include <{header}>\n", "-std=c++17", "-fsyntax-only").stderr
        errors = [line for line in output.splitlines() if "error: " in line]
        assert len(errors) == 1 and "needs C++20, so compile with -std=c++20" in errors[0], output
        assert len(output.splitlines()) <= 12, output


LAUNCHER = """#include <trainspec/sites.hpp>
#include <trainspec/sizing.hpp>
namespace ts = trainspec;
int main(int, char** argv) {
    const ts::Checked cluster = ts::validate(ts::Cluster{}.chief(ts::machine(argv[1])), ts::sites::sagemaker);
    const ts::Job job = ts::job(cluster, ts::name("mnist"), ts::image(ts::runtime(argv[2])));
    return job.image() == argv[2] ? 0 : 1;
}
"""


def test_without_exceptions_a_refusal_is_printed_and_aborts(compiler, tmp_path):
    program = tmp_path / "launch.exe"  # MinGW would add the suffix.
    built = compile_with(compiler, LAUNCHER, "-std=c++20", "-fno-exceptions", "-fno-rtti", "-o", program)
    assert built.returncode == 0, built.stderr
    assert subprocess.run([*RUNNER, program, "ml.m5.xlarge", "team/trainer"]).returncode == 0
    for words, said in [
        (["ml.m5.xlarg", "team/trainer"], "[machine-unknown] SageMaker has no machine ml.m5.xlarg;"),
        (["ml.m5.xlarge", "Team/trainer"], "[image] Team/trainer: the repository is lower-case"),
    ]:
        result = subprocess.run([*RUNNER, program, *words], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == ABORTED and said in result.stderr, result.stderr


def test_without_exceptions_a_bad_literal_still_stops_the_build(compiler):
    code = LAUNCHER.replace("ts::runtime(argv[2])", '"Team/trainer"')
    result = compile_with(compiler, code, "-std=c++20", "-fno-exceptions", "-fsyntax-only")
    assert result.returncode != 0 and "[image] the repository is lower-case" in result.stderr, result.stderr


@pytest.mark.skipif("TRAINSPEC_PORTABLE_ONLY" in os.environ, reason="it compiles the headers that run jobs")
def test_every_header_compiles_without_rtti(compiler):
    code = "".join(f"#include <{header}>\n" for header in PUBLIC)
    result = compile_with(compiler, code, "-std=c++20", "-fno-rtti", "-fsyntax-only")
    assert result.returncode == 0, result.stderr
