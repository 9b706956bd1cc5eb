"""Two real Slurm clusters with one slurmdbd. The command runs on "near", and sbatch sends its jobs to "far"."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SLURM, eventually, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "slurm_clusters", *SLURM, "slurmdbd", "mariadbd", "mariadb")

RUN = ["run", "--on", "slurm", "--in-place"]
TO_FAR = {"SBATCH_CLUSTERS": "far"}
OVERLAY = ["--overlay", '{"clusters": "far"}']
UNTIL_GO = ["--", "sh", "-c", "echo up on $SLURM_CLUSTER_NAME; until [ -e go ]; do sleep 0.1; done"]


@pytest.fixture(autouse=True)
def quick(ts):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "200ms"
    yield
    for cluster in ("near", "far"):
        slurm("scancel", f"--clusters={cluster}", "--user=root")
        eventually(lambda: not queue(cluster))


def slurm(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def queue(cluster, columns="%j %T"):
    lines = slurm("squeue", f"--clusters={cluster}", "--noheader", "--sort=i", f"--format={columns}").splitlines()
    return [line for line in lines if not line.startswith("CLUSTER:")]


def start(ts, name, *flags, env=None):
    record = ts.json(*RUN, "--detach", "--json", "--name", name, *flags, *UNTIL_GO, env=env)
    eventually(lambda: "up on" in ts("logs", name).out)
    return record


def occupy_near(*options):
    slurm("sbatch", "--job-name=other", "--output=/dev/null", *options, "--wrap=sleep 600")
    eventually(lambda: queue("near") == ["other RUNNING"])


@pytest.mark.parametrize(
    "flags, env",
    [([], TO_FAR), ([], {"SLURM_CLUSTERS": "far"}), (OVERLAY, {"SLURM_CLUSTERS": "near"})],
    ids=["SBATCH_CLUSTERS", "SLURM_CLUSTERS", "overlay"],
)
def test_a_job_is_followed_where_it_was_sent_from_a_shell_without_the_variable(ts, flags, env):
    record = start(ts, "train", *flags, env=env)
    assert record["details"]["cluster"] == "far" and queue("far", "%A") == [record["details"]["job_id"]]
    assert ts("status", "train").out == f"{record['id']} running\n"
    ts.write({"go": ""})
    assert ts("wait", "train").out == f"{record['id']} succeeded\n"
    assert ts("logs", "train").out == "[chief-0] up on far\n"


def test_a_cancel_spares_the_job_with_the_same_id_on_the_other_cluster(ts):
    def next_id(cluster):
        answer = slurm("sbatch", f"--clusters={cluster}", "--parsable", "--hold", "--wrap=true")
        slurm("scancel", f"--clusters={cluster}", answer.split(";")[0])
        return int(answer.split(";")[0]) + 1

    ids = {cluster: next_id(cluster) for cluster in ("near", "far")}
    while ids["near"] != ids["far"]:
        behind = min(ids, key=ids.get)
        ids[behind] = next_id(behind)
    here, there = start(ts, "here"), start(ts, "there", env=TO_FAR)
    assert here["details"]["job_id"] == there["details"]["job_id"]
    assert [job["state"] for job in ts.json("list", "--json")] == ["running"] * 2

    assert ts("cancel", "there").out == f"{there['id']} cancelled\n"
    assert (queue("near"), queue("far")) == (["here RUNNING"], [])
    assert ts("cancel", "here", env={"SLURM_CLUSTERS": "far"}).out == f"{here['id']} cancelled\n"
    assert queue("near") == []


def test_the_batch_script_talks_to_its_own_cluster_when_several_were_named(ts):
    occupy_near("--exclusive")
    ts.env["SLURM_CLUSTERS"] = "near,far"
    script = "[ -n \"$SLURM_RESTART_COUNT\" ] && exit; trap 'exit 134' TERM; echo up; while :; do sleep 0.1; done"
    record = ts.json(*RUN, "--detach", "--json", "--", "sh", "-c", script)
    eventually(lambda: "up" in ts("logs", record["id"]).out)
    slurm("scancel", "--clusters=far", "--batch", "--signal=USR1", record["details"]["job_id"])
    eventually(lambda: queue("far", "%T") == ["PENDING"])
    assert ts.json("status", record["id"], "--json")["state"] == "queued" and queue("near") == ["other RUNNING"]


def lose_the_answer(ts, clusters):
    """Returns the id of a job that "far" has taken, although sbatch has timed out."""
    ts.write(
        {"bin/sbatch": f"#!/bin/sh\n{shutil.which('sbatch')} \"$@\" >/dev/null; echo 'Socket timed out' >&2; exit 1"}
    )
    env = {"PATH": f"{ts.folder}/bin:{ts.env['PATH']}", "SBATCH_CLUSTERS": clusters}
    answer = ts.json(*RUN, "--json", "--name", "train", *UNTIL_GO, env=env, status=1)
    assert answer["failure"] == "unknown"
    log = ts.state / "jobs" / answer["id"] / "logs/chief-0"  # A command that read it would store the job's id.
    eventually(lambda: log.exists() and log.read_text() == "up on far\n")
    return answer["id"]


@pytest.mark.parametrize("clusters", ["far", "near,far", "all"])
def test_a_job_whose_answer_was_lost_is_found_and_cancelled(ts, clusters):
    occupy_near("--exclusive")
    job = lose_the_answer(ts, clusters)
    status = ts.json("status", job, "--json")
    assert (status["state"], status["details"]["cluster"]) == ("running", "far")
    assert ts("cancel", job).out == f"{job} cancelled\n"
    assert (queue("near"), queue("far")) == (["other RUNNING"], [])


def test_slurm_holds_a_job_for_an_earlier_one_on_the_same_cluster(ts):
    first = start(ts, "first", env=TO_FAR)["details"]["job_id"]
    ts(*RUN, "--detach", "--name", "second", "--after", "first", *UNTIL_GO, env=TO_FAR)
    assert queue("far", "%j %E") == ["first (null)", f"second afterok:{first}(unfulfilled)"]
    ts.write({"go": ""})
    assert ts.json("wait", "second", "--json")["state"] == "succeeded"


@pytest.mark.parametrize("first, second", [("far", "near"), ("near", "far")])
def test_a_job_for_another_cluster_is_sent_only_after_the_earlier_one(ts, first, second):
    variables = {"near": {}, "far": TO_FAR}
    start(ts, "first", env=variables[first])
    ts(*RUN, "--detach", "--name", "second", "--after", "first", *UNTIL_GO, env=variables[second])
    assert ts.json("status", "second", "--json")["state"] == "queued" and queue(second) == []
    ts.write({"go": ""})
    ts("wait", "second")
    assert ts("logs", "second").out == f"[chief-0] up on {second}\n"


def test_a_dependency_is_never_sent_to_the_cluster_of_an_overlay(ts):
    start(ts, "first")
    error = ts(*RUN, "--detach", "--after", "first", *OVERLAY, "--", "true", status=1).err
    assert "name the cluster in SBATCH_CLUSTERS" in error and queue("far") == []


def test_the_time_limit_fits_the_partition_of_the_cluster_that_gets_the_job(ts):
    start(ts, "here", "--timeout", "10m")
    start(ts, "there", "--timeout", "10m", env=TO_FAR)
    assert (queue("near", "%l"), queue("far", "%l")) == (["13:00"], ["10:00"])


def test_a_job_is_not_given_up_while_its_clusters_controller_is_down(ts):
    occupy_near("--exclusive")
    job = lose_the_answer(ts, "near,far")
    far = Path(os.environ["TESTBED_DIR"]) / "far"
    os.kill(int((far / "slurmctld.pid").read_text()), signal.SIGTERM)
    try:
        eventually(lambda: subprocess.run(["sinfo", "--clusters=far"], capture_output=True).returncode != 0)
        (listed,) = ts.json("list", "--json")
        assert listed["stale"]
        waiter = ts.start("wait", job)
        assert b"cannot get the job's state" in waiter.stderr.readline()
    finally:
        subprocess.run(["slurmctld"], env={**os.environ, "SLURM_CONF": str(far / "slurm.conf")}, check=True)
        eventually(lambda: subprocess.run(["sinfo", "--clusters=far"], capture_output=True).returncode == 0)
    ts.write({"go": ""})
    assert waiter.communicate(timeout=120)[0].decode() == f"{job} succeeded\n"
