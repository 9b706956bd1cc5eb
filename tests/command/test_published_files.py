"""Job files that people published. The verdicts are model-labelled, by reading each file beside Google's facts."""

import json
import re
import subprocess

import pytest
import yaml

from harness import BUILD, LIBRARIES, compiler_of_the_build, shared
from precompiled import LAUNCHER_FLAGS
from schema import TUNING_JOB, VERTEX_JOB, conforms

MISTAKES = {
    "hptune-misplaced-package-spec.yaml": [(32, "field-value"), (33, "field-value"), (49, "key-misplaced")],
    "legacy-custom-without-master.yaml": [(2, "machine-missing")],
    "legacy-wrapped-in-template.yaml": [(3, "file-kind")],
    "vertex-k80-image-digest.yaml": [(5, "accelerator-retired")],
    "vertex-python-package-host-typo.yaml": [(9, "image-host")],
    "vertex-square-bracket-placeholders.yaml": [(9, "placeholder-syntax")],
    "vertex-two-pools-broken-indent.yaml": [(10, "syntax")],
}


@pytest.fixture
def files():
    found = sorted(path for path in shared("job-files").iterdir() if path.suffix in (".yaml", ".json"))
    assert len(found) == 40
    return found


@pytest.fixture
def valid(files):
    return [path for path in files if path.name not in MISTAKES]


def verdict(ts, path):
    result = ts("check", "--json", path, status=None)
    return result.returncode, [
        (one["line"], one["rule"], one["severity"]) for one in json.loads(result.out)["problems"]
    ]


def requests(text):
    return json.loads("[" + text.replace("\n}\n{", "\n},{") + "]")


def leaves(value, path=()):
    """Each scalar by its keys, so that case, a list of one and a quoted number make no difference."""
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in leaves(item, (*path, key.replace("_", "").lower()))]
    if isinstance(value, list):
        return [leaf for i, item in enumerate(value) for leaf in leaves(item, (*path, i) if i else path)]
    path = tuple(key for key in path if key != "jobspec")
    if isinstance(value, str) and path[-1] != "value" and "args" not in path and re.fullmatch(r"[\d.]+", value):
        value = float(value)
    return [] if value is None else [(path, value)]


def test_each_mistake_is_found_at_its_line_and_no_valid_file_is_refused(ts, files):
    for path in files:
        status, problems = verdict(ts, path)
        assert [(line, rule) for line, rule, severity in problems if severity == "error"] == MISTAKES.get(path.name, [])
        assert (status != 0) == (path.name in MISTAKES), path.name
    assert (18, "search-order", "warning") in verdict(ts, files[0].with_name("legacy-distributed-hptuning.yaml"))[1]


def test_rendering_for_its_own_platform_loses_no_field(ts, valid):
    for path in valid:
        for written, rendered in zip(
            yaml.safe_load_all(path.read_text()), requests(ts("render", path).out), strict=True
        ):
            added = set(leaves(rendered)) - set(leaves(written))
            assert set(leaves(written)) <= set(leaves(rendered)), path.name
            assert {keys[-1] for keys, _ in added} <= {
                "displayname",
                "jobid",
                "maxtrialcount",
                "paralleltrialcount",
                "tputopology",
            }
            if not path.name.startswith("legacy"):
                conforms(rendered, TUNING_JOB if path.name.startswith("hptune") else VERTEX_JOB)


def test_every_valid_legacy_file_moves_to_vertex(ts, valid):
    for path in [path for path in valid if path.name.startswith("legacy")]:
        is_search = "params" in path.read_text() and "mostly-comments" not in path.name
        request = ts.json("render", path, "--to", "vertex", "--image", "example.com/trainer:1")
        ts("check", "-", stdin=json.dumps(conforms(request, TUNING_JOB if is_search else VERTEX_JOB)).encode())


def test_the_cpp_output_compiles_and_renders_the_same_request(ts, valid):
    # One program holds all the launchers, each in a namespace, since compiling them apart would take a minute.
    code = "#include <chrono>\n#include <trainspec/main.hpp>\n"
    for i, path in enumerate(valid):
        code += f"namespace file_{i} {{\n" + re.sub("#include.*", "", ts("render", path, "--to", "cpp").out) + "}\n"
    mains = ", ".join(f"file_{i}::main" for i in range(len(valid)))
    code += f"int main(int argc, char** argv) {{ int (*all[])(int, char**) = {{{mains}}}; return all[std::stoi(argv[1])](argc - 1, argv + 1); }}"
    words = [
        *compiler_of_the_build(),
        *LAUNCHER_FLAGS,
        "-Wall",
        "-Wextra",
        "-Werror",
        "-xc++",
        "-",
        "-xnone",
    ]
    subprocess.run(
        [*words, BUILD / "libtrainspec_main.a", *LIBRARIES, "-o", "all"], input=code.encode(), cwd=ts.folder, check=True
    )

    expected = [requests(ts("render", path).out) for path in valid]
    ts.program = ts.folder / "all"
    for i, jobs in enumerate(expected):
        for number, request in enumerate(jobs, 1):
            assert ts.json(str(i), "render", *(["--profile", f"job_{number}"] if jobs[1:] else [])) == request, valid[
                i
            ].name


@pytest.mark.parametrize(
    "encoding, end, indent",
    [
        ("utf-8-sig", "\r\n", 1),
        ("utf-16", "\r\n", 1),
        ("utf-16-be", "\n", 1),
        ("utf-16-le", "\r", 1),
        ("utf-8", "\n", 2),
    ],
)
def test_saved_in_another_way_each_has_the_same_verdict(ts, files, encoding, end, indent):
    for path in files:
        # A dash is part of the indentation of what follows it.
        text = re.sub(
            r"(?m)^( *)(- +)?", lambda m: m[1] * indent + (m[2] or "").ljust(len(m[2] or "") * indent), path.read_text()
        )
        ts.write({path.name: ("\ufeff" * encoding.endswith("e") + text).replace("\n", end).encode(encoding)})
        assert verdict(ts, path.name) == verdict(ts, path), path.name
        assert ts("render", path.name, status=None).out == ts("render", path, status=None).out
