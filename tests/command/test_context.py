"""What goes into an image. The defects are those of tensorflow/cloud that a port must not copy."""

import os
import re
import struct
import subprocess

import pytest

from fake_build import members
from harness import TRAINSPEC, need

pytestmark = pytest.mark.usefixtures("home_elsewhere")


def context(ts, *words, **options):
    ts("build", "--context-to", "context.tar.gz", *words, **options)
    return members((ts.folder / "context.tar.gz").read_bytes())


def sources(ts, *words):
    return {
        name[4:] for name, content in context(ts, *words).items() if name.startswith("app/") and content is not None
    }


def refusal(ts, *words, **options):
    return ts("build", "--context-to", "context.tar.gz", *words, status=1, **options).err


def compile_c(ts, name, code, *flags):
    subprocess.run(["gcc", "-x", "c", "-", "-o", name, *flags], input=code.encode(), cwd=ts.folder, check=True)


def git(ts, *words):
    need("git")
    words = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(words, cwd=ts.folder, env=ts.env, check=True, capture_output=True, text=True).stdout.strip()


def test_defect_7_secrets_and_leftovers_stay_out_and_modules_above_the_script_go_in(ts):
    kept = ["tasks/train.py", "model/net.py", "environment.yml", "x" * 200, "sp ace/é", ".dockerignore"]
    left_out = [".git/config", "sub/.git", ".env", "sub/.env.prod", "key.json", "token", "state/jobs/x", "data/big"]
    left_out += ["model/__pycache__/net.pyc", "venv/pyvenv.cfg", "build/CMakeCache.txt"]
    ts.write({**dict.fromkeys(kept + left_out, "x"), ".dockerignore": "data\n!.env\n"})
    (ts.folder / "link").symlink_to("/etc/passwd")
    os.mkfifo(ts.folder / "pipe")
    ts.env["GOOGLE_APPLICATION_CREDENTIALS"] = "key.json"
    assert sources(ts, "--secret", "T=file:token", "--", "tasks/train.py") == {*kept, "link"}
    assert context(ts, "--", "tasks/train.py")["app/link"] == "/etc/passwd"


@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", " \r\n")])
def test_an_ignore_file_reads_the_same_however_it_was_saved(ts, encoding, end):
    lines = ["*.log", "# a comment", "", "/data/", "!data/keep", ".dockerignore"]
    ts.write({".dockerignore": end.join(lines).encode(encoding)})
    ts.write(dict.fromkeys(["t.py", "a.log", "sub/b.log", "data/x", "data/keep"], ""))
    assert sources(ts, "--", "t.py") == {"t.py", "sub/b.log", "data/keep"}


def test_a_pattern_of_many_stars_takes_no_time(ts):
    ts.write({".dockerignore": "**/*a" * 200 + "b", "t.py": "", "/".join(["a" * 100] * 20): ""})
    assert len(sources(ts, "--", "t.py")) == 3


def test_defect_8_the_bytes_depend_on_content_alone(ts, tmp_path_factory):
    files = {"t.py": "print()", "pkg/a.py": "a", "pkg/b.py": "b", "run.sh": "#!/bin/sh"}
    archives = []
    for order, mask, words in [(1, 0o777, []), (-1, 0o700, ["--epochs", "3"])]:
        ts.folder = tmp_path_factory.mktemp("source")
        ts.write(dict(list(files.items())[::order]))
        for path in ts.folder.rglob("*"):
            path.chmod(path.stat().st_mode & mask)
            os.utime(path, (mask, mask))
        context(ts, "--env", f"MODE={mask}", "--", "python", "t.py", *words, env={"TZ": f"UTC{order}"})
        archives.append((ts.folder / "context.tar.gz").read_bytes())
    assert archives[0] == archives[1] and archives[0][4:8] == bytes(4)  # gzip's own time


