"""Prepare, train and evaluate, one after another, on real Slurm and from this machine to Slurm."""

import os
import random
import signal
import subprocess
import time

import pytest

from harness import SLURM, eventually, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "slurm", *SLURM)

# A job that has already started has no "go" in its copy of the project, so it looks in the folder itself.
STEP = """#!/bin/sh
echo $1 >>runs
until [ -e ~/go ]; do sleep 0.05; done
[ $1 != "$(cat ~/go)" ] && echo $(cat $TRAINSPEC_DATA_IN/result 2>/dev/null) $1 >$AIP_MODEL_DIR/result
"""


@pytest.fixture(autouse=True)
def quick(ts):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "50ms"
    ts.write({"step": STEP})


def chain(ts, *platforms):
    for name, before, platform in zip(["prepare", "train", "evaluate"], [None, "prepare", "train"], platforms):
        data = ["--dataset", f"in=job://{before}/model"] if before else []
        ts("run", "--detach", "--on", platform, "--name", name, *data, "--", "./step", name)


def result_of(ts):
    ts("wait", "train", "evaluate")
    ts("fetch", "evaluate", "got")
    return (ts.folder / "got/model/result").read_text(), (ts.folder / "runs").read_text()


def queue():
    return subprocess.check_output(["squeue", "--noheader", "--sort=i", "--format=%j %E"], text=True).splitlines()


def test_slurm_itself_holds_the_later_steps(ts):
    chain(ts, "slurm", "slurm", "slurm")
    assert [row.split(":")[0] for row in queue()] == ["prepare (null)", "train afterok", "evaluate afterok"]
    assert "job-controller" not in ts.processes().values()
    ts.write({"go": ""})
    assert result_of(ts) == ("prepare train evaluate\n", "prepare\ntrain\nevaluate\n")


@pytest.mark.parametrize("first", ["slurm", "local"])
def test_a_failure_cancels_all_that_waits_on_it(ts, first):
    chain(ts, first, "slurm", "slurm")
    ts.write({"go.new": "prepare"})
    (ts.folder / "go.new").rename(ts.folder / "go")
    prepare, train, evaluate = ts.json("wait", "--json", "prepare", "train", "evaluate", status=1)
    assert train["message"] == f"it waited for {prepare['id']}, which failed" and train["state"] == "cancelled"
    assert evaluate["message"] == f"it waited for {train['id']}, which was cancelled"
    assert (ts.folder / "runs").read_text() == "prepare\n"
    eventually(lambda: queue() == [])


@pytest.mark.parametrize("seed", range(3))
def test_from_local_to_slurm_no_step_runs_twice_whenever_its_launcher_is_killed(ts, seed):
    chain(ts, "local", "slurm", "slurm")
    ts.write({"go": ""})
    dice, kills = random.Random(seed), 0
    for _ in range(25):
        waiter = ts.start("wait", "train", "evaluate")
        time.sleep(dice.uniform(0.01, 0.15))
        waiter.kill()
        waiter.communicate()
        for process in [process for process, name in ts.processes().items() if name == "job-controller"]:
            try:
                os.kill(process, signal.SIGKILL)
                kills += 1
            except ProcessLookupError:
                continue
    assert result_of(ts) == ("prepare train evaluate\n", "prepare\ntrain\nevaluate\n") and kills >= 2


def test_a_waiting_job_is_cancelled_and_runs_the_code_that_it_was_given_outside_the_bed(ts):
    ts.write({"later": "#!/bin/sh\necho old\n"})
    ts("run", "--detach", "--name", "first", "--", "./step", "first")
    kept, dropped = (ts("run", "--detach", "--after", "first", "--", "./later").out.strip() for _ in range(2))
    ts.write({"later": "#!/bin/sh\necho new\n"})
    assert ts("cancel", dropped).out == f"{dropped} cancelled\n"
    ts.write({"go": ""})
    assert ts("logs", "--follow", kept).out == ts("rerun", dropped).out == "[chief-0] old\n"


def test_an_output_that_the_later_platform_cannot_reach_is_refused_outside_the_bed(ts):
    ts("run", "--name", "first", "--", "true")
    flags = ["--on", "kubernetes", "--image", "i", "--dataset", "in=job://first/model"]
    assert "[dataset-job] the output of" in ts("check", *flags, status=1).out
    assert "there is no job nothing" in ts("run", "--after", "nothing", "--", "true", status=2).err
