"""A kill in the middle of each write, and a disk that fills at each. What is stored is then its old or its new version."""

import gzip
import itertools
import json
import shutil

import pytest

from harness import BUILD, bed, eventually

FULL = "No space left on device"
REPORT = 'echo "{\\"m\\": ${1#*=}}" >"$CLOUD_ML_HP_METRIC_FILE"'
each_fault = pytest.mark.parametrize("fault", ["kill", "full"])


def at_each_write(ts, fault, *words, writes, files=None):
    """Runs it afresh with the fault at its first write, its second and so on. There must be at least `writes`."""
    counter = ts.folder.with_suffix(".counter")
    for at in itertools.count(1):
        for path in ts.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        ts.write({counter: "", **(files or {})})
        settings = {"FAULT": fault, "FAULT_AT": str(at), "FAULT_COUNTER": counter, "FAULT_PROGRAM": ts.program}
        result = ts(*words, status=None, env={"LD_PRELOAD": BUILD / "tests/libfaulty_disk.so", **settings})
        eventually(lambda: not ts.processes())
        if counter.stat().st_size < at:
            assert result.returncode == 0 and at > writes, result.err
            return
        yield result
        eventually(lambda: not ts.processes())  # A supervisor tidies its folder after it has stored the outcome.


def stored_jobs(ts):
    listed = ts("list", "--json")
    assert not listed.err
    return json.loads(listed.out)


@each_fault
def test_a_local_job(ts, fault):
    for result in at_each_write(ts, fault, "run", "--", "echo", "all of a line", writes=3):
        assert fault == "kill" or FULL in result.err or "the disk was full" in result.err
        assert result.returncode != 0 and result.out in ("", "[chief-0] all of a line\n")
        assert [job["state"] for job in stored_jobs(ts)] in ([], ["failed"])
        ts("run", "--", "true")


@each_fault
def test_a_job_on_vertex_is_never_lost(ts, google, fault):
    words = [
        "run",
        "--on",
        "vertex",
        "--detach",
        "--project",
        "my-project",
        "--machine",
        "n1-standard-4",
        "--image",
        "i",
    ]
    for result in at_each_write(ts, fault, *words, writes=2):
        assert fault == "kill" or FULL in result.err
        known = [job["details"]["job_id"] for job in stored_jobs(ts)]
        assert known == [job["name"].rpartition("/")[2] for job in google.jobs]
        google.jobs.clear()


@each_fault
def test_a_sweep_goes_on(ts, fault):
    words = ["sweep", "--grid", "x=1,3,2", "--maximize", "m", "--json", "--", "sh", "-c", REPORT, "sh"]
    for result in at_each_write(ts, fault, *words, writes=8):
        assert fault == "kill" or (result.returncode == 1 and FULL in result.err)
        assert {job["state"] for job in stored_jobs(ts)} <= {"succeeded", "failed"}
        again = ts.json(*words)
        assert again["best"] == {"x": 3} and [trial["state"] for trial in again["trials"]] == ["succeeded"] * 3


@each_fault
def test_checkpoints(ts, fault):
    ts.program = BUILD / "tests/counting"
    for result in at_each_write(ts, fault, writes=6):
        assert fault == "kill" or FULL in result.err
        again = ts()
        assert again.out.split()[1] == result.out.split()[-1] and not again.err
        assert [path.name for path in (ts.folder / "saved").iterdir()] == ["checkpoint-3"]


@each_fault
def test_a_fit_goes_on(ts, fault):
    ts.program = BUILD / "tests/fitting"
    for result in at_each_write(ts, fault, "local", "fit", writes=12):
        assert fault == "kill" or FULL in result.err or "the disk was full" in result.err
        assert ts("local", "fit").out.split("\n")[1] == "model data0#11 data1#12 data2#13"


@each_fault
@pytest.mark.parametrize(
    "words",
    [
        ["render", "--to", "slurm", "--output", "made", "--", "true"],
        ["build", "--context-to", "made", "--", "train.py"],
    ],
    ids=["render", "build"],
)
def test_a_file_that_was_asked_for(ts, fault, words, home_elsewhere):
    for result in at_each_write(ts, fault, *words, writes=1, files={"made": "old", "train.py": ""}):
        assert (ts.folder / "made").read_text() == "old"
        assert fault == "kill" or (FULL in result.err and not list(ts.folder.glob("made?*")))
    assert (ts.folder / "made").read_bytes() != b"old"


def test_a_link_stays_and_a_pipe_is_written_in_place(ts, home_elsewhere):
    ts.write({"train.py": "", "real": "old"})
    (ts.folder / "link").symlink_to("real")
    ts("render", "--to", "slurm", "--output", "link", "--", "true")
    assert (ts.folder / "link").is_symlink() and (ts.folder / "real").read_text().startswith("#!/bin/bash")
    assert b"app/train.py" in gzip.decompress(ts("build", "--context-to", "/proc/self/fd/1", "--", "train.py").stdout)


@pytest.mark.parametrize("pages", range(2, 6))
def test_a_really_full_disk(ts, pages):
    script = f'mkdir state && mount -t tmpfs -o size={4 * pages}k none state && "$@"; "$1" list --json >listed'
    result = ts("run", "--in-place", "--", "seq", "100000", under=[*bed("nothing"), "sh", "-c", script, "sh"])
    assert FULL in result.err or "the disk was full" in result.err
    (job,) = json.loads((ts.folder / "listed").read_text())
    assert job["state"] in ("succeeded", "failed")


def test_a_job_whose_log_fills_the_disk_still_has_its_outcome(ts):
    script = 'mkdir state && mount -t tmpfs -o size=64k none state && "$@" >/dev/null && "$1" list --json'
    (job,) = ts.json("run", "--", "seq", "100000", under=[*bed("nothing"), "sh", "-c", script, "sh"])
    assert (job["state"], job["message"]) == ("succeeded", f"the log is incomplete: {FULL}")
