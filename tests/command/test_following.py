"""Following and stopping jobs on real Slurm and Kubernetes, when something else is wrong."""

import json
import shutil
import signal

import pytest

from harness import BUILD, KUBERNETES, SLURM, eventually, whole_file_in_bed
from platforms import RUN, node, on_each  # noqa: F401
from fake_node import api

test_in_the_bed = whole_file_in_bed(__file__, "slurm,kubernetes", *SLURM, *KUBERNETES)

# What Slurm 22.05 says when its controller is down.
DOWN = "echo 'slurm_load_jobs error: Unable to contact slurm controller (connect failure)' >&2; exit 1"
SLEEPS = ["--", "sh", "-c", "echo up; exec sleep 600"]


def wrap(ts, programs, first=":"):
    """Has each program note its call in the file `calls`, and run some shell code before the real one."""
    for program in programs:
        real = shutil.which(program, path=ts.env["PATH"])
        ts.write(
            {f"wrapped/{program}": f'#!/bin/sh\necho "{program} $1" >>{ts.folder}/calls\n{first}\nexec {real} "$@"'}
        )
    return {"PATH": f"{ts.folder}/wrapped:{ts.env['PATH']}"}


def calls(ts):
    return (ts.folder / "calls").read_text().splitlines()


def running(ts, platform, *words):
    job = ts(*RUN[platform], "--detach", *words, *SLEEPS).out.strip()
    eventually(lambda: "up" in ts("logs", job).out and "running" in ts("status", job).out)
    return job


def stored_state(ts, job):
    return json.loads((ts.state / "jobs" / job / "record.json").read_text())["state"]


def test_a_job_on_another_slurm_cluster_is_left_alone(ts):
    job = running(ts, "slurm")
    ts.write({"b/squeue": "#!/bin/sh\n", "b/scontrol": "#!/bin/sh\necho 'ClusterName             = other'"})
    on_b = {"PATH": f"{ts.folder}/b:{ts.env['PATH']}"}
    (listed,) = ts.json("list", "--json", env=on_b)
    assert (listed["state"], listed["stale"], stored_state(ts, job)) == ("running", True, "running")
    assert "on the Slurm cluster test; cancel it there" in ts("cancel", job, env=on_b, status=1).err
    assert "cannot be seen from here" in ts("wait", job, env=on_b, status=1).err
    assert ts("cancel", job).out == f"{job} cancelled\n"


def test_a_job_on_another_kubernetes_cluster_with_the_same_context_is_left_alone(ts):
    job = running(ts, "kubernetes")
    other = """case $1 in get) exec echo '{"items": []}';; config) exec echo '{"clusters": []}';; esac"""
    assert ts.json("status", "--json", job, env=wrap(ts, ["kubectl"], other))["stale"]
    assert stored_state(ts, job) == "running" and ts("cancel", job).out == f"{job} cancelled\n"


@pytest.mark.parametrize("platform", ["slurm", "kubernetes"])
def test_a_job_stops_although_the_disk_is_full(ts, platform):
    job = running(ts, platform)
    ts.write({"counter": ""})
    full = {"FAULT": "full", "FAULT_AT": "1", "FAULT_COUNTER": ts.folder / "counter", "FAULT_PROGRAM": ts.program}
    result = ts("cancel", job, env={"LD_PRELOAD": BUILD / "tests/libfaulty_disk.so", **full})
    assert result.out.startswith(f"{job} cancelled") and f"the status of {job} was not stored" in result.err
    eventually(lambda: not ts.processes())
    assert ts("status", job).out == f"{job} cancelled\n"


def test_ctrl_c_while_slurms_controller_is_down(ts):
    path = wrap(ts, ["squeue", "scancel"], f"if [ -e {ts.folder}/down ]; then {DOWN}; fi")
    script = "echo up; until [ -e more ]; do sleep 0.1; done; echo more; exec sleep 600"
    launcher = ts.start(*RUN["slurm"], "--in-place", "--", "sh", "-c", script, env=path)
    assert launcher.stdout.readline() == b"[chief-0] up\n"
    ts.write({"down": ""})
    launcher.send_signal(signal.SIGINT)
    assert any(b"still trying" in line for line in launcher.stderr)
    ts.write({"more": ""})
    assert launcher.stdout.readline() == b"[chief-0] more\n"
    (ts.folder / "down").unlink()
    assert launcher.communicate(timeout=120)[1].endswith(b" cancelled\n")


def test_list_tries_a_platform_that_is_down_once_and_marks_its_states(ts):
    jobs = [ts(*RUN["slurm"], "--detach", *SLEEPS).out.strip() for _ in range(4)]
    result = ts("list", env=wrap(ts, ["squeue", "scontrol"], DOWN))
    assert len(calls(ts)) == 1 and result.out.count("queued?") == 4 and result.err.count("Unable to contact") == 1
    assert [ts("cancel", job).out for job in jobs] == [f"{job} cancelled\n" for job in jobs]


