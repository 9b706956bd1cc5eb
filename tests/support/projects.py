"""A user's project in each form that its command can take, and ways to hold its job back."""
import json
import shutil
import subprocess

import pytest
from harness import eventually
from hosts import ON_SSH

# Each program prints the version of its code, and then runs the variable DO as a line of shell.
PYTHON = "import os, sys\nfrom lib.version import TEXT\nprint(TEXT)\nsys.exit(os.system(os.environ['DO']) != 0)\n"
C = '#include <stdio.h>\n#include <stdlib.h>\nconst char* text();\nint main() { puts(text()); fflush(stdout); return system(getenv("DO")) != 0; }\n'
FORMS = {
    "compiled": ["./build/train"],
    "python": ["python3", "train.py"],
    "module": ["python3", "-m", "pkg"],
    "bash": ["bash", "run.sh"],
    "sh-c": ["sh", "-c", "exec python3 train.py"],
    "starter": ["timeout", "600", "python3", "train.py"],
}
PLATFORMS = {"local": ["--on", "local"], "slurm": ["--on", "slurm"], "ssh": ON_SSH}


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    """A program that finds its library by an absolute path, as CMake's builds do, in two versions."""
    folder = tmp_path_factory.mktemp("builds")
    for version in ("old", "new"):
        (folder / "text.cpp").write_text(f'const char* text() {{ return "{version}"; }}')
        subprocess.run(
            ["g++", "-shared", "-fPIC", "-Wl,-soname,libtext.so", "-o", f"{version}.so", "text.cpp"],
            cwd=folder,
            check=True,
        )
    (folder / "train.cpp").write_text(C)
    subprocess.run(["g++", "-c", "train.cpp"], cwd=folder, check=True)
    return folder


class Project:
    """A git repository beside the user's other folders. It ignores build/, data/, out/ and secrets.yaml."""

    def __init__(self, ts, form, builds):
        self.ts, self.form, self.builds, self.command = ts, form, builds, FORMS[form]
        self.folder = ts.cwd = ts.folder / "work/project"
        self.write(
            {".gitignore": "/build/\n/data/\n/out/\nsecrets.yaml\n_version.py\n.venv/\n", "config.yaml": "old\n"}
        )
        self.write({"train.py": PYTHON, "pkg/__main__.py": PYTHON, "run.sh": "python3 train.py\n"})
        self.set_version("old")
        if form == "compiled":
            link = [
                "g++",
                builds / "train.o",
                "-Lbuild/lib",
                "-ltext",
                f"-Wl,-rpath,{self.folder}/build/lib",
                "-obuild/train",
            ]
            subprocess.run(link, cwd=self.folder, check=True)
        git(self.folder, "init")
        self.commit()

    def write(self, files):
        self.ts.write({self.folder / name: text for name, text in files.items()})

    def read(self, name):
        return (self.folder / name).read_text()

    def commit(self):
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--allow-empty", "--message=Work")

    def set_version(self, version):
        self.write({"lib/version.py": f"TEXT = {version!r}\n", "config.yaml": version + "\n"})
        shutil.rmtree(self.folder / "lib/__pycache__", ignore_errors=True)
        if self.form == "compiled":
            self.write({"build/lib/libtext.so": (self.builds / f"{version}.so").read_bytes()})

    def words(self, platform, do, *flags):
        # A compiled program travels only with the files that its job names.
        named = ["--files", "config.yaml"] if (self.form, platform) == ("compiled", "ssh") else []
        return [*PLATFORMS[platform], *named, f"--env=DO={do}", *flags, "--", *self.command]

    def run(self, platform, do, *flags, status=0):
        """Runs a job at once, and returns its outcome with the `lines` that it printed after its version."""
        result = self.ts("run", "--json", *self.words(platform, do, *flags), status=status)
        *lines, outcome = map(json.loads, result.out.splitlines())
        return {**outcome, "lines": [line["text"] for line in lines][1:], "err": result.err}

    def hold(self, platform, do, *flags, **options):
        return HeldJob(self.ts, platform, self.words(platform, do, *flags), **options)


class HeldJob:
    """A job that has been submitted, and does not start until it is released."""

    def __init__(self, ts, platform, words, **options):
        self.ts, self.platform = ts, platform
        self.gate = ts.folder / f"gates/{len(list(ts.folder.glob('gates/*')))}"
        self.gate.mkdir(parents=True)
        if platform == "slurm":
            held = ["--overlay", '{"hold": true}']
        else:
            wait = ["sh", "-c", "until [ -e open ]; do sleep 0.02; done"]
            held = ["--after", ts("run", "--detach", "--working-dir", self.gate, "--", *wait).out.strip()]
        submitted = ts("run", "--detach", *held, *words, **options)
        self.id, self.err = submitted.out.strip(), submitted.err

    def release(self):
        if self.platform == "slurm":
            subprocess.run(["scontrol", "release", self.status()["details"]["job_id"]], check=True)
        (self.gate / "open").touch()

    def status(self):
        return self.ts.json("status", self.id, "--json")

    def lines(self):
        return [
            line.split("] ", 1)[1] for line in self.ts("logs", self.id).out.splitlines() if line.startswith("[chief")
        ]

    def start(self):
        """Returns once the job has printed `up`."""
        self.release()
        eventually(lambda: "up" in self.lines(), 60)

    def finish(self, status=0):
        """Releases the job, and returns all that its chief printed."""
        self.release()
        return self.wait(status)

    def wait(self, status=0):
        result = self.ts("wait", self.id, status=None)
        assert result.returncode == status, result.out + self.ts("logs", self.id).out
        return self.lines()


@pytest.fixture(params=FORMS)
def project(request, ts, builds):
    return Project(ts, request.param, builds)


@pytest.fixture
def python_project(ts, builds):
    return Project(ts, "python", builds)
