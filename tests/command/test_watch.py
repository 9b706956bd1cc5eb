"""`watch` and `status` in a real terminal, and `watch` without one."""

import re
import shlex
import subprocess

import pytest

from harness import REPORTING, eventually, need

BUSY = f"{REPORTING} 300; printf 'last \\033[31mwords\\033[2J of %s\\n' $RANK; until [ -e stop ]; do :; done"


class Terminal:
    def __init__(self, ts, columns, rows):
        need("tmux")
        self.ts = ts
        ts.env["SHELL"] = "/bin/sh"  # The account's own may be nologin.
        self.tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), "PS1='$ ' bash --norc")

    def tmux(self, *words):
        start = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"]
        return subprocess.check_output([*start, *words], cwd=self.ts.folder, env=self.ts.env, text=True)

    def type(self, *words):
        self.tmux("send-keys", shlex.join([str(self.ts.program), *words]) + "; echo status=$?", "Enter")

    def showing(self, pattern):
        return eventually(lambda: re.search(pattern, screen := self.tmux("capture-pane", "-p")) and screen)

    def modes(self):
        return self.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}").split()


@pytest.mark.parametrize("columns, rows", [(40, 16), (140, 45)])
def test_a_job_is_shown_and_ctrl_c_restores_the_terminal(ts, columns, rows):
    job = ts("run", "--detach", "--name", "mnist", "--nodes", "2", "--", "sh", "-c", BUSY).out.strip()
    terminal = Terminal(ts, columns, rows)
    terminal.tmux("send-keys", "echo be''fore", "Enter")
    terminal.type("watch", job)
    screen = terminal.showing(r"(?s)worker-0 +running +[1-9]\d*% +[\d.]+ [kM]B.*loss.*█.*last words of \d")
    assert screen.startswith(f"{job} running\nmnist, on local, attempt 1, ") and "before" not in screen
    assert terminal.modes() == ["1", "0", "0"]

    terminal.tmux("resize-window", "-x", "60", "-y", "20")
    terminal.showing(r"REPLICA    STATE      CPU   MEMORY  GPU\n")
    terminal.tmux("send-keys", "C-c")
    assert "loss" not in terminal.showing("status=0") and terminal.modes() == ["0", "1", "1"]
    assert "before" in terminal.tmux("capture-pane", "-p", "-S", "-") and ts("status", job).out == f"{job} running\n"


def test_gpu_use_is_that_of_the_replicas_own_processes(ts):
    smi = "#!/bin/sh\ncase $1 in --query-gpu=*) echo 'GPU-a, 87';; *) echo \"$(cat pid), GPU-a, 2048\"; echo '1, GPU-a, 9';; esac"
    ts.write({"bin/nvidia-smi": smi})
    ts.env["PATH"] = f"{ts.folder}/bin:{ts.env['PATH']}"
    job = ts(
        "run", "--detach", "--nodes", "2", "--", "sh", "-c", "[ $RANK = 0 ] || echo $$ >pid; exec sleep 600"
    ).out.strip()
    terminal = Terminal(ts, 100, 20)
    terminal.type("watch", job)
    assert re.search(r"chief-0 .* - +-\n", terminal.showing(r"worker-0 .* 87% +2.1 GB"))


def test_all_jobs_and_a_sweeps_trials(ts):
    gate = ["--in-place", "--", "sh", "-c", "until [ -e stop ]; do sleep 0.1; done; echo {{depth}}"]
    sweep = ts("sweep", "--detach", "--grid", "depth=1,2", *gate).out.strip()
    terminal = Terminal(ts, 100, 20)
    terminal.type("watch")
    terminal.showing(f"{sweep}-1 +running +on local")
    terminal.tmux("send-keys", "C-c")
    terminal.showing("status=0")
    terminal.type("watch", sweep)
    terminal.showing(r"trial +depth +state +job\n1 +\d +running .*\n2 +\d +queued")
    ts.write({"stop": ""})
    terminal.showing(r"2 +\d +succeeded .*\nstatus=0")


def test_on_a_terminal_status_tells_the_rest_and_the_failing_replicas_last_lines(ts):
    script = f"if [ $RANK = 0 ]; then {REPORTING} 4; touch up; exec sleep 600; fi; until [ -e up ]; do sleep 0.1; done; seq 12; exit 3"
    ts("run", "--name", "mnist", "--nodes", "2", "--", "sh", "-c", script, status=1)
    terminal = Terminal(ts, 200, 30)
    terminal.type("status", "mnist")
    screen = terminal.showing("status=0")
    assert (
        "failed: worker-0 exited with status 3\n  mnist, on local, attempt 1, " in screen and "0.25 at step 4" in screen
    )
    assert re.findall(r"\[(.*-0)\] (.*)", screen) == [("worker-0", str(number)) for number in range(3, 13)]


def test_the_cost_so_far_is_the_hourly_price_for_that_time(ts, google):
    google.script = [("RUNNING", ["up"])]
    flags = "--on vertex --image i --project my-project --machine a2-highgpu-8g".split()
    hourly = ts.json("check", "--json", *flags)["estimates"][0]["on_demand_usd_per_hour"]
    job = ts("run", "--detach", *flags).out.strip()
    google.jobs[0].update(state="JOB_STATE_SUCCEEDED", startTime="2026-01-01T00:00:00Z", endTime="2026-01-01T02:30:00Z")
    terminal = Terminal(ts, 100, 30)
    terminal.type("status", job)
    screen = terminal.showing("status=0")
    assert f", about {2.5 * hourly:.2f} USD" in screen
    assert f"known as  {google.jobs[0]['name'].rpartition('/')[2]}\n" in screen


def test_without_a_terminal_it_prints_plain_lines_and_exits_with_the_outcome(ts):
    job = ts("run", "--detach", "--", "sh", "-c", f"{REPORTING} 4; exit 3").out.strip()
    out = ts("watch", job, status=1).out
    assert "[chief-0] done\n" in out and "loss 0.25 at step 4\n" in out and "\x1b" not in out
    assert out.endswith(f"{job} failed: chief-0 exited with status 3\n")
    assert "no job is queued or running" in ts("watch").err
