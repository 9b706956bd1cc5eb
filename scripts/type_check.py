#!/usr/bin/env python3
"""Checks each header alone, and then all together, with warnings as errors: type_check.py COMPILER HEADER...

To save time, a header may follow others, precompiled or not, but only ones that it includes anyway. So a missing
include still shows.
"""

import concurrent.futures
import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

FLAGS = "-std=c++20 -Wall -Wextra -Wconversion -Wpedantic -Wshadow -Werror -Winvalid-pch -Iinclude".split()
BASES = "cli/verb engine/client format/job_json cloud/retry format/overlay detail/json spec/settings"
PRECOMPILED = [f"include/trainspec/{name}.hpp" for name in BASES.split()]


@functools.cache
def included_by(file: str) -> frozenset[str]:
    """The project's headers. One behind a condition is left out."""
    text = re.sub(r"^#if.*?^#endif", "", Path(file).read_text(), flags=re.MULTILINE | re.DOTALL)
    direct = [f"include/{name}" for name in re.findall(r"^#include <(trainspec/.*)>", text, re.MULTILINE)]
    return frozenset(direct).union(*map(included_by, direct))


def base_of(header: str) -> str | None:
    return next((base for base in PRECOMPILED if base in included_by(header)), None)


def chains(headers: list[str]) -> list[list[str]]:
    """The fewest lists in which each header includes the one before it, by bipartite matching."""
    after: dict[str, str] = {}

    def link(header: str, seen: set[str]) -> bool:
        for before in headers:
            if before in included_by(header) and before not in seen and base_of(before) == base_of(header):
                seen.add(before)
                if before not in after or link(after[before], seen):
                    after[before] = header
                    return True
        return False

    found = [[header] for header in headers if not link(header, set())]
    for chain in found:
        while chain[-1] in after:
            chain.append(after[chain[-1]])
    assert sorted(sum(found, [])) == sorted(headers)
    return found


def compiles(words: list[str], code: str = "") -> bool:
    result = subprocess.run(words, input=code, capture_output=True, text=True)
    sys.stderr.write(result.stderr)
    return result.returncode == 0


def parses(words: list[str], code: str) -> bool:
    """Stops the compiler at the end of the text, before it instantiates the same functions yet again."""
    code += 'static_assert(false, "the end");'
    result = subprocess.run([*words, "-Wfatal-errors"], input=code, capture_output=True, text=True)
    if re.search(r"^<stdin>:[\d:]+ (fatal )?error: static assertion failed: the end$", result.stderr, re.MULTILINE):
        return len(re.findall(r" error: ", result.stderr)) == 1
    sys.stderr.write(result.stderr)
    return False


def including(files: list[str]) -> str:
    return "".join(f'#include "{file}"\n' for file in files)


def main(compiler: str, files: list[str], scratch: Path) -> bool:
    check = [compiler, *FLAGS, "-fsyntax-only", "-xc++", "-"]

    def stub(base: str) -> Path:
        return scratch / f"{PRECOMPILED.index(base)}.hpp"

    def precompile(base: str) -> bool:
        stub(base).write_text(including([str(Path(base).resolve())]))
        return compiles([compiler, *FLAGS, "-xc++-header", str(stub(base)), "-o", f"{stub(base)}.gch"])

    def alone(chain: list[str]) -> bool:
        base = base_of(chain[0])
        return parses([*check, f"-include{stub(base)}"] if base else check, including(chain))

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        together = pool.submit(compiles, check, including(files))
        return all(list(pool.map(precompile, PRECOMPILED))) and all(
            [*pool.map(alone, chains(files)), together.result()]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if main(sys.argv[1], sys.argv[2:], Path(folder)) else 1)
