"""Three hosts with a real sshd each, which share no folder."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from demo import TRAIN, local_weights
from harness import AWKWARD, CONTAINERS, IN_BED, ROOT, by_replica, conda_program, eventually, whole_file_in_bed
from hosts import ON_SSH, SSH, hosts  # noqa: F401

test_in_the_bed = whole_file_in_bed(__file__, "containers,ssh", *SSH, *CONTAINERS)
pytestmark = pytest.mark.usefixtures(*["hosts", "home_elsewhere"] * IN_BED)

RUN = ["run", *ON_SSH, "--grace", "1s"]
THREE = [*RUN, "--nodes", "3", "--lost-after", "2s"]
WAIT = ["--", "sh", "-c", "echo up; env -i sleep 601 & setsid sleep 602 & exec sleep 600"]
ARGUMENTS = ["--epochs=1", "--batch=960"]


def started(ts, *words, lines=3):
    job = ts(*words[: words.index("--")], "--detach", *words[words.index("--") :]).out.strip()
    eventually(lambda: len(ts("logs", job).out.splitlines()) >= lines)
    return job


def supervisor(ts):
    return eventually(lambda: [number for number, name in ts.processes().items() if name == "ssh-supervisor"])[0]


def stored(ts, job):
    """The record as it is, with no command that could look after the job."""
    return json.loads((ts.state / "jobs" / job / "record.json").read_text())


def await_outcome(ts, job):
    return eventually(lambda: (record := stored(ts, job))["ended"] and record, 60)


@pytest.mark.parametrize(
    "flags, rule, said",
    [
        ([], "ssh-hosts", "names no host"),
        (["--hosts", ",".join(f"h{n}" for n in range(33))], "ssh-hosts", "not 33; for more, install Slurm"),
        (["--hosts=-oProxyCommand=x"], "ssh-hosts", "is no host's name"),
        (["--hosts", "a;b"], "ssh-hosts", "is no host's name"),
        (["--hosts", "a,a"], "ssh-hosts", "named twice"),
        (["--hosts", "a", "--nodes", "2"], "ssh-hosts", "2 replicas needs a host, and it names 1"),
        (["--hosts", "a", "--lost-after", "0"], "ssh-hosts", "from 1s to 1d"),
        (["--hosts", "a", "--tpu", "v5litepod-8"], "ssh-accelerator", "not on tpu_v5e"),
    ],
)
def test_the_rules_outside_the_bed(ts, flags, rule, said):
    out = ts("check", "--on", "ssh", *flags, "--", "true", status=1).out
    assert f"[{rule}]" in out and said in out


def test_the_demo_trains_on_three_hosts_to_the_local_weights(ts, hosts):
    result = ts(*THREE, "--output-dir", "out", "--", TRAIN, *ARGUMENTS)
    assert "h1:/home/trainer/out" in result.err
    assert (hosts[0].home / "out/model/weights.f32").read_bytes() == local_weights(ts, *ARGUMENTS)
    eventually(lambda: not ts.processes())


def test_the_demo_resumes_on_every_host_from_the_chiefs_checkpoint_after_a_host_restarts(ts, hosts):
    arguments = ["--epochs=3", "--batch=96"]
    job = started(ts, *THREE, "--retries", "1", "--output-dir", "out", "--", TRAIN, *arguments, lines=0)
    eventually(
        lambda: [path for path in (hosts[0].home / "out/checkpoints").glob("checkpoint-*") if path.name[11:].isdigit()],
        120,
    )
    hosts[1].switch_off()
    hosts[1].switch_on()
    outcome = ts.json("wait", job, "--json")
    assert outcome["attempt"] == 2 and "resum" in ts("logs", job).out
    assert (hosts[0].home / "out/model/weights.f32").read_bytes() == local_weights(ts, *arguments)


def test_a_pytorch_script_runs_unchanged(ts):
    python = "/run/bed/conda/pytorch/bin/" + conda_program("torchrun").with_name("python").name
    shutil.copy(ROOT / "tests/programs/ddp.py", ts.folder)
    logs = by_replica(ts(*RUN[:-2], "--nodes", "2", "--nproc-per-node", "2", "--", python, "ddp.py").out)
    reports = [json.loads(logs[name][-1]) for name in ("chief-0/0", "chief-0/1", "worker-0/0", "worker-0/1")]
    assert [report["variables"]["RANK"] for report in reports] == ["0", "1", "2", "3"]
    assert [report["weights"] for report in reports] == [pytest.approx([1, 2, 3, 4], abs=0.01)] * 4


def test_only_what_has_changed_is_sent(ts):
    odd = "pkg/it's a\n$(name).txt"
    script = f"import os, pkg.a; print(pkg.a.x, open({odd!r}).read(), sorted(os.listdir())); open('pkg/a.py', 'w')"
    ts.write({"train.py": script, "pkg/a.py": "x = 1", odd: "text", ".env": "KEY=1", "token": "hush"})
    (ts.folder / "link").symlink_to("pkg/a.py")
    run = [*RUN, "--nodes", "2", "--secret", "KEY=file:token", "--", "train.py"]
    first, second = ts(*run), ts(*run)
    assert "sending 3 files to h1" in first.err and "sending 3 files to h2" in first.err and "sending" not in second.err
    assert (
        by_replica(first.out)
        == by_replica(second.out)
        == dict.fromkeys(["chief-0", "worker-0"], ["1 text ['link', 'pkg', 'train.py']"])
    )
    ts.write({"pkg/a.py": "x = 2"})
    third = ts(*run)
    assert "sending 1 file to h2" in third.err and "[worker-0] 2 text" in third.out


@pytest.mark.parametrize("has_own_loader", [False, True])
def test_a_program_takes_its_libraries_and_if_need_be_its_loader(ts, has_own_loader):
    ts.write(
        {
            "a.c": "int answer(void) { return 42; }",
            "main.c": '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d", answer()); }',
        }
    )
    loader = shutil.copy(next(Path("/").glob("lib*/ld-linux*")), ts.folder)
    subprocess.run("gcc -shared -fPIC a.c -o liba.so".split(), cwd=ts.folder, check=True)
    flags = [f"-Wl,--dynamic-linker={loader}"] if has_own_loader else []
    subprocess.run(
        ["gcc", "main.c", "-L.", "-la", f"-Wl,-rpath,{ts.folder}", *flags, "-o", "a=b"], cwd=ts.folder, check=True
    )
    assert ts(*RUN, "--", "./a=b").out == "[chief-0] 42\n"


def test_a_missing_program_or_file_is_named(ts):
    assert "the job needs ./train" in ts(*RUN, "--", "./train", status=1).err and ts.json("list", "--json") == []
    result = ts(*RUN, "--", "no-such-program", status=1)
    assert "no-such-program" in result.out and "chief-0 exited with status 127" in result.err


def test_set_up_lines_datasets_and_attached_files(ts, hosts):
    ts.write({"small/a": "sent", "conf.yaml": "attached", "other": ""})
    hosts[0].write("setup", "export MODE=set-up")
    flags = [
        "--shell",
        "source ~/setup",
        "--dataset",
        "small=small",
        "--dataset",
        "large=/data",
        "--attach",
        "conf.yaml",
    ]
    script = "echo $MODE $(cat $TRAINSPEC_DATA_SMALL/a conf.yaml) $TRAINSPEC_DATA_LARGE *"
    ts.write({".gitignore": "small\nother\nconf.yaml\n"})
    assert ts(*RUN, *flags, "--", "sh", "-c", script).out == "[chief-0] set-up sentattached /data conf.yaml small\n"
    assert "exited with status 7" in ts(*RUN, "--shell", "(exit 7)", "--", "true", status=1).err


def test_a_secret_is_on_no_command_line_and_in_no_file(ts, hosts):
    ts.env["VALUE"] = secret = "hush 'o\"$x " + os.urandom(8).hex()
    script = 'printf %.9s "$KEY"; sleep 1; echo "${KEY#?????????}"; echo ${#KEY}; exec sleep 600'
    job = started(ts, *RUN, "--secret", "KEY=env:VALUE", "--", "sh", "-c", script, lines=2)
    assert ts("logs", job).out == f"[chief-0] {'*' * len(secret)}\n[chief-0] {len(secret)}\n"
    files = [*Path("/proc").glob("[0-9]*/cmdline"), *hosts[0].home.rglob("*.sh")]
    assert (
        not any(secret[-16:].encode() in path.read_bytes() for path in files if path.exists())
        and secret[-16:] not in ts.stored()
    )


def test_a_long_log_arrives_whole_whatever_the_login_prints(ts, hosts):
    hosts[0].write(".bashrc", "echo welcome; echo noise >&2")
    assert ts(*RUN, "--", "seq", "1500000").out == "".join(f"[chief-0] {n}\n" for n in range(1, 1500001))


def test_the_job_outlives_the_launcher_and_a_failure_stops_the_others_with_nobody_following(ts, hosts):
    script = "echo up; sleep 600 & until [ -e ~/fail ]; do sleep 0.1; done; exit 3"
    launcher = ts.start(*THREE, "--", "sh", "-c", script)
    assert launcher.stdout.readline().endswith(b"] up\n")
    launcher.kill()
    launcher.communicate()
    (job,) = [path.name for path in (ts.state / "jobs").iterdir()]
    eventually(lambda: all("sleep" in host.processes() for host in hosts))
    hosts[2].write("fail", "")
    record = await_outcome(ts, job)
    assert (record["message"], record["cause"], record["exit_code"]) == (
        "worker-1 exited with status 3",
        "user_code",
        3,
    )
    eventually(lambda: not ts.processes() and not any(host.processes() for host in hosts))
    assert sorted(ts("logs", job).out.splitlines()) == ["[chief-0] up", "[worker-0] up", "[worker-1] up"]


def test_a_later_process_takes_up_a_job_whose_supervisor_was_killed(ts, hosts):
    job = started(ts, *RUN, "--", "sh", "-c", "echo one; until [ -e ~/go ]; do sleep 0.1; done; echo two", lines=1)
    os.kill(supervisor(ts), signal.SIGKILL)
    hosts[0].write("go", "")
    eventually(lambda: not hosts[0].processes())
    assert stored(ts, job)["state"] == "running"
    assert ts("logs", job).out == "[chief-0] one\n[chief-0] two\n" and ts("wait", job).out == f"{job} succeeded\n"


def test_a_host_keeps_the_time_limit_by_itself(ts, hosts):
    job = started(ts, *RUN, "--timeout", "4s", "--", "sh", "-c", "trap '' TERM; echo up; sleep 600", lines=1)
    os.kill(supervisor(ts), signal.SIGKILL)
    eventually(lambda: not hosts[0].processes())
    assert ts.json("wait", job, "--json", status=1)["cause"] == "time_limit"


def test_a_connection_that_drops_to_all_hosts_ends_nothing(ts, hosts):
    job = started(ts, *THREE[:-1], "4s", "--", "sh", "-c", "echo up; until [ -e ~/go ]; do sleep 0.1; done; echo done")
    for host in hosts:
        host.link("down")
    for number, name in ts.processes().items():
        if name == "ssh":
            os.kill(number, signal.SIGKILL)
    eventually(lambda: "no host answers" in stored(ts, job)["message"])
    for host in hosts:
        host.link("up")
        host.write("go", "")
    ts("wait", job)
    assert list(by_replica(ts("logs", job).out).values()) == [["up", "done"]] * 3


def test_a_host_that_is_cut_off_stops_the_others_and_is_cleared_when_it_returns(ts, hosts):
    job = started(ts, *THREE, *WAIT)
    hosts[1].link("down")
    record = await_outcome(ts, job)
    assert record["state"] == "failed" and record["message"].startswith(
        "worker-0 was lost: its host h2 stopped answering"
    )
    eventually(lambda: not hosts[0].processes() + hosts[2].processes())
    assert hosts[1].processes().count("sleep") == 3
    hosts[1].link("up")
    eventually(lambda: "sleep" not in hosts[1].processes() and "ssh-supervisor" not in ts.processes().values(), 60)


def test_a_host_that_is_killed_stops_the_others(ts, hosts):
    job = started(ts, *THREE, *WAIT)
    hosts[0].switch_off()
    assert await_outcome(ts, job)["message"].startswith("chief-0 was lost: its host h1")
    eventually(lambda: not any(host.processes() for host in hosts))


def test_a_retry_gets_the_chiefs_checkpoints_and_keeps_a_workers_own(ts):
    script = """cd $AIP_CHECKPOINT_DIR; echo $TRAINSPEC_RESTART_COUNT $(cat step shard 2>/dev/null)
        [ $TRAINSPEC_RESTART_COUNT = 2 ] && exit
        [ -e shard ] || echo rank$RANK >shard
        [ $RANK = 0 ] || exec sleep 600
        echo step$TRAINSPEC_RESTART_COUNT >step; sleep 1.5; exit 5"""
    result = ts(*RUN, "--nodes", "2", "--retries", "2", "--", "sh", "-c", script)
    assert by_replica(result.out) == {
        name: ["0", f"1 step0 rank{rank}", f"2 step1 rank{rank}"] for rank, name in enumerate(["chief-0", "worker-0"])
    }
    assert "started again because chief-0 exited with status 5" in result.err and "succeeded (attempt 3)" in result.err


def test_a_late_worker_is_waited_for_and_then_named(ts):
    script = "[ $RANK = 0 ] || { sleep $0; echo saved; }"
    assert ts(*RUN[:-2], "--nodes", "2", "--", "sh", "-c", script, "2").out == "[worker-0] saved\n"
    result = ts(*RUN, "--nodes", "2", "--wait-for-ranks", "1s", "--", "sh", "-c", script, "600", status=1)
    assert "worker-0 had to be stopped 1s after the chief had finished" in result.err


def test_a_job_gets_only_free_gpus_and_busy_ones_are_no_capacity(ts, hosts):
    hosts[1].give_gpus(4, in_use=[0], full=[2])
    show = ["--", "sh", "-c", "echo $(uname -n) $CUDA_VISIBLE_DEVICES; exec sleep $0"]
    assert by_replica(ts(*RUN[:-2], "--accelerator", "a100:2", "--nproc", "2", *show, "0").out) == {
        "chief-0/0": ["h2 1"],
        "chief-0/1": ["h2 3"],
    }
    # It has not touched its GPUs yet, so only its claim shows that they are taken.
    holder = started(ts, *RUN, "--accelerator", "gpu:2", *show, "600", lines=1)
    assert ts("logs", holder).out == "[chief-0] h2 1,3\n"
    refusal = ts.json(*RUN, "--json", "--accelerator", "gpu:1", *show, "0", status=1)
    assert refusal["failure"] == "no_capacity" and "h2 has 0 free GPUs" in refusal["message"]
    ts("cancel", holder)
    assert ts(*RUN, "--accelerator", "gpu:1", *show, "0").out == "[chief-0] h2 1\n"
    assert "needs 1 h100" in ts(*RUN, "--accelerator", "h100:1", *show, "0", status=1).err


def test_a_sweep_waits_for_a_gpu_to_come_free(ts, hosts):
    hosts[0].give_gpus(2)
    script = 'mkdir ~/$CUDA_VISIBLE_DEVICES && sleep 2 && rmdir ~/$CUDA_VISIBLE_DEVICES && echo "{\\"m\\": ${1#--x=}}" >$CLOUD_ML_HP_METRIC_FILE'
    search = ["--grid", "x=1,2,3", "--maximize", "m", "--parallel", "3", "--json", "--accelerator", "gpu:1"]
    result = ts.json("sweep", "--on", "ssh", "--hosts", "h1", *search, "--", "sh", "-c", script, "sh")
    assert sorted(trial["value"] for trial in result["trials"]) == [1, 2, 3]


def test_a_host_that_is_down_is_passed_over_and_an_unknown_key_is_refused(ts, hosts):
    hosts[0].switch_off()
    result = ts(*RUN, "--", "uname", "-n")
    assert result.out == "[chief-0] h2\n" and "passing over a host: cannot reach h1" in result.err
    refusal = ts.json("run", "--on", "ssh", "--hosts", "10.77.0.2", "--json", "--", "true", status=1)
    assert refusal["failure"] == "refused" and "Host key verification failed" in refusal["message"]


def test_check_online_finds_each_obstacle_and_changes_nothing(ts, hosts):
    def check(names, *flags, status=1):
        return ts("check", "--online", "--on", "ssh", "--hosts", names, *flags, "--", TRAIN, status=status).out

    hosts[0].give_gpus(2, in_use=[0])
    assert "chief-0 would run on h1, with GPU 1\n" in check("h1", "--accelerator", "gpu:1", status=0)
    assert "[online-capacity] h1 has 1 free GPUs that suit the job, which needs 2" in check(
        "h1", "--accelerator", "gpu:2"
    )
    assert "[online-unreachable] cannot reach nowhere" in check("nowhere")
    assert "[online-login] cannot log in to stranger@h1" in check("stranger@h1")
    hosts[1].write("bin/uname", '#!/bin/sh\n[ "$1" = -m ] && echo riscv64 || /bin/uname "$@"')
    assert "[online-architecture] h2 is Linux on riscv64" in check("h2")
    other = "x86_64" if os.uname().machine == "aarch64" else "aarch64"
    hosts[1].write("bin/uname", f'#!/bin/sh\n[ "$1" = -m ] && echo {other} || /bin/uname "$@"')
    assert f"[online-architecture] h2 is Linux on {other}" in check("h2")
    hosts[2].write("bin/sh", "#!/bin/dash\nPATH=~/bin exec /bin/dash")
    for name in ["uname", "tar", "gzip", "setsid", "grep", "find", "stat", "cksum"]:
        (hosts[2].home / "bin" / name).symlink_to(shutil.which(name))
    assert "[online-program] h3 has no podman or docker" in check("h3", "--image", "trainer")
    assert not any((host.home / ".trainspec").exists() for host in hosts) and not ts.state.exists()


def test_site_describes_the_hosts_with_their_gpus(ts, hosts):
    for host in hosts[:2]:
        host.give_gpus(2, "NVIDIA GeForce RTX 4090")
    site = ts.json("site", "--from", "ssh", "--hosts", "h1,h2,h3", "--json")
    assert [
        (row["count"], row["accelerator"], row["accelerator_count"], row["cpu_cores"]) for row in site["machines"]
    ] == [(2, "rtx_4090", 2, len(os.sched_getaffinity(0))), (1, "none", 0, len(os.sched_getaffinity(0)))]
    ts.write({"site.json": json.dumps(site)})
    check = ["check", *ON_SSH, "--site", "site.json", "--accelerator", "rtx_4090:2"]
    ts(*check, "--nodes", "2", "--", "true")
    assert "[machine-supply]" in ts(*check, "--nodes", "3", "--", "true", status=1).out
    assert "cannot reach nowhere" in ts("site", "--from", "ssh", "--hosts", "h1,nowhere", status=1).err


IN_PODMAN = ["run", "--on", "ssh", "--hosts", "root@h1,root@h2", "--image", "localhost/base:1", "--grace", "1s"]


def test_an_image_runs_in_the_hosts_podman_with_its_text_byte_for_byte(ts):
    ts.env["VALUE"] = "a secret"
    script = '[ ! -e /etc/debian_version ] && [ "$KEY" = "a secret" ] && echo $RANK $(printf "%s|" "$X" "$@" | od -An -v -tx1 | tr -d " \n")'
    flags = [
        "--nodes",
        "2",
        "--nproc-per-node",
        "2",
        "--wait-for-ranks",
        "1m",
        "--secret",
        "KEY=env:VALUE",
        "--env",
        "X=a\r\n'b",
    ]
    logs = by_replica(ts(*IN_PODMAN, *flags, "--", "sh", "-c", script, "sh", *AWKWARD).out)
    text = "".join(word + "|" for word in ["a\r\n'b", *AWKWARD]).encode().hex()
    assert sorted(line for lines in logs.values() for line in lines if re.match(r"\d ", line)) == [
        f"{rank} {text}" for rank in range(4)
    ]


def test_cancelling_removes_the_container(ts):
    job = started(ts, *IN_PODMAN, "--", "sh", "-c", "echo up; exec sleep 600", lines=1)
    ts("cancel", job)
    assert subprocess.check_output(["podman", "ps", "--all", "--quiet"]) == b""
    assert not any(
        b"sleep\x00600" in path.read_bytes() for path in Path("/proc").glob("[0-9]*/cmdline") if path.exists()
    )
