"""The manual's code works, its links lead somewhere, and its reference is whole."""

import ast
import json
import re
import subprocess

import jsonschema
import pytest

from harness import BUILD, ROOT
from precompiled import LAUNCHER_FLAGS, assert_compiles
from public_names import public_names

REFERENCE = ROOT / "docs/reference"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCKS = [
    pytest.param(language, code, id=f"{page.stem}-{language}")
    for page in PAGES
    for language, code in re.findall(r"^ *```(\w*)\n(.*?)^ *```$", page.read_text(), re.DOTALL | re.MULTILINE)
    if language not in ("", "console")  # Those show output, and test_commands.py runs the second kind.
]


@pytest.mark.parametrize("language, code", BLOCKS)
def test_a_code_block(ts, language, code):
    ts.write({"block": f"function(never_called)\n{code}endfunction()\n" if language == "cmake" else code})
    if language == "cpp":
        assert_compiles(code)
    elif language == "python":
        assert ast.parse(code).body
    elif language == "json":
        ts("check", "block")
    elif "format: trainspec.defaults" in code:
        ts.write({"trainspec.yaml": code})
        assert " is from " in ts("check", "--on", "slurm", "--", "true").out
    elif "workerPoolSpecs" in code:
        assert "[accelerator-count]" in ts("check", "block", status=1).out
    elif language == "yaml":
        ts("check", "--site", "block", "--machine", "g2-standard-4")
    else:
        words = {"sh": ["bash", "-n", "block"], "cmake": ["cmake", "-P", "block"]}[language]
        result = subprocess.run(words, cwd=ts.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], file


@pytest.mark.parametrize("index", [PAGES[0], REFERENCE / "README.md"], ids=["manual", "reference"])
def test_an_index_lists_every_page(index):
    folder = REFERENCE if index.parent == REFERENCE else ROOT / "docs"
    links = {f"({page.relative_to(index.parent)})" for page in folder.glob("*.md") if page != index}
    assert len(links) > 10 and [link for link in links if link not in index.read_text()] == []


def test_the_reference_has_every_verb(ts):
    verbs = set(ts("completion", "--", "").out.split())
    assert {"run", "spawn"} <= verbs <= set(re.findall(r"`(\w+)", (REFERENCE / "command.md").read_text()))


@pytest.mark.parametrize(
    "verb, platforms",
    [
        *((verb, "kubernetes local sagemaker slurm ssh vertex") for verb in ("run", "sweep", "rerun", "list", "rm")),
        ("cost", "all azure-ml sagemaker vertex"),
        ("check", "ai-platform azure-ml kubernetes local sagemaker slurm ssh vertex"),
    ],
)
def test_the_help_offers_only_the_platforms_that_a_verb_takes(ts, verb, platforms):
    offered = re.search(r"--on\S* NAME:{(.*)}", ts(verb, "--help").out)[1]
    assert sorted(offered.split(",")) == platforms.split() == ts("completion", "--", verb, "--on", "").out.split()


def test_the_cost_cap_is_a_common_flag(ts):
    assert "--max-cost USD" in ts("run", "--help").out


def test_the_reference_has_every_public_name():
    names = public_names()
    assert {"checked", "Job", "sites::vertex", "config::model_dir", "main"} <= names
    text = (REFERENCE / "api.md").read_text() + (REFERENCE / "options.md").read_text()
    assert names - set(re.findall(r"`([\w:]+)", text)) == set()


def test_the_readme_shows_what_gcc_12_prints(ts):
    if not subprocess.check_output(["g++", "-dumpversion"]).startswith(b"12"):
        pytest.skip("g++ is not GCC 12")
    code, shown = re.findall(r"(?s)```\w*\n(.*?)```", PAGES[0].read_text())[:2]
    ts.write({"launch.cpp": code.replace("l4, 2", "l4, 4")})
    words = ["env", "LC_ALL=C", "g++", *LAUNCHER_FLAGS, "-fsyntax-only", "launch.cpp"]
    assert subprocess.run(words, cwd=ts.folder, capture_output=True, text=True).stderr == shown


@pytest.mark.parametrize("part, file", [("options", "options.md"), ("schema", "job.schema.json")])
def test_what_is_made_from_the_descriptions_is_up_to_date(part, file):
    assert subprocess.check_output([BUILD / "tests/reference", part], text=True) == (REFERENCE / file).read_text()


def test_the_schema_takes_stored_and_written_jobs_and_finds_a_misspelt_key(ts):
    validator = jsonschema.Draft7Validator(json.loads((REFERENCE / "job.schema.json").read_text()))
    flags = (
        "--nodes 2 --accelerator a100:8 --parameters 1e9 --env A=b --label c=d --timeout 1h --hosts a,b --dataset e=f"
    )
    written = ts.json("render", "--to", "json", *flags.split(), "--", "true")
    for job in (json.loads((ROOT / "tests/data/job-1.json").read_text()), written):
        validator.validate(job)
    assert not validator.is_valid({**written, "retires": 1}) and not validator.is_valid(
        {**written, "cluster": {"chef": {}}}
    )
