"""Cancels and lost hosts over real SSH, with full disks and dead supervisors."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import IN_BED, eventually, whole_file_in_bed
from hosts import BED, ON_SSH, SSH, hosts  # noqa: F401

test_in_the_bed = whole_file_in_bed(__file__, "ssh", *SSH)
pytestmark = pytest.mark.usefixtures(*["hosts", "home_elsewhere"] * IN_BED)

RUN = ["run", *ON_SSH, "--grace", "1s", "--lost-after", "2s", "--detach"]
NOTE_AND_WAIT = ["--", "sh", "-c", "echo $TRAINSPEC_RESTART_COUNT >>~/attempts; echo up; exec sleep 600"]


def started(ts, *words, lines=1):
    job = ts(*RUN, *words).out.strip()
    eventually(lambda: len(ts("logs", job).out.splitlines()) >= lines)
    return job


def kill_supervisor(ts):
    for number, name in ts.processes().items():
        if name == "ssh-supervisor":
            os.kill(number, signal.SIGKILL)
    eventually(lambda: "ssh-supervisor" not in ts.processes().values())


def test_a_cancel_on_a_full_disk_starts_no_second_attempt(ts, hosts):
    ts.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", ts.state], check=True)
    job = started(ts, "--retries", "2", *NOTE_AND_WAIT)
    subprocess.run(["cp", "/dev/zero", ts.state / "filler"], capture_output=True)
    assert ts("cancel", job).out == f"{job} cancelled\n"
    assert ts("wait", job, status=1).out == f"{job} cancelled\n"
    assert (hosts[0].home / "attempts").read_text() == "0\n" and "sleep" not in hosts[0].processes()
    subprocess.run(["umount", "--lazy", ts.state], check=True)


def test_a_cancel_outlasts_the_supervisor_that_it_was_sent_to(ts, hosts):
    job = started(ts, "--retries", "2", *NOTE_AND_WAIT)
    (supervisor,) = [number for number, name in ts.processes().items() if name == "ssh-supervisor"]
    os.kill(supervisor, signal.SIGSTOP)
    cancel = ts.start("cancel", job)
    eventually(lambda: (ts.state / "jobs" / job / "stop-sent").exists())
    cancel.kill()
    cancel.communicate()
    kill_supervisor(ts)
    eventually(lambda: ts("status", job).out == f"{job} cancelled\n")
    assert (hosts[0].home / "attempts").read_text() == "0\n" and "sleep" not in hosts[0].processes()


def test_a_job_is_not_cancelled_until_every_host_has_confirmed_it(ts, hosts):
    job = started(ts, "--nodes", "2", *NOTE_AND_WAIT, lines=2)
    hosts[1].link("down")
    assert "h2 has not confirmed the cancel" in ts("cancel", job, status=1).err
    kill_supervisor(ts)  # The laptop restarts.
    assert ts.json("status", job, "--json")["state"] == "running"
    assert f"{job} is kept" in ts("rm", job, status=1).err and "sleep" in hosts[1].processes()
    kill_supervisor(ts)
    hosts[1].link("up")
    eventually(lambda: ts("status", job).out == f"{job} cancelled\n")
    assert "sleep" not in hosts[1].processes()


def test_rm_stops_what_a_lost_host_still_runs(ts, hosts):
    job = started(ts, "--nodes", "2", *NOTE_AND_WAIT, lines=2)
    hosts[1].link("down")
    assert "worker-0 was lost" in ts("wait", job, status=1).out
    kill_supervisor(ts)
    hosts[1].link("up")
    assert "sleep" in hosts[1].processes()
    ts("rm", job)
    assert "sleep" not in hosts[1].processes()


def test_only_wait_starts_the_next_attempt_of_a_job_whose_supervisor_has_gone(ts, hosts):
    script = "echo $TRAINSPEC_RESTART_COUNT | tee -a ~/attempts; until [ -e ~/go ]; do sleep 0.1; done"
    job = started(ts, "--retries", "1", "--", "sh", "-c", script + "; [ $TRAINSPEC_RESTART_COUNT = 1 ]")
    later = ts("run", "--detach", "--after", job, "--", "true").out.strip()
    kill_supervisor(ts)
    hosts[0].write("go", "")
    eventually(lambda: f"run: wait {job}" in ts("status", later).err)
    eventually(lambda: f"run: wait {job}" in ts("status", job).err)
    ts("list")
    assert (hosts[0].home / "attempts").read_text() == "0\n"
    assert "succeeded (attempt 2)" in ts("wait", job).out


@pytest.mark.parametrize("verb, status", [("wait", 1), ("cancel", 0)])
def test_a_host_that_returns_with_an_empty_home_is_lost(ts, hosts, verb, status):
    job = started(ts, "--retries", "1", *NOTE_AND_WAIT)
    kill_supervisor(ts)
    hosts[0].switch_off()
    shutil.rmtree(hosts[0].home / ".trainspec")
    hosts[0].switch_on()
    said = {"wait": "failed: chief-0 was lost: its host h1 no longer has the job's folder", "cancel": "cancelled"}
    assert ts(verb, job, status=status).out == f"{job} {said[verb]}\n"


def test_a_hosts_full_disk_is_named(ts, hosts):
    folder = subprocess.check_output(["ssh", "h1", "mkdir .trainspec; realpath .trainspec"], text=True).strip()
    enter = ["nsenter", "--mount", "--target", (BED / "h1.pid").read_text().strip()]
    subprocess.run(
        [*enter, "mount", "-t", "tmpfs", "-o", f"size=1m,uid={hosts[0].home.stat().st_uid}", "none", folder], check=True
    )
    job = ts(*RUN, "--", "sh", "-c", "cp /dev/zero $AIP_MODEL_DIR/large").out.strip()
    said = ts("wait", job, status=1).out
    hosts[0].switch_off()  # The mount goes with the host.
    assert "its host h1 has a full disk" in said
