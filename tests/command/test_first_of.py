"""Falling back from real Slurm to real SSH hosts, and between two regions of the fake Vertex AI."""

import json
import random
import subprocess
import time
from pathlib import Path

import pytest

from demo import TRAIN, local_weights
from harness import BUILD, SLURM, eventually, whole_file_in_bed
from hosts import SSH, hosts, meeting_place  # noqa: F401

test_in_the_bed = whole_file_in_bed(__file__, "slurm,ssh", *SLURM, *SSH)

PLACES = ["--on", "slurm,ssh", "--hosts", "h1,h2,h3", "--patience", "1s"]
REGIONS = [
    "--on",
    "vertex:europe-west4,vertex:us-central1",
    "--project",
    "my-project",
    "--machine",
    "n1-standard-4",
    "--image",
    "i",
]


def queue():
    return subprocess.check_output(["squeue", "--noheader", "--format=%j"], text=True).split()


@pytest.fixture
def full_slurm(hosts):
    words = [
        "sbatch",
        "--parsable",
        "--job-name=other",
        "--nodes=3",
        "--exclusive",
        "--output=/dev/null",
        "--wrap=sleep 600",
    ]
    other = subprocess.check_output(words, text=True).strip()
    yield lambda: subprocess.run(["scancel", other], check=True)
    subprocess.run(["scancel", "--me"], check=True)
    eventually(lambda: not queue())


def stored(ts, job):
    return json.loads((ts.state / "jobs" / job / "record.json").read_text())


def controllers(ts):
    return [number for number, name in ts.processes().items() if name == "job-controller"]


def kill_controllers(ts):
    """A controller's child has its name until it starts a program, and may have ended by the time of the kill."""
    subprocess.run(["kill", "-9", *map(str, controllers(ts))], capture_output=True)


def test_a_region_without_quota_is_passed_over_outside_the_bed(ts, google):
    google.full_regions = {"europe-west4"}
    result = ts("run", *REGIONS, "--json")
    *lines, outcome = map(json.loads, result.out.splitlines())
    assert [line["text"] for line in lines] == ["one", "two"] and len(google.jobs) == 1
    assert "vertex:europe-west4 cannot take the job" in result.err and "started on vertex:us-central1" in result.err
    first, second = ts("status", outcome["id"]).out.splitlines()[1:]
    assert first.startswith("  1. vertex:europe-west4: left because") and "exceed quota limits" in first
    assert second == "  2. vertex:us-central1: succeeded"
    assert [job["id"] for job in ts.json("list", "--json")] == [outcome["id"]]


def test_when_all_places_are_full_nothing_is_left_outside_the_bed(ts, google):
    google.full_regions = {"europe-west4", "us-central1"}
    refusal = ts.json("run", *REGIONS, "--json", status=1)
    assert refusal["failure"] == "no_capacity" and refusal["message"].count("exceed quota limits") == 2
    assert ts.json("list", "--json") == []


def test_a_mistake_does_not_move_on_outside_the_bed(ts, google):
    run = ["run", "--on", "vertex,local", *REGIONS[2:], "--", "touch", "ran"]
    google.fault = lambda method: 400 if method == "create" else None
    assert "HTTP 400" in ts(*run, status=1).err
    google.fault, google.script = lambda method: None, [("FAILED", [])]
    assert "failed: The replica workerpool0-0 exited" in ts(*run, status=1).err
    assert "[ssh-hosts]" in ts("run", "--on", "local,ssh", "--", "touch", "ran", status=1).err
    assert not (ts.folder / "ran").exists()


