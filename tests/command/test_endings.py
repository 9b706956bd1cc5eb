"""Waiting for every rank, and starting again."""

import os
import shutil
import subprocess

import pytest

from fake_node import api, evict
from harness import KUBERNETES, SLURM, by_replica, eventually, whole_file_in_bed
from platforms import RUN, node, on_each, preempt_on_slurm, running_pods  # noqa: F401

test_in_the_bed = whole_file_in_bed(__file__, "slurm,kubernetes", *SLURM, *KUBERNETES)

# It saves itself when any rank has had SIGTERM, and finishes at once if it finds that it was saved.
SAVES_AND_EXITS = """[ -e saved-$RANK ] && exec echo resumed
    trap 'touch stop' TERM; touch up-$RANK
    until [ -e stop ]; do sleep 0.1; done 2>/dev/null
    touch saved-$RANK; until [ -e saved-0 -a -e saved-1 ]; do sleep 0.1; done 2>/dev/null; exit 134"""


def both_are_up(ts):
    return len(list(ts.folder.glob("up-*"))) == 2


@on_each
def test_a_rank_that_needs_12_seconds_more_than_the_chief_saves_its_shard(ts, platform):
    result = ts(
        *RUN[platform], "--nodes", "2", "--grace", "2s", "--", "sh", "-c", "[ $RANK = 0 ] || { sleep 12; touch shard; }"
    )
    assert (ts.folder / "shard").exists() and result.err.endswith(" succeeded\n")
    assert "running: the chief has finished; waiting up to 5m for worker-0\n" in result.err


@on_each
def test_a_rank_that_had_to_be_stopped_is_named_even_if_it_then_exits_with_0(ts, platform):
    script = ["--", "sh", "-c", "trap 'exit 0' TERM; [ $RANK != 2 ] || while :; do sleep 0.1; done"]
    error = ts(*RUN[platform], "--nodes", "3", "--grace", "1s", "--wait-for-ranks", "3s", *script, status=1).err
    assert "failed: worker-1 had to be stopped 3s after the chief had finished" in error
    error = ts(*RUN[platform], "--nodes", "3", "--wait-for-ranks", "0", *script).err
    assert error.endswith("succeeded: worker-1 had to be stopped after the chief had finished\n")
    eventually(lambda: not ts.processes())


@on_each
def test_a_job_with_parameter_servers_ends_with_its_chief(ts, platform):
    error = ts(*RUN[platform], "--workers", "1", "--ps", "1", "--", "sh", "-c", "[ $RANK = 0 ] || exec sleep 600").err
    assert error.endswith(" succeeded: worker-0 had to be stopped after the chief had finished\n")
    assert "waiting" not in error


@on_each
def test_the_evaluator_is_waited_for_and_one_that_polls_for_ever_is_named(ts, platform):
    def with_evaluator(script, *flags):
        job = ts.job_file({"chief": {}, "evaluator": {}}, "any", image=None)
        return ts(*RUN[platform], job, *flags, "--", "sh", "-c", f"[ $RANK = 0 ] || {{ {script}; }}").err

    assert with_evaluator("sleep 9; touch score").endswith(" succeeded\n") and (ts.folder / "score").exists()
    error = with_evaluator("exec sleep 600", "--wait-for-ranks", "2s")
    assert error.endswith(" succeeded: evaluator-0 had to be stopped after the chief had finished\n")


@on_each
def test_retries_start_every_rank_again_and_have_a_limit(ts, platform):
    script = """n=$TRAINSPEC_RESTART_COUNT; echo run $n; touch $1-$n-$RANK
        until [ -e $1-$n-0 -a -e $1-$n-1 ]; do sleep 0.1; done
        [ $n = $1 ] && exit; [ $RANK = 1 ] && exit 3; exec sleep 600"""
    flags = [*RUN[platform], "--nodes", "2", "--retries", "2", "--", "sh", "-c", script, "sh"]
    result = ts(*flags, "2")
    runs = {name: [line for line in lines if line.startswith("run")] for name, lines in by_replica(result.out).items()}
    assert runs["chief-0"] == runs["worker-0"] == ["run 0", "run 1", "run 2"]
    assert result.err.endswith(" succeeded (attempt 3)\n")
    assert ts.json("status", "--json", result.err.splitlines()[-1].split()[0])["attempt"] == 3
    assert ts(*flags, "3", status=1).err.endswith(" failed (attempt 3): worker-0 exited with status 3\n")


