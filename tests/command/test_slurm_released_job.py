"""A job that release 0.2 submitted to real Slurm is still running when today's command takes over.

The sample has that release's record and batch script as they were just after its submit, and its arguments for sbatch.
"""

import json
import shutil
import subprocess

import pytest

from harness import ROOT, SLURM, by_replica, eventually, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "slurm", *SLURM)

SAMPLE = ROOT / "tests/data/slurm-running-1"
JOB = "jade-pebble-245"


def slurm_state(number):
    words = ["squeue", "--noheader", "--states=all", "--format=%T", "--jobs", number]
    return subprocess.check_output(words, text=True).strip()


@pytest.fixture
def number(ts):
    """Submits the sample as that release did, and gives Slurm's job id once both ranks are up."""

    def relocated(path):
        return path.read_text().replace("/tmp/sample/running", str(ts.folder))

    ts.env["TRAINSPEC_POLL_INTERVAL"] = "200ms"
    folder = ts.state / "jobs" / JOB
    shutil.copytree(SAMPLE / "jobs" / JOB, folder)
    (folder / "logs").mkdir()
    ts.write({"project/train.sh": (SAMPLE / "train.sh").read_text()})
    sbatch = ["sbatch", *relocated(SAMPLE / "sbatch-arguments").splitlines()]
    record = json.loads(relocated(folder / "record.json"))
    record["details"]["job_id"] = subprocess.check_output(
        sbatch, cwd=ts.folder / "project", env=ts.env, text=True
    ).strip()
    (folder / "record.json").write_text(json.dumps(record))
    eventually(lambda: sum("is up" in log.read_text() for log in folder.glob("logs/*")) == 2)
    return record["details"]["job_id"]


def test_it_is_followed_to_its_end(ts, number):
    assert ts("status", JOB).out == f"{JOB} running\n"
    assert by_replica(ts("logs", JOB).out) == {"chief-0": ["rank 0 is up"], "worker-0": ["rank 1 is up"]}
    waiter, follower = ts.start("wait", JOB), ts.start("logs", "--follow", JOB)
    first_line = follower.stdout.readline()
    assert waiter.poll() is None
    (ts.state / "jobs" / JOB / "go").touch()
    assert waiter.communicate(timeout=60)[0].decode() == f"{JOB} succeeded\n" and waiter.returncode == 0
    assert by_replica((first_line + follower.stdout.read()).decode()) == {
        "chief-0": ["rank 0 is up", "rank 0 has trained"],
        "worker-0": ["rank 1 is up", "rank 1 has trained"],
    }
    assert follower.wait(60) == 0 and slurm_state(number) == "COMPLETED"
    assert sorted(path.name for path in ts.folder.glob("project/weights-*")) == ["weights-0", "weights-1"]


def test_it_is_cancelled(ts, number):
    assert ts("cancel", JOB).out == f"{JOB} cancelled\n"
    assert slurm_state(number) == "CANCELLED"
    eventually(lambda: not ts.processes())
    assert ts("wait", JOB, status=1).out == f"{JOB} cancelled\n"
