"""The first example, built outside the checkout in each of the ways that the manual gives."""

import json
import re
import shutil
import subprocess

import pytest

from harness import BUILD, LIBRARIES, ROOT, need

WITHOUT_THE_REST = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "nlohmann_json", "CLI11")]
SPEC_ONLY = """#include <trainspec/spec.hpp>
namespace ts = trainspec;
int main() { return ts::job(ts::checked<ts::Cluster{}.chief(ts::presets::cpu)>, ts::name("n"), ts::image("i")).name() == "n" ? 0 : 1; }
"""


def run(*words, cwd=None):
    result = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def renders_the_first_job(launcher):
    return json.loads(run(launcher, "render", "--to", "vertex"))["displayName"] == "mnist"


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "tests/package/consumer", tmp_path / "consumer")
    shutil.copy(ROOT / "examples/first/launch.cpp", tmp_path / "consumer")
    return tmp_path / "consumer"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build(project, *settings):
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *settings)
    run("cmake", "--build", project / "build")
    return project / "build/launch"


def test_find_package(project, prefix):
    assert renders_the_first_job(build(project, f"-DCMAKE_PREFIX_PATH={prefix}", "-DTRAINSPEC_TARGET=main"))
    assert run(prefix / "bin/trainspec", "--version").startswith("trainspec ")


def test_spec_needs_only_boost(project, prefix):
    (project / "launch.cpp").write_text(SPEC_ONLY)
    run(build(project, f"-DCMAKE_PREFIX_PATH={prefix}", "-DTRAINSPEC_TARGET=spec", *WITHOUT_THE_REST))
    refusal = subprocess.run(["cmake", project / "build", "-DTRAINSPEC_TARGET=task"], capture_output=True, text=True)
    assert refusal.returncode != 0 and "fmt" in refusal.stderr


def test_fetch_content(project, tmp_path):
    need("git")
    origin = tmp_path / "origin"
    for folder in ("cmake", "include", "tools"):
        shutil.copytree(ROOT / folder, origin / folder)
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    for words in (
        ["init", "-b", "main"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "all"],
    ):
        run("git", *words, cwd=origin)
    assert renders_the_first_job(build(project, f"-DTRAINSPEC_URL={origin.as_uri()}", "-DTRAINSPEC_TARGET=trainspec"))
    assert not list((project / "build").rglob("*.a")), "nothing of trainspec's own is built"


def test_a_program_that_only_renders_needs_no_libcurl(project):
    (project / "render.cpp").write_text(
        "#include <trainspec/vertex.hpp>\n"
        + SPEC_ONLY.replace("ts::job(", "ts::render::vertex(ts::job(").replace(".name()", ')["displayName"]')
    )
    run("g++", "-std=c++20", f"-I{ROOT}/include", "render.cpp", "-lfmt", "-o", "render", cwd=project)
    run(project / "render")


def test_plain_include_path_and_two_files_that_include_everything(project, prefix):
    need("clang++-16")
    headers = sorted(path.relative_to(ROOT / "include") for path in (ROOT / "include").rglob("*.hpp"))
    everything = "".join(f"#include <{header}>\n" for header in headers)
    other = "int {}(int argc, char** argv) {{ return trainspec::main(argc, argv); }}\n"
    (project / "launch.cpp").write_text(everything + (project / "launch.cpp").read_text())
    (project / "second.cpp").write_text(everything + other.format("second"))
    # The compiled form of trainspec::main links beside the header-only one.
    (project / "third.cpp").write_text(
        "#define TRAINSPEC_COMPILED_MAIN\n#include <trainspec/main.hpp>\n" + other.format("third")
    )
    flags = ["clang++-16", "-std=c++20", f"-I{ROOT}/include"]
    run(*flags, "-c", "launch.cpp", "second.cpp", "third.cpp", cwd=project)
    run(*flags, "launch.o", *LIBRARIES, "-o", "alone", cwd=project)
    run(
        *flags,
        "launch.o",
        "second.o",
        "third.o",
        next(prefix.rglob("libtrainspec_main.a")),
        *LIBRARIES,
        "-o",
        "together",
        cwd=project,
    )
    assert renders_the_first_job(project / "alone") and renders_the_first_job(project / "together")


def test_a_bad_job_file_fails_the_build_and_nothing_runs_twice(project, prefix):
    job = "workerPoolSpecs:\n  machineSpec: {machineType: n1-standard-%d}\n  containerSpec: {imageUri: i}\n"
    (project / "my job.yaml").write_text(job % 5)
    (project / "other.yaml").write_text(job % 8)
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(
            'trainspec_check(FILES "my job.yaml" other.yaml)\ntrainspec_render(TARGET launch OUTPUT out/job.json)\n'
        )
    with pytest.raises(AssertionError, match=r"my job.yaml:2:30: error: \[machine-unknown\]"):
        build(project, f"-DCMAKE_PREFIX_PATH={prefix}", "-DTRAINSPEC_TARGET=main")

    (project / "my job.yaml").write_text(job % 4)
    again = ["cmake", "--build", project / "build"]
    run(*again)
    assert json.loads((project / "build/out/job.json").read_text())["displayName"] == "mnist"
    assert "no work to do" in run(*again)
    (project / "other.yaml").write_text(job % 16)
    assert re.findall(r"(?:Checking|Rendering) .*", run(*again)) == ["Checking other.yaml"]