def test_a_commit_is_packed_as_it_was(ts):
    ts.write({"project/t.py": "old", "project/skipped": "", "project/.dockerignore": "skipped", "other": ""})
    ts.write({".gitattributes": "*.py export-ignore"})
    git(ts, "init"), git(ts, "add", "."), git(ts, "commit", "-m", "first")
    ts.write({"project/t.py": "new", "project/untracked": ""})
    git(ts, "add", "project/t.py")
    before = git(ts, "status", "--short", "project")
    packed = context(ts, "--commit", "HEAD", "--working-dir", "project", "--", "t.py")
    assert packed["app/t.py"] == b"old" and set(packed) == {"Dockerfile", "app", "app/t.py", "app/.dockerignore"}
    assert git(ts, "status", "--short", "project") == before
    assert "cannot check out nowhere" in refusal(ts, "--commit", "nowhere", "--", "t.py")
    assert "is not in the commit HEAD" in refusal(ts, "--commit", "HEAD", "--", "absent.py")


def test_a_commit_of_a_repository_at_the_top_of_the_home_folder_gives_only_the_working_folder(ts):
    ts.env["HOME"] = str(ts.folder)
    ts.write({"project/t.py": "old", "notes": ""})
    git(ts, "init"), git(ts, "add", "."), git(ts, "commit", "-m", "first")
    ts.write({"project/t.py": "new"})
    packed = context(ts, "--commit", "HEAD", "--working-dir", "project", "--", "t.py")
    assert packed["app/t.py"] == b"old" and set(packed) == {"Dockerfile", "app", "app/t.py"}


def test_a_cmake_project_in_the_home_folder_is_refused(ts):
    ts.write({"CMakeLists.txt": "", "main.cpp": ""})
    said = refusal(ts, "--cmake", "train", "--", "./train", env={"HOME": str(ts.folder)})
    assert "needs CMakeLists.txt, and a home folder is never sent" in said


def test_an_executable_brings_its_libraries_but_never_the_driver(ts):
    for name in ["libcuda.so.1", "libnvidia-ml.so.1", "libdeep.so", "libnear.so"]:
        compile_c(ts, name, "", "-shared")
    link = ["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN"]
    compile_c(ts, "libplugin.so", "", "-shared", *link, "-ldeep")
    compile_c(ts, "train", "int main() {}", *link, "-lnear", "-l:libcuda.so.1", "-l:libnvidia-ml.so.1")
    (ts.folder / "libcuda.so.1").unlink()  # As on a laptop without a GPU.
    ts.write({"configs/a.yaml": "", "other": ""})
    packed = context(
        ts, "--libraries", "libplugin.so", "--libraries", "libz.so.1", "--files", "configs/", "--", "./train"
    )
    assert {name[11:] for name in packed if name.startswith("packed/lib/")} == {
        "libnear.so",
        "libplugin.so",
        "libdeep.so",
        "libz.so.1",
    }
    assert (
        packed["program"] == (ts.folder / "train").read_bytes()
        and "app/configs/a.yaml" in packed
        and "app/other" not in packed
    )

    assert "[image-library] libcuda.so.1 is part of NVIDIA's driver" in refusal(
        ts, "--libraries", "libcuda.so.1", "--", "./train"
    )
    assert "no library libabsent.so" in refusal(ts, "--libraries", "libabsent.so", "--", "./train")
    (ts.folder / "libnear.so").unlink()
    assert "needs libnear.so, which is not on this machine" in refusal(ts, "--", "./train")


@pytest.mark.parametrize(
    "start, machine, said",
    [
        (
            b"\x7fELF\2\1" + bytes(12) + struct.pack("<H", 183),
            "n1-standard-4",
            "linux/amd64, and .* built for linux/arm64",
        ),
        (
            b"\x7fELF\2\1" + bytes(12) + struct.pack("<H", 62),
            "a4x-highgpu-4g",
            "linux/arm64, and .* built for linux/amd64",
        ),
        (b"\xcf\xfa\xed\xfe", "n1-standard-4", "built for another system"),
    ],
)
def test_an_executable_for_another_architecture_is_refused(ts, start, machine, said):
    ts.write({"train": start.ljust(64, b"\0")})
    assert re.search(rf"\[image-architecture\].*{said}", refusal(ts, "--machine", machine, "--", "./train"))