def test_a_cloud_that_cannot_be_reached_is_passed_over_and_a_cap_is_only_for_prices_outside_the_bed(ts):
    ts.env.update(TRAINSPEC_ACCESS_TOKEN="any", TRAINSPEC_POLL_INTERVAL="1ms")
    ts.write({"hello": "#!/bin/sh\necho here\n"})
    flags = ["--on", "vertex,slurm,local", *REGIONS[2:], "--max-cost", "5"]
    (ts.folder / ".bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("sbatch", "sinfo", "squeue"):
            (ts.folder / ".bin" / program.name).symlink_to(program)
    assert ts("run", *flags, "--", "./hello", env={"PATH": str(ts.folder / ".bin")}).out == "[chief-0] here\n"


def test_check_takes_each_place_outside_the_bed(ts):
    job = ts("render", "--to", "json", "--machine", "n1-standard-4", "--", "true").stdout
    out = ts("check", "--on", "local,ssh", "--hosts", "a", "-", stdin=job).out
    assert "valid for local" in out and "valid for ssh" in out
    assert "nowhere not in {local," in ts("run", "--on", "local,nowhere", "--", "true", status=2).err


def test_a_program_names_its_places_and_a_launcher_takes_them_by_name_outside_the_bed(ts, google):
    ts.program, google.full_regions = BUILD / "tests/library_calls", {"europe-west4"}
    google.project.quotas = {"nvidia_l4_gpus": {None: 8}}
    assert ts("first_of").out == "quota 1 succeeded" and len(google.jobs) == 1
    assert "started on home" in ts("launch", "run").err
    assert ts("launch", "run", "--on", "far,local", "--", "echo", "here").out == "[chief-0] here\n"
    assert ts("launch", "check").out.count("valid for ") == 2


def test_with_slurm_full_the_demo_trains_on_the_hosts_and_slurm_holds_nothing_of_it(ts, hosts, full_slurm):
    arguments = ["--epochs=1", "--batch=960"]
    result = ts("run", *PLACES, "--nodes", "3", "--output-dir", "out", "--", TRAIN, *arguments)
    job = ts.json("list", "--json")[0]["id"]
    assert (
        ts("status", job).out
        == f"{job} succeeded\n  1. slurm: left because it queued for longer than 1s\n  2. ssh: succeeded\n"
    )
    assert "running: on ssh" in result.err and queue() == ["other"] and ts("logs", job).out.count("of 3: weights") == 3
    assert (hosts[0].home / "out/model/weights.f32").read_bytes() == local_weights(ts, *arguments)


def test_with_room_it_stays_on_slurm_and_keeps_no_process_here(ts, hosts):
    job = ts(
        "run",
        *PLACES[:-1],
        "1m",
        "--detach",
        "--",
        "sh",
        "-c",
        "echo $CLOUD_ML_JOB_ID $SLURMD_NODENAME; exec sleep 600",
    ).out.strip()
    eventually(lambda: stored(ts, job)["state"] == "running" and not controllers(ts))
    eventually(lambda: ts("logs", job).out == f"[chief-0] {job} n1\n")
    assert ts("cancel", job).out == f"{job} cancelled\n" and not queue() and not (hosts[0].home / ".trainspec").exists()


def test_a_detached_job_moves_by_itself_with_the_code_of_its_submit(ts, hosts, full_slurm, home_elsewhere):
    ts.write({"train.py": "print('first')"})
    job = ts("run", *PLACES[:-1], "2s", "--detach", "--", "train.py").out.strip()
    ts.write({"train.py": "print('edited')"})
    eventually(lambda: stored(ts, job)["details"].get("place") == "ssh")
    assert ts("logs", "--follow", job).out == "[chief-0] first\n"


def test_wait_picks_up_a_job_whose_controller_was_killed_and_cancel_ends_one(ts, full_slurm):
    first, second = (ts("run", *PLACES[:-1], "5s", "--detach", "--", "echo", "ran").out.strip() for _ in range(2))
    eventually(lambda: len(controllers(ts)) >= 2)
    kill_controllers(ts)
    assert len(queue()) == 3
    assert ts("cancel", second).out == f"{second} cancelled\n" and ts("wait", first).out == f"{first} succeeded\n"
    assert queue() == ["other"] and ts("logs", second).out == ""


def test_a_place_in_the_queue_is_kept_while_the_next_place_is_busy(ts, hosts, full_slurm):
    hosts[0].give_gpus(1, in_use=[0])
    job = ts("run", *PLACES, "--accelerator", "gpu:1", "--detach", "--", "true").out.strip()
    since = stored(ts, job)["details"]["attempts"][0]["queued_since"]
    eventually(lambda: stored(ts, job)["details"]["attempts"][0]["queued_since"] > since)
    full_slurm()
    ts("wait", job)
    assert ts("status", job).out.splitlines()[1:] == ["  1. slurm: succeeded"]


@pytest.mark.parametrize("seed", range(4))
def test_real_kills_at_seeded_moments_run_the_job_once(ts, full_slurm, meeting_place, seed):
    dice = random.Random(seed)
    job = ts("run", *PLACES, "--detach", "--", "sh", "-c", f"echo ran >>{meeting_place}/runs").out.strip()
    for _ in range(6):
        time.sleep(dice.uniform(0, 0.9))
        kill_controllers(ts)
        waiter = ts.start("wait", job)
        eventually(lambda: controllers(ts) or waiter.poll() is not None or stored(ts, job)["state"] == "running")
        waiter.kill()
        waiter.communicate()
    ts("wait", job)
    assert (meeting_place / "runs").read_text() == "ran\n" and queue() == ["other"]


def test_a_sweeps_trials_fall_back(ts, full_slurm):
    script = 'echo "{\\"m\\": ${1#--x=}}" > "$CLOUD_ML_HP_METRIC_FILE"'
    result = ts.json(
        "sweep",
        *PLACES,
        "--grid",
        "x=1,2",
        "--maximize",
        "m",
        "--parallel",
        "2",
        "--json",
        "--",
        "sh",
        "-c",
        script,
        "sh",
    )
    assert sorted(trial["value"] for trial in result["trials"]) == [1, 2] and queue() == ["other"]


def test_check_online_tells_when_slurm_would_start_it_and_what_it_would_refuse(ts, full_slurm):
    check = ["check", "--online", "--on", "slurm"]
    assert "Slurm expects it to start at 2" in ts(*check, "--", "true").out and queue() == ["other"]
    assert (
        "[online-refused] Slurm would refuse the job"
        in ts(*check, "--accelerator", "h100:1", "--", "true", status=1).out
    )
    assert "invalid partition" in ts(*check, "--partition", "nowhere", "--", "true", status=1).out
    assert (
        "[online-unreachable] sbatch is not on the PATH"
        in ts(*check, "--", "true", env={"PATH": "/none"}, status=1).out
    )
