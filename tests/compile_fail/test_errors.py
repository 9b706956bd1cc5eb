import functools
import os
import re
import subprocess

import pytest

from cases import GROUPS
from harness import COMPILERS, ROOT, need

DEPENDENCIES = [f"-isystem{folder}" for folder in os.environ.get("TRAINSPEC_DEPENDENCIES", "").split()]
MISTAKES = [pytest.param(prelude, *case, id=case[0]) for prelude, cases in GROUPS.values() for case in cases]


def function(index, code, filling):
    return f"auto make_{index}() {{ {code.format(filling)} }}\n"


@functools.cache
def is_wordy(compiler):
    """Later releases of GCC put a heading over a literal's error, and quote more source."""
    return "clang" not in compiler and int(subprocess.check_output([compiler, "-dumpversion"]).split(b".")[0]) > 12


def compile_text(compiler, folder, text):
    need(compiler)
    (folder / "launch.cpp").write_text(text)
    words = [
        compiler,
        "-std=c++20",
        "-Wall",
        "-Wextra",
        "-Wconversion",
        "-Werror",
        f"-I{ROOT}/include",
        *DEPENDENCIES,
        "-fsyntax-only",
        "launch.cpp",
    ]
    return subprocess.run(
        words, cwd=folder, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
    )


@pytest.mark.parametrize("compiler", COMPILERS, ids=os.path.basename)
@pytest.mark.parametrize("prelude, cases", GROUPS.values(), ids=GROUPS)
def test_every_valid_twin_compiles(compiler, tmp_path, prelude, cases):
    twins = "".join(function(index, code, right) for index, (_, code, _, right, _) in enumerate(cases))
    result = compile_text(compiler, tmp_path, prelude + twins)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("compiler", COMPILERS, ids=os.path.basename)
@pytest.mark.parametrize("prelude, rule, code, wrong, right, words", MISTAKES)
def test_one_mistake_gives_one_short_error(compiler, tmp_path, prelude, rule, code, wrong, right, words):
    result = compile_text(compiler, tmp_path, prelude + function(0, code, wrong))
    output = result.stderr
    assert result.returncode != 0
    headings = output.count("error: call to consteval function") if is_wordy(compiler) else 0
    assert len(re.findall(r": (?:fatal )?error: ", output)) == 1 + min(headings, 1), output
    assert len(output.splitlines()) <= (40 if is_wordy(compiler) else 25), output
    assert max(map(len, output.splitlines())) < 2500, output
    assert f"launch.cpp:{len(prelude.splitlines()) + 1}:" in output, output

    message = re.sub(r'"}, _<\d+(?:UL)?>{"', "", output)  # Clang prints it in pieces.
    for expected in [f"[{rule}] " if rule else "", *words.split("|")]:
        assert expected in message, output