@on_each
def test_a_job_in_a_later_attempt_says_why_and_is_not_retried_after_a_cancel(ts, platform):
    script = "[ $TRAINSPEC_RESTART_COUNT = 1 ] || exit 5; touch up; exec sleep 600"
    job = ts(*RUN[platform], "--detach", "--in-place", "--retries", "9", "--", "sh", "-c", script).out.strip()
    waiter = ts.start("wait", job)
    eventually(
        lambda: "running (attempt 2): it was started again because chief-0 exited with status 5"
        in ts("status", job).out
    )
    eventually(lambda: ts("status", job) and (ts.folder / "up").exists())
    assert ts("cancel", job).out == f"{job} cancelled (attempt 2)\n"
    waiter.communicate(timeout=60)
    eventually(lambda: not ts.processes())


@pytest.mark.parametrize("platform", ["local", "kubernetes"])
def test_the_time_limit_is_for_all_attempts_together(ts, platform):
    error = ts(*RUN[platform], "--retries", "99", "--timeout", "5s", "--", "sh", "-c", "sleep 1; exit 1", status=1).err
    assert "it ran past its time limit" in error.splitlines()[-1]


def test_a_job_that_slurm_preempts_with_a_grace_time_saves_and_is_queued_again(ts):
    launcher = ts.start(
        *RUN["slurm"], "--partition", "spare", "--nodes", "2", "--in-place", "--", "sh", "-c", SAVES_AND_EXITS
    )
    eventually(lambda: both_are_up(ts))
    preempt_on_slurm()
    log, errors = launcher.communicate(timeout=240)
    assert log.count(b"resumed") == 2 and errors.endswith(b" succeeded (attempt 2)\n")


# As Lightning and Hugging Face's Trainer do, it exits with 0 on SIGTERM. It finishes if it is started again.
EXITS_WITH_0 = """[ -e stopped ] && exec echo resumed
    trap 'touch stopped; exit 0' TERM; echo up; while :; do sleep 0.1; done 2>/dev/null"""


def start_on_slurm(ts, *flags):
    record = ts.json(*RUN["slurm"], "--detach", "--json", *flags, "--", "sh", "-c", EXITS_WITH_0)
    eventually(lambda: "up" in ts("logs", record["id"]).out)
    return record["id"], record["details"]["job_id"]


def test_an_exit_with_0_after_slurms_warning_is_no_success(ts):
    job, _ = start_on_slurm(ts, "--timeout", "10m", "--warning", "599s")
    later = ts(*RUN["slurm"], "--detach", "--after", job, "--", "true").out.strip()
    assert ts("wait", job, status=1).out == f"{job} failed: it ran past its time limit\n"
    assert "cancelled: it waited for" in ts("wait", later, status=1).out and (ts.folder / "stopped").exists()


def test_with_requeues_it_goes_on_after_the_time_limit(ts):
    job, number = start_on_slurm(ts, "--requeues", "1")
    subprocess.run(["scancel", "--batch", "--signal=USR1", number], check=True)
    assert ts("wait", job).out == f"{job} succeeded\n" and "resumed" in ts("logs", job).out


def test_a_users_filters_for_slurms_commands_hide_neither_the_warning_nor_a_cancel(ts):
    ts.env.update(SCANCEL_PARTITION="mixed", SQUEUE_PARTITION="mixed")
    job, number = start_on_slurm(ts, "--requeues", "1")
    subprocess.run(["scancel", "--batch", "--signal=USR1", number], check=True)
    eventually(lambda: "resumed" in ts("logs", job).out, 90)
    assert ts("wait", job).out == f"{job} succeeded\n"
    endless = ts(*RUN["slurm"], "--detach", "--", "sleep", "600").out.strip()
    assert ts("cancel", endless).out == f"{endless} cancelled\n"