@pytest.mark.parametrize(
    "words, said",
    [
        (["--", "absent.py"], "[image-source] the job needs absent.py, which is not in"),
        (["--", "hidden.py"], "left out by .dockerignore"),
        (["--", "../t.py"], "[dockerfile-path]"),
        (["--files", "/etc", "--", "./happy"], "[dockerfile-path]"),
        (["--requirements", "absent.txt", "--", "t.py"], "needs absent.txt"),
        (["--cmake", "train", "--", "./train"], "needs CMakeLists.txt"),
        (["--cmake=-DX=1", "--", "./train"], "[image-cmake]"),
        (["--build-packages", "g++", "--", "./train"], "[image-cmake]"),
        (["--packages=-oDebug", "--", "t.py"], "[image-package]"),
        (["--builder", "cloud_build", "--", "t.py"], "[staging]"),
        (["--working-dir", "absent", "--", "t.py"], "no working folder"),
        (["--machine", "a4x-highgpu-4g", "--tensorflow", "2.19.1", "--", "t.py"], "[image-architecture]"),
    ],
)
def test_defect_11_and_other_mistakes_are_named_before_a_build(ts, words, said):
    ts.write({"t.py": "", "hidden.py": "", ".dockerignore": "hidden.py"})
    assert said in refusal(ts, *words)


def test_defect_11_a_name_that_only_ends_in_py_is_no_script(ts):
    ts.write({"happy": "#!/bin/sh"})
    assert b"python" not in context(ts, "--", "./happy")["Dockerfile"]


def test_defect_6_a_tpu_pins_no_framework_and_added_packages_are_pinned(ts):
    result = ts("render", "--to", "dockerfile", "--tpu", "v5e-4", "--", "t.ipynb")
    assert "[image-tpu]" in result.err and "tensorflow" not in result.out
    assert '"--no-cache-dir", "ipython==8.12.3", "nbformat==5.10.4"]' in result.out


def test_the_command_is_packed_only_where_the_job_needs_it(ts):
    ts.write({"t.py": ""})
    assert not any(name.startswith("command") for name in context(ts, "--", "t.py"))
    assert context(ts, "--nproc", "2", "--", "t.py")["command/lib/trainspec/trainspec"] == TRAINSPEC.read_bytes()


def test_code_behind_a_link_that_leaves_the_folder_is_packed_and_other_such_links_are_named(ts):
    ts.write({"work/train.py": "import lib.net", "shared/net.py": "net", "shared/.env": "", "data/images": "pixels"})
    for link, target in [
        ("work/lib", "../shared"),
        ("work/data", "../data"),
        ("shared/up", ".."),
        ("work/main.py", ts.folder / "work/train.py"),
    ]:
        (ts.folder / link).symlink_to(target)
    words = ["--working-dir", "work", "--", "train.py"]
    packed = context(ts, *words)
    assert (packed["app/lib/net.py"], packed["app/main.py"], packed["app/data"]) == (b"net", "train.py", "../data")
    assert "app/lib/.env" not in packed
    assert (
        "the link data leads out of the working folder, to ../data"
        in ts("build", "--context-to", "c.tar.gz", *words).err
    )
    assert context(ts, "--files", "data", *words)["app/data/images"] == b"pixels"


@pytest.mark.parametrize("folder", ["runs/first", "."])
def test_a_local_runs_output_stays_out_unless_the_job_names_it(ts, folder):
    ts.write({"train.py": "import os; open(os.environ['AIP_CHECKPOINT_DIR'] + 'weights', 'w').write('w')"})
    ts("run", "--output-dir", folder, "--", "train.py")
    assert sources(ts, "--output-dir", "gs://bucket/run", "--", "train.py") == {"train.py"}
    weights = os.path.normpath(f"{folder}/checkpoints/weights")
    assert sources(ts, "--files", os.path.dirname(weights), "--", "train.py") == {"train.py", weights}
    (ts.folder / folder / ".trainspec-output").unlink()
    assert sources(ts, "--output-dir", folder, "--", "train.py") == {"train.py"}
