"""A job on real Slurm is preempted with a grace time, saves, and ends by itself in its next run.

Slurm 24.11 takes the end of that run for a preemption too, so these tests matter most in test_slurm_24.py.
"""

import shutil
import subprocess

from harness import SLURM, eventually, whole_file_in_bed
from platforms import preempt_on_slurm

test_in_the_bed = whole_file_in_bed(__file__, "slurm", *SLURM)

PARTITIONS = {"REQUEUE": "spare", "CANCEL": "scavenger"}  # By their PreemptMode.

# Its arguments are its name, its exit status on SIGTERM, and its exit status when it has resumed.
TRAINER = """[ $RANK != 0 ] || echo run >>$1.runs
    [ -e $1.saved ] && exit $3
    trap "touch $1.saved; exit $2" TERM; [ $RANK != $((WORLD_SIZE - 1)) ] || touch $1.up
    while :; do sleep 0.1; done 2>/dev/null"""


def submit(ts, name, *words, **options):
    run = ["run", "--on", "slurm", "--detach", "--json", "--in-place", "--name", name]
    return ts.json(*run, *words, **options)["details"]["job_id"]


def submit_trainer(ts, name, mode, on_sigterm, at_end, *flags, **options):
    command = ["sh", "-c", TRAINER, "sh", name, str(on_sigterm), str(at_end)]
    number = submit(ts, name, "--partition", PARTITIONS[mode], *flags, "--", *command, **options)
    eventually((ts.folder / f"{name}.up").exists)
    return number


def restarts(number):
    words = ["squeue", "--noheader", "--all", "--states=all", "--Format=RestartCnt", "--jobs", number]
    return int(subprocess.check_output(words))


def outcome(ts, name):
    status = ts.json("wait", name, "--json", status=None)
    return status["state"], status["cause"], status["attempt"], (ts.folder / f"{name}.runs").read_text().count("run")


def test_the_outcome_of_the_run_after_a_preemption_stands(ts):
    """A requeue takes Slurm a quarter of a minute, so one preemption serves all cases."""
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "200ms"
    numbers = []
    for mode in PARTITIONS:
        numbers.append(submit_trainer(ts, f"saves-{mode}", mode, 134, 0))
        numbers.append(submit_trainer(ts, f"exits-with-0-{mode}", mode, 0, 0))
        numbers.append(submit_trainer(ts, f"crashes-{mode}", mode, 134, 3))
        submit_trainer(ts, f"never-{mode}", mode, 0, 0, "--restart", "never")
        for earlier in (f"saves-{mode}", f"crashes-{mode}", f"never-{mode}"):
            submit(ts, f"after-{earlier}", "--after", earlier, "--", "sh", "-c", f"echo run >>after-{earlier}.runs")
    two_kinds = ts.job_file({"chief": {"cpu_cores": 1}, "workers": {"cpu_cores": 2}}, "any", image=None)
    submit_trainer(ts, "heterogeneous", "REQUEUE", 134, 0, two_kinds)
    after_all = ["--after=heterogeneous", "--after=saves-CANCEL", "--after=saves-REQUEUE", two_kinds]
    submit(ts, "after-all", *after_all, "--", "sh", "-c", "[ $RANK != 0 ] || echo run >>after-all.runs")
    # A site's job_submit plugin may refuse every update of a job.
    ts.write({"bin/scontrol": f'#!/bin/sh\n[ "$1" != update ] && exec {shutil.which("scontrol")} "$@"'})
    submit_trainer(ts, "no-updates", "REQUEUE", 134, 0, env={"PATH": f"{ts.folder}/bin:{ts.env['PATH']}"})
    # Slurm calls a job SIGNALING for the first moments of a preemption. These tools make that state last.
    for tool in ("scontrol", "squeue"):
        ts.write({f"slow/{tool}": f'#!/bin/sh\n{shutil.which(tool)} "$@" | sed s/RUNNING/SIGNALING/'})
    submit_trainer(ts, "signaling", "CANCEL", 134, 0, env={"PATH": f"{ts.folder}/slow:{ts.env['PATH']}"})
    preferences = {"SQUEUE_PARTITION": "debug", "SLURM_TIME_FORMAT": "%a %T"}
    submit_trainer(ts, "preferences", "CANCEL", 0, 0, env=preferences)

    preempt_on_slurm()
    eventually(lambda: not subprocess.check_output(["squeue", "--noheader", "--all"]), 240)

    for mode in PARTITIONS:
        assert outcome(ts, f"saves-{mode}") == ("succeeded", None, 2, 2)
        assert outcome(ts, f"exits-with-0-{mode}") == ("succeeded", None, 2, 2)
        assert outcome(ts, f"crashes-{mode}") == ("failed", "user_code", 2, 2)
        assert outcome(ts, f"never-{mode}") == ("failed", "preempted", 1, 1)
        assert outcome(ts, f"after-saves-{mode}") == ("succeeded", None, 1, 1)
        for later in (f"after-crashes-{mode}", f"after-never-{mode}"):
            assert ts.json("status", later, "--json")["state"] == "cancelled"
            assert not (ts.folder / f"{later}.runs").exists()
    assert outcome(ts, "heterogeneous") == ("succeeded", None, 2, 2)
    assert outcome(ts, "after-all") == ("succeeded", None, 1, 1)
    others = ("no-updates", "signaling", "preferences")
    assert [outcome(ts, name) for name in others] == [("succeeded", None, 2, 2)] * 3
    assert [restarts(number) for number in numbers] == [1] * 6
