"""What the contributing page promises of the tree."""

import graphlib
import re
import subprocess
import sys

from harness import ROOT

sys.path.append(str(ROOT / "tests/compile_fail"))
from cases import CASES, GROUPS  # noqa: E402

INCLUDE = ROOT / "include/trainspec"
LAYERS = [
    ["detail"],
    ["catalog"],
    ["spec"],
    ["google"],
    ["image", "task", "format"],
    ["platform"],
    ["fit", "tune"],
    ["cli"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
RULE = re.compile(r'(error|warning)\(\s*"([a-z0-9-]+)"|"\[([a-z0-9-]+)\] ')


def rules_in(paths):
    return {
        named or bracketed: kind or "error"
        for path in paths
        for kind, named, bracketed in RULE.findall(path.read_text())
    }


def included_by(header):
    words = ["g++", "-std=c++20", f"-I{ROOT}/include", "-M", "-x", "c++", INCLUDE / header]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def test_includes_point_one_way():
    for header in INCLUDE.glob("*/**/*.hpp"):
        own = header.relative_to(INCLUDE).parts
        for other in re.findall(r"#include <trainspec/(\w+)/", header.read_text()):
            assert other == own[0] or LEVEL[other] < LEVEL[own[0]], f"{header} includes {other}/"
        if own[0] == "platform" and len(own) == 3:
            assert set(re.findall(r"#include <trainspec/platform/(\w+)/", header.read_text())) <= {own[1]}, header


def test_no_headers_include_each_other():
    includes = {
        str(header.relative_to(INCLUDE)): re.findall(r"(?m)^#include <trainspec/(.*)>", header.read_text())
        for header in INCLUDE.rglob("*.hpp")
    }
    assert set(graphlib.TopologicalSorter(includes).static_order()) == set(includes)


def test_light_headers_stay_light():
    assert not re.search(r"fmt/|nlohmann|curl|/filesystem|/regex|boost/hana\.hpp", included_by("spec.hpp"))
    assert not re.search(r"trainspec/google|curl", included_by("task.hpp"))


def test_the_rules_page_lists_every_rule_and_no_other():
    listed = re.findall(r"^\| `([a-z0-9-]+)` \|", (ROOT / "docs/rules.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(rules_in(INCLUDE.rglob("*.hpp")))


def test_every_rule_that_stops_a_build_has_a_must_not_compile_case():
    compiled = [
        INCLUDE / name
        for name in re.findall(r"trainspec/(\S+\.hpp)", included_by("spec.hpp").replace(f"{ROOT}/include/", ""))
    ]
    assert {rule for rule, kind in rules_in(compiled).items() if kind == "error"} == {case[0] for case in CASES}
    asserted = {
        rule
        for path in INCLUDE.rglob("*.hpp")
        for rule in re.findall(r'static_assert\([^;]*?"\[([a-z-]+)\] ', path.read_text())
    }
    assert asserted <= {case[0] for _, cases in GROUPS.values() for case in cases}


def test_every_other_rule_is_named_in_a_test():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("*") if path.suffix in (".py", ".cpp"))
    assert [rule for rule in rules_in(INCLUDE.rglob("*.hpp")) if not re.search(rf'["\[]{rule}["\]]', tests)] == []
