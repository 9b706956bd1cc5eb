"""What grows with the input, and what must not."""

import json
import os
import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Row, Setting, Words, compare, output_of, peak_megabytes, race, run

MEGABYTE = 1_000_000
CONSTANT = 1.1  # What memory may grow by when the input grows tenfold.
LINE = b"step 0001234  loss 0.123456  accuracy 0.876543  rate 0.000100  examples/s 12345\n"
JOB_FILE = """workerPoolSpecs:
  - machineSpec: {machineType: n1-standard-8, acceleratorType: NVIDIA_TESLA_T4, acceleratorCount: 1}
    containerSpec: {imageUri: "example.com/trainer:%d", args: [--epochs, "3"]}
"""


def logs(setting: Setting) -> Iterator[Row]:
    for megabytes in (20, 200):
        Path(f"{megabytes}.log").write_bytes(LINE * (megabytes * MEGABYTE // 4 // len(LINE)))
    launch: Words = [setting.trainspec, "run", "--workers", "3", "--"]

    def seconds(words: Words) -> float:
        """Neither side pays for deleting its last log, or for writing that to the disk."""
        shutil.rmtree("state", ignore_errors=True)
        Path("tee.log").unlink(missing_ok=True)
        os.sync()
        return run(words).seconds

    def memory(log: str) -> float:
        """The launcher's peak and the supervisor's, which each replica reads at its end."""
        launcher = peak_megabytes([*launch, "sh", "-c", f"cat {log}; grep VmHWM /proc/$PPID/status >peak-$RANK"])
        return launcher + max(int(path.read_text().split()[1]) for path in Path().glob("peak-*")) / 1024

    tee = ["sh", "-c", "{ for _ in 1 2 3 4; do cat 200.log & done; wait; } | tee tee.log"]
    found = compare(lambda: seconds([*launch, "cat", "200.log"]), lambda: seconds(tee), 15)
    yield Row("Pass on 200 MB of logs from 4 replicas", "`cat` into `tee`", found, 1.5)
    found = compare(lambda: memory("200.log"), lambda: memory("20.log"), 3)
    yield Row("The same, in memory", "20 MB of logs", found, CONSTANT, "MB")


def tenfold(setting: Setting) -> Iterator[Row]:
    def checking(count: int) -> Words:
        Path(f"files-{count}").mkdir()
        for index in range(count):
            Path(f"files-{count}/{index}.yaml").write_text(JOB_FILE % index)
        return [setting.trainspec, "check", f"files-{count}"]

    def rendering(count: int) -> Words:
        """Of all requests, only Kubernetes' names each replica."""
        return [setting.trainspec, "render", "--to", "kubernetes", "--image", "trainer", "--workers", str(count - 1)]

    def listing(count: int) -> Words:
        job = output_of([setting.trainspec, "run", "--detach", "--", "true"]).strip()
        run([setting.trainspec, "wait", job])
        record = json.loads(Path("state/jobs", job, "record.json").read_text())
        for index in range(count):
            folder = Path(f"state-{count}/jobs/job-{index}")
            folder.mkdir(parents=True)
            (folder / "record.json").write_text(json.dumps({**record, "id": folder.name}, indent=2))
        return ["env", f"TRAINSPEC_STATE_DIR=state-{count}", setting.trainspec, "list"]

    def packing(megabytes: int) -> Words:
        folder = Path(f"context-{megabytes}")
        folder.mkdir(exist_ok=True)
        (folder / "train.py").touch()
        (folder / "weights").write_bytes(random.Random(1).randbytes(megabytes * MEGABYTE))
        return [setting.trainspec, "build", "--working-dir", folder, "--context-to", "packed.tar.gz", "--", "train.py"]

    works: list[tuple[str, Callable[[int], Words], int]] = [
        ("Check {:,} files", checking, 500),
        ("Render {:,} replicas for Kubernetes", rendering, 100),
        ("List {:,} records", listing, 1000),
        ("Pack a context of {:,} MB", packing, 10),
    ]
    for work, make, few in works:
        large, small = make(10 * few), make(few)
        os.sync()
        yield Row(work.format(10 * few), "a tenth", race(large, small, 5), 12)
    found = compare(lambda: peak_megabytes(large), lambda: peak_megabytes(small), 1)
    yield Row("The same, in memory", "a tenth", found, CONSTANT, "MB")