@pytest.mark.parametrize("platform, program", [("slurm", "squeue"), ("kubernetes", "kubectl")])
def test_one_question_covers_all_jobs(ts, platform, program):
    jobs = [running(ts, platform) for _ in range(3)]
    assert [job["state"] for job in ts.json("list", "--json", env=wrap(ts, [program]))] == ["running"] * 3
    assert len(calls(ts)) == 1
    assert [ts("cancel", job).out for job in jobs] == [f"{job} cancelled\n" for job in jobs]


def test_a_sweep_of_40_trials_at_once_asks_slurm_once_a_poll(ts):
    words = ["sweep", "--on", "slurm", "--integer", "x=1:40", "--parallel", "40", "--maximize", "m"]
    words += ["--", "sh", "-c", "exec sleep 60{{x}}"]
    ts.write({"calls": ""})
    launcher = ts.start(*words, env={**wrap(ts, ["squeue", "sbatch"]), "TRAINSPEC_POLL_INTERVAL": "3s"})
    eventually(lambda: calls(ts).count("squeue --noheader"), 120)
    assert len(ts.json("list", "--json")) == 40 and calls(ts).count("squeue --noheader") < 20
    launcher.send_signal(signal.SIGINT)
    launcher.communicate(timeout=120)
    assert {job["state"] for job in ts.json("list", "--json")} == {"cancelled"}


def test_many_pods_are_followed_a_few_at_a_time_and_the_stop_goes_out_before_any_log_is_read(ts):
    job = ts(*RUN["kubernetes"], "--detach", "--nodes", "24", *SLEEPS).out.strip()
    eventually(lambda: [pod["status"]["phase"] for pod in api("/api/v1/pods")["items"]] == ["Running"] * 24, 120)
    path = wrap(ts, ["kubectl"])
    follower = ts.start("logs", "--follow", job, env=path)
    assert len({follower.stdout.readline() for _ in range(24)}) == 24
    follower.kill()
    follower.wait()
    assert max(poll.count("logs") for poll in "".join(calls(ts)).split("get")) == 8
    (ts.folder / "calls").unlink()
    ts("cancel", job, env=path)
    assert [call for call in calls(ts) if call != "kubectl logs"][:2] == ["kubectl get", "kubectl delete"]
    assert calls(ts).index("kubectl delete") < calls(ts).index("kubectl logs")


def test_a_pods_times_may_have_an_offset(ts):
    job = running(ts, "kubernetes")
    lines = ["2026-12-26T13:00:00.5+01:00 one", "2026-12-26T13:00:01.5+01:00 two"]
    # As the kubelet does, it leaves out the lines before --since-time.
    kubelet = f"""[ $1 = logs ] && case "$*" in
        *--since-time=2026-12-26T12:00:0[01]*) printf '%s\\n' '{lines[0]}' '{lines[1]}'; exit;;
        *--since-time*) exit;;
        *) exec echo '{lines[0]}';; esac"""
    follower = ts.start("logs", "--follow", job, env=wrap(ts, ["kubectl"], kubelet))
    assert [follower.stdout.readline() for _ in lines] == [b"[chief-0] one\n", b"[chief-0] two\n"]
    ts("cancel", job)


@pytest.mark.parametrize("reference, value", [("file:key", b"a\rb\r\nc"), ("env:VALUE", b"a\rb\n")])
def test_a_secret_arrives_whole_on_slurm(ts, reference, value):
    ts.write({"key": b"\xef\xbb\xbfa\rb\r\nc\r\n"})
    ts(
        *RUN["slurm"],
        "--secret",
        f"KEY={reference}",
        "--",
        "sh",
        "-c",
        'printf %s "$KEY" >got',
        env={"VALUE": "a\rb\n"},
    )
    assert (ts.folder / "got").read_bytes() == value


@on_each
def test_a_crash_has_the_users_code_as_its_cause(ts, platform):
    assert (
        json.loads(ts(*RUN[platform], "--json", "--", "false", status=1).out.splitlines()[-1])["cause"] == "user_code"
    )


@pytest.mark.parametrize(
    "platform, program, said, failure",
    [
        ("slurm", "sbatch", "sbatch: error: Batch job submission failed: Invalid partition name specified", "refused"),
        ("slurm", "sbatch", "sbatch: error: QOSMaxSubmitJobPerUserLimit", "no_capacity"),
        ("slurm", "sbatch", "sbatch: error: Batch job submission failed: Socket timed out on send/recv", "unknown"),
        ("kubernetes", "kubectl", "Error from server (Forbidden): error when creating: exceeded quota", "no_capacity"),
        ("kubernetes", "kubectl", "error when creating: context deadline exceeded", "unknown"),
    ],
)
def test_a_failed_submit_tells_its_kind_in_json(ts, platform, program, said, failure):
    path = wrap(ts, [program], f"[ $1 = config ] || {{ echo '{said}' >&2; exit 1; }}")
    answer = ts.json(*RUN[platform], "--json", "--", "true", env=path, status=1)
    assert answer["failure"] == failure and said in answer["message"]
    assert [path.name for path in ts.state.glob("jobs/*")] == ([answer["id"]] if failure == "unknown" else [])
