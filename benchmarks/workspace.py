"""What a copy of the project adds to a submit. A fake sbatch answers at once, so only trainspec is timed."""

import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Setting, Words, compare, run


def make_project(folder: Path) -> None:
    """5,000 source files of 8 kB on average, in 100 folders of a git repository."""
    chance = random.Random(0)
    for number in range(5000):
        file = folder / f"package_{number % 100}/module_{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(chance.randbytes(chance.randrange(8000)).hex())
    (folder / ".gitignore").write_text("/data/\n")
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
    for words in (["init"], ["add", "--all"], ["commit", "--message=Start"]):
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def workspace(setting: Setting) -> Iterator[Row]:
    fakes = Path("fakes").resolve()
    fakes.mkdir()
    for name, answer in {"sbatch": "1", "scontrol": "ClusterName = benchmark"}.items():
        (fakes / name).write_text(f"#!/bin/sh\necho {answer}\n")
        (fakes / name).chmod(0o755)
    plain, with_data = Path("plain").resolve(), Path("with-data").resolve()
    make_project(plain)
    make_project(with_data)
    for number in range(1_000_000):
        if number % 1000 == 0:
            (with_data / f"data/{number // 1000}").mkdir(parents=True)
        os.mknod(with_data / f"data/{number // 1000}/{number}")
    os.sync()
    copies = iter(range(1000))

    def submit(project: Path) -> float:
        # With an output_dir, the submit also hashes the source, for the job's identity.
        flags: Words = ["--on", "slurm", "--detach", "--working-dir", project, "--output-dir", f"../out-{next(copies)}"]
        path = f"PATH={fakes}:{os.environ['PATH']}"
        return run(["env", path, setting.trainspec, "run", *flags, "--", "python3", "-m", "package_0"]).seconds

    def copy_and_hash() -> float:
        script = 'mkdir "$1" && cp -r plain/package_* "$1" && find "$1" -type f -exec sha256sum {} +'
        return run(["sh", "-c", script, "sh", f"copy-{next(copies)}"]).seconds

    yield Row(
        "Submit a project of 5,000 files",
        "`cp -r` and `sha256sum`",
        compare(lambda: submit(plain), copy_and_hash, 9),
        3,
    )
    found = compare(lambda: submit(with_data), lambda: submit(plain), 9)
    yield Row("The same beside an ignored folder of a million files", "the project alone", found, 1.2)
    shutil.rmtree(with_data)
