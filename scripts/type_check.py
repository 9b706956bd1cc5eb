#!/usr/bin/env python3
"""Compiles each file alone, with warnings as errors: type_check.py COMPILER FILE...

A file may start from a precompiled header, but only from one that it includes anyway, so a missing include still shows.
"""

import concurrent.futures
import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

FLAGS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wpedantic",
    "-Wshadow",
    "-Werror",
    "-Winvalid-pch",
    "-Iinclude",
]
PROGRAM_FLAGS = ["-DTRAINSPEC_COMPILED_MAIN", '-DTRAINER="train"']
# The heaviest first.
BASES = [
    f"include/trainspec/{name}.hpp"
    for name in (
        "cli/verb",
        "image/build",
        "format/job_json",
        "google/api",
        "format/diagnostics",
        "detail/json",
        "spec/settings",
        "spec/plan",
    )
]


@functools.cache
def included_by(file: str) -> frozenset[str]:
    """The project's headers. One behind a condition is left out."""
    text = re.sub(r"^#if.*?^#endif", "", Path(file).read_text(), flags=re.MULTILINE | re.DOTALL)
    direct = [f"include/{name}" for name in re.findall(r"^#include <(trainspec/.*)>", text, re.MULTILINE)]
    return frozenset(direct).union(*map(included_by, direct))


def compiles(words: list[str], code: str = "") -> bool:
    result = subprocess.run(words, input=code, capture_output=True, text=True)
    sys.stderr.write(result.stderr)
    return result.returncode == 0


def main(compiler: str, files: list[str], scratch: Path) -> bool:
    is_clang = "clang" in compiler

    def stub(base: str) -> Path:
        return scratch / f"{BASES.index(base)}.hpp"

    def precompile(base: str) -> bool:
        stub(base).write_text(f'#include "{Path(base).resolve()}"\n')
        more = ["-fpch-instantiate-templates"] if is_clang else []
        return compiles([compiler, *FLAGS, *more, "-xc++-header", str(stub(base)), "-o", f"{stub(base)}.gch"])

    def check(file: str) -> bool:
        start = [f"-include{stub(base)}" for base in BASES if base in included_by(file)][:1]
        flags = start if file.startswith("include/") else PROGRAM_FLAGS
        return compiles([compiler, *FLAGS, *flags, "-fsyntax-only", "-xc++", "-"], f'#include "{file}"\n')

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(precompile, BASES))) and all(list(pool.map(check, files)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if main(sys.argv[1], sys.argv[2:], Path(folder)) else 1)