@pytest.mark.parametrize(
    "restart, outcome", [("replica", ("succeeded", None, 2)), ("never", ("failed", "preempted", 1))]
)
def test_an_exit_with_0_on_a_preemption_starts_the_job_again_if_it_may(ts, restart, outcome):
    job, _ = start_on_slurm(ts, "--partition", "spare", "--restart", restart)
    preempt_on_slurm()
    status = ts.json("wait", job, "--json", status=None)
    assert (status["state"], status["cause"], status["attempt"]) == outcome


def cause_under_an_unseen_preemption(ts, script):
    """This scontrol tells of a preemption whose signal has reached only the program, at the times that the script has
    written: one for each component of a heterogeneous job."""
    ts.write(
        {"bin/scontrol": f'#!/bin/sh\n{shutil.which("scontrol")} "$@"; cat {ts.folder}/preemption 2>/dev/null; true\n'}
    )
    flags = ["--json", "--detach", "--in-place", "--restart", "never", "--", "sh", "-c", script]
    job = ts.json(*RUN["slurm"], *flags, env={"PATH": f"{ts.folder}/bin:{os.environ['PATH']}"})["id"]
    status = ts.json("wait", job, "--json", status=None)
    assert status["state"] == "failed"
    return status["cause"]


@pytest.mark.parametrize("components, code", [(1, 0), (2, 0), (1, 134), (1, 143)])
def test_an_exit_is_a_preemption_even_if_it_comes_before_the_task_has_seen_the_signal(ts, components, code):
    script = "date +PreemptTime=%FT%T >>preemption; " * components + f"sleep 0.1; exit {code}"
    assert cause_under_an_unseen_preemption(ts, script) == "preempted"


def test_a_crash_before_the_preemption_stays_a_crash(ts):
    assert (
        cause_under_an_unseen_preemption(ts, "date -d '1 min' +PreemptTime=%FT%T >preemption; exit 134") == "user_code"
    )


def test_the_files_of_a_job_that_scancel_ends_are_moved_with_nobody_looking(ts):
    _, number = start_on_slurm(ts)
    subprocess.run(["scancel", number], check=True)
    eventually(lambda: (ts.folder / "stopped").exists())


@pytest.mark.parametrize("partition, limit", [("debug", "13:00"), ("brief", "10:00")])
def test_a_job_gets_its_whole_timeout_before_the_warning_where_the_partition_allows(ts, partition, limit):
    job, number = start_on_slurm(ts, "--timeout", "10m", "--partition", partition)
    assert (
        subprocess.check_output(["squeue", "--noheader", "--format=%l", "--jobs", number], text=True).strip() == limit
    )
    assert "#SBATCH --signal=B:USR1@120\n" in (ts.state / "jobs" / job / "job.sh").read_text()
    ts("cancel", job)


def test_after_one_pods_eviction_the_cluster_itself_starts_all_again(ts):
    job = ts(*RUN["kubernetes"], "--detach", "--nodes", "2", "--", "sh", "-c", SAVES_AND_EXITS).out.strip()
    eventually(lambda: both_are_up(ts) and len(running_pods()) == 2)
    evict(running_pods()[1])
    eventually(lambda: [item["status"].get("succeeded") for item in api("/apis/batch/v1/jobs")["items"]] == [1, 1], 90)
    assert {item["spec"]["backoffLimitPerIndex"] for item in api("/apis/batch/v1/jobs")["items"]} == {3}
    assert ts("wait", job).out == f"{job} succeeded (attempt 2)\n" and ts("logs", job).out.count("resumed") == 2


def test_a_pod_on_a_lost_node_does_not_hold_up_the_next_attempt(ts, node):  # noqa: F811
    script = "[ $TRAINSPEC_RESTART_COUNT = 1 ] || exec sleep 600"
    quick = '{"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}}'
    launcher = ts.start(
        *RUN["kubernetes"], "--nodes", "2", "--retries", "1", "--overlay", quick, "--", "sh", "-c", script
    )
    pod = eventually(lambda: running_pods()[1:])[0]
    node.lose(pod)
    evict(pod)  # As the control plane does once a node has been silent for some minutes.
    assert launcher.communicate(timeout=120)[1].endswith(b" succeeded (attempt 2)\n")
