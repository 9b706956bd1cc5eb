"""Most of the time for compiling a small example goes on its headers, so tests precompile each of those once."""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, need

SCRATCH = tempfile.TemporaryDirectory()
LAUNCHER_FLAGS = ["-std=c++20", f"-I{ROOT}/include", "-DTRAINSPEC_COMPILED"]


@functools.cache
def flags_for(header, *words):
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    output = folder / (header + ".gch")
    output.parent.mkdir()
    (folder / "first.hpp").write_text(f"#include <{header}>\n")
    precompile = [*words, "-xc++-header", folder / "first.hpp", "-o", output]
    if "clang" in words[0]:
        subprocess.run([*precompile, "-fpch-instantiate-templates"], check=True, cwd=ROOT)
        return ["-include-pch", str(output)]
    subprocess.run(precompile, check=True, cwd=ROOT)
    return [f"-I{folder}", "-Winvalid-pch"]


def with_first_header(words, code):
    """The words of a compiler, changed to take the code's first header precompiled."""
    first = re.match(r"#include <(trainspec/\w+\.hpp)>", code)
    return [words[0], *(flags_for(first[1], *words) if first else []), *words[1:]]


def assert_compiles(code):
    """GCC checks a launcher. Clang checks a program with a large header, since it can precompile the instances too."""
    words = ["g++", *LAUNCHER_FLAGS]
    if large := re.search(r"(?m)^#include <(trainspec/(run|task|fit|sweep)\.hpp)>", code):
        need("clang++-16")
        words = ["clang++-16", *LAUNCHER_FLAGS]
        words += ["-Werror=reorder-init-list", "-Werror=c99-designator"]  # GCC refuses these.
        words += flags_for(large[1], *words)
    result = subprocess.run([*words, "-fsyntax-only", "-xc++", "-"], input=code, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
