"""Real containers, run by Podman. The base image has a shell and nothing of trainspec."""

import json
import os
import signal
import subprocess

import pytest

from harness import AWKWARD, CONTAINERS, by_replica, eventually, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "containers", *CONTAINERS)

READY = ["--image", "localhost/base:1"]
BUILT = ["--repository", "127.0.0.1:5000/team/trainer", "--base-image", "localhost/base:1"]
both = pytest.mark.parametrize("platform", ["vertex", "kubernetes"])


def podman(*words):
    return subprocess.run(["podman", *words], check=True, capture_output=True, text=True).stdout


def leftovers():
    return podman("ps", "--all", "--quiet").split() + [
        name for name in podman("network", "ls", "--quiet").split() if name != "podman"
    ]


@pytest.fixture(autouse=True)
def leaves_nothing(ts):
    yield
    assert leftovers() == []
    eventually(lambda: not ts.processes())


def rehearse(platform, *words):
    return ["run", "--on", platform, "--rehearse", "--machine", "n1-standard-4", *words]


@both
def test_each_replica_is_a_container_that_its_peers_reach_by_name(ts, platform):
    # The listener's input stays open, since its end would close the connection before a slow peer has written.
    script = """echo $RANK/$WORLD_SIZE $LOCAL_RANK $GROUP_RANK ${OUTER-unset} $(cat /proc/1/comm)
        if [ $RANK = 0 ]; then mkfifo /dev/shm/open && nc -l -p $MASTER_PORT <>/dev/shm/open
        elif [ $RANK = 2 ]; then until echo hello | nc $MASTER_ADDR $MASTER_PORT 2>/dev/null; do sleep 0.1; done; fi; true"""
    result = ts(*rehearse(platform, *READY, "--nodes", "3", "--", "sh", "-c", script), env={"OUTER": "set"})
    assert by_replica(result.out) == {
        "chief-0": ["0/3 0 0 unset sh", "hello"],
        "worker-0": ["1/3 0 1 unset sh"],
        "worker-1": ["2/3 0 2 unset sh"],
    }
    job = result.err.splitlines()[-1].split()[0]
    assert ts("logs", job).out == result.out and ts.json("status", job, "--json")["details"]["rehearses"] == platform


@both
def test_several_processes_start_in_an_image_that_has_only_a_shell(ts, platform):
    flags = [*READY, "--nodes", "3", "--nproc-per-node", "2"]
    logs = by_replica(ts(*rehearse(platform, *flags, "--", "sh", "-c", "echo $RANK/$WORLD_SIZE $LOCAL_RANK")).out)
    assert {name: sorted(lines) for name, lines in logs.items()} == {
        name: [f"{2 * node}/6 0", f"{2 * node + 1}/6 1"]
        for node, name in enumerate(["chief-0", "worker-0", "worker-1"])
    }


@pytest.mark.parametrize(
    "platform, flags, place",
    [
        ("vertex", ["--mount", "gs://bucket=store"], "/gcs/bucket"),
        ("kubernetes", ["--volume", "claim=/mnt", "--mount", "claim=store"], "/mnt"),
    ],
)
def test_text_arrives_byte_for_byte_and_a_folder_stands_in_for_storage(ts, platform, flags, place):
    ts.write({"store/keep": ""})
    values = [text for text in AWKWARD if text]
    variables = [f"--env=V{i}={text}" for i, text in enumerate(values)]
    script = 'printf "%%s\\0" "$@" %s > %s/got' % (" ".join(f'"$V{i}"' for i in range(len(values))), place)
    ts(*rehearse(platform, *READY, *flags, *variables, "--", "sh", "-c", script, "sh", *AWKWARD))
    assert (ts.folder / "store/got").read_bytes().decode().split("\0")[:-1] == AWKWARD + values


@both
def test_the_request_is_what_runs_with_its_overlay_and_its_references_expanded(ts, platform):
    container = {"env": [{"name": "A", "value": "a"}, {"name": "B", "value": "$(A) $$(A) $(UNKNOWN)"}]}
    overlay = {
        "vertex": {"jobSpec": {"workerPoolSpecs": [{"containerSpec": container}]}},
        "kubernetes": {"spec": {"template": {"spec": {"containers": [{"name": "trainer", **container}]}}}},
    }[platform]
    out = ts(*rehearse(platform, *READY, "--overlay", json.dumps(overlay), "--", "sh", "-c", 'echo "$B"')).out
    assert out == "[chief-0] a $(A) $(UNKNOWN)\n"


@both
def test_an_image_is_built_and_not_pushed_and_gets_its_files_and_secrets(ts, platform):
    ts.write({"train": '#!/bin/sh\necho "$(cat conf/a) $TOKEN ${#TOKEN}"', "conf/a": "attached"})
    secret = "TOKEN=" + ("projects/p/secrets/s" if platform == "vertex" else "kubernetes:tokens/hf")
    words = rehearse(
        platform, *BUILT, "--attach", "conf/a", "--staging", "gs://bucket/staging", "--secret", secret, "--", "./train"
    )
    assert "[rehearsal]" in ts(*words, status=1).err
    assert ts(*words, env={"TOKEN": "private"}).out == "[chief-0] attached *** 7\n" and "private" not in ts.stored()
    assert json.loads(subprocess.check_output(["curl", "-s", "http://127.0.0.1:5000/v2/_catalog"])) == {
        "repositories": []
    }


def test_a_built_gpu_image_loads_the_driver_where_google_mounts_it(ts):
    sources = {"cuda.c": "int cuInit() { return 42; }"}
    sources["main.c"] = '#include <stdio.h>\nint cuInit(); int main() { printf("%d\\n", cuInit()); }'
    ts.write({**sources, "driver/bin/nvidia-smi": "#!/bin/sh\necho smi", "driver/lib64/keep": ""})
    script = "gcc -shared -Wl,-soname,libcuda.so.1 cuda.c -o driver/lib64/libcuda.so.1 && gcc main.c driver/lib64/libcuda.so.1 -o train"
    subprocess.run(script, shell=True, cwd=ts.folder, check=True)
    flags = [
        *BUILT,
        "--host-path",
        "/home/kubernetes/bin/nvidia=/usr/local/nvidia",
        "--mount",
        "/home/kubernetes/bin/nvidia=driver",
    ]
    result = ts(*rehearse("kubernetes", *flags, "--accelerator", "t4:1", "--", "./train"))
    assert result.out == "[chief-0] 42\n" and "this machine has no GPU" in result.err
    image = ts.json("list", "--json")[0]["details"]["image"]
    assert (
        podman(
            "run",
            "--rm",
            "--network=none",
            f"--volume={ts.folder}/driver:/usr/local/nvidia",
            "--entrypoint=nvidia-smi",
            image,
        )
        == "smi\n"
    )
    assert "libcuda.so.1: cannot open" in ts(*rehearse("kubernetes", *flags, "--", "./train"), status=1).out


@both
def test_cancel_sends_the_images_stop_signal(ts, platform):
    ts.write({"image/Dockerfile": "FROM localhost/base:1\nSTOPSIGNAL SIGUSR1\n"})
    podman("build", "--tag", "localhost/stops:1", ts.folder / "image")
    script = "trap 'echo saved; exit 134' USR1; echo up; while :; do sleep 0.1; done"
    job = ts(*rehearse(platform, "--image", "localhost/stops:1", "--detach", "--", "sh", "-c", script)).out.strip()
    eventually(lambda: ts("logs", job).out)
    assert ts("status", job).out == f"{job} running\n" and ts("cancel", job).out == f"{job} cancelled\n"
    assert ts("logs", job).out == "[chief-0] up\n[chief-0] saved\n"


@pytest.mark.parametrize("victim", ["trainspec", "job-supervisor"])
def test_nothing_is_left_when_the_launcher_or_the_supervisor_is_killed(ts, victim):
    launcher = ts.start(*rehearse("vertex", *READY, "--", "sh", "-c", "echo up; sleep 600"))
    assert launcher.stdout.readline() == b"[chief-0] up\n"
    os.kill(next(process for process, name in ts.processes().items() if name == victim), signal.SIGKILL)
    launcher.communicate(timeout=60)
    ts("wait", ts.json("list", "--json")[0]["id"], status=1)


@both
def test_a_worker_that_is_still_saving_and_an_evaluator_are_waited_for(ts, platform):
    cpu = {"machine": "n1-standard-4"}
    job = ts.job_file({"chief": cpu, "workers": cpu, "evaluator": cpu}, image="localhost/base:1")
    script = "[ $RANK = 0 ] || { sleep 9; echo saved; }"
    result = ts("run", job, "--on", platform, "--rehearse", "--grace", "1s", "--", "sh", "-c", script)
    assert by_replica(result.out) == {"worker-0": ["saved"], "evaluator-0": ["saved"]}
    assert result.err.endswith(" succeeded\n")


def test_a_rehearsal_for_vertex_ai_that_cuts_a_rank_short_fails(ts):
    script = ["sh", "-c", "trap exit TERM; [ $RANK = 0 ] || { sleep 600 & wait; }"]
    words = rehearse("vertex", *READY, "--nodes", "2")
    # Behind env, nothing shows that the image has a shell, so the chief does not wait.
    assert "failed: worker-0 had to be stopped" in ts(*words, "--", "env", *script, status=1).err
    late = ts(*words, "--wait-for-ranks", "2s", "--", "env", *script, status=1)
    assert "worker-0 had to be stopped 2s after the chief had finished" in late.out
    assert "succeeded: worker-0 had to be stopped" in ts(*words, "--wait-for-ranks", "0s", "--", *script).err


@pytest.mark.parametrize(
    "platform, flags",
    [
        ("vertex", "--output-dir gs://bucket/run --mount gs://bucket=store"),
        ("kubernetes", "--output-dir /mnt/run --volume claim=/mnt --mount claim=store"),
    ],
)
def test_a_trainer_can_write_below_the_output_placeholder(ts, platform, flags):
    ts.write({"store/keep": ""})
    script = "echo $ID >{{output_dir}}/id"
    ts(*rehearse(platform, *READY, *flags.split(), "--env", "ID={{job_id}}", "--", "sh", "-c", script))
    assert (ts.folder / "store/run/id").read_text() == ts.json("list", "--json")[0]["id"] + "\n"


def test_a_retried_rehearsal_gives_each_value_once_and_keeps_it_on_the_volume(ts):
    ts.write({"store/keep": ""})
    script = """n=$TRAINSPEC_RESTART_COUNT
        echo "@trainspec-metrics [[\\"loss\\",$n,1,$n]]" >>$TRAINSPEC_METRICS_FILE; [ $n = 1 ]"""
    flags = "--output-dir /mnt --volume claim=/mnt --mount claim=store --retries 1".split()
    ts(*rehearse("kubernetes", *READY, *flags, "--", "sh", "-c", script))
    assert [one["step"] for one in ts.json("metrics", ts.json("list", "--json")[0]["id"], "--json")] == [0, 1]
    assert len(list(ts.folder.glob("store/logs/*.metrics"))) == 2


def test_vertex_ai_retries_only_some_exit_statuses(ts):
    assert (
        "failed (attempt 4): chief-0 exited with status 134"
        in ts(*rehearse("vertex", *READY, "--", "sh", "-c", "exit 134"), status=1).err
    )
    assert "failed: chief-0 exited with status 1" in ts(*rehearse("vertex", *READY, "--", "false"), status=1).err


def test_kubernetes_runs_an_abort_once_and_an_interrupted_trainer_again(ts):
    def outcome(script, status):
        words = rehearse("kubernetes", *READY, "--nodes", "2", "--", "sh", "-c", f"[ $RANK = 0 ] || {{ {script}; }}")
        return ts(*words, status=status).err

    assert outcome("exit 134", 1).endswith(" failed: worker-0 exited with status 134\n")
    # The entry script is the container's first process, which a kubelet would signal.
    interrupted = "[ $TRAINSPEC_RESTART_COUNT = 1 ] && exit; trap 'exit 134' TERM; kill 1; while :; do sleep 0.1; done"
    assert outcome(interrupted, 0).endswith(" succeeded (attempt 2)\n")


def test_what_cannot_be_rehearsed_is_refused_with_its_cause_and_leaves_no_record(ts):
    ts.write({"store/keep": ""})
    for words, cause in [
        (rehearse("slurm", "--", "true"), "vertex and kubernetes"),
        (rehearse("vertex", *READY, "--mount", "gs://b=absent"), "must exist"),
        (rehearse("kubernetes", *READY, "--mount", "misspelt=store"), "mounts nothing of this name"),
        (rehearse("vertex", "--image", "127.0.0.1:5000/team/absent:1"), "cannot pull"),
    ]:
        assert cause in ts(*words, status=1).err
    assert "install Podman" in ts(*rehearse("vertex", *READY), env={"PATH": "/nowhere"}, status=1).err
    assert ts.json("list", "--json") == []


@pytest.mark.parametrize(
    "engine, expected",
    [("podman", ["--device=nvidia.com/gpu=6", "--device=nvidia.com/gpu=7"]), ("docker", ['--gpus="device=6,7"'])],
)
def test_each_container_is_given_its_share_of_this_machines_gpus(ts, engine, expected):
    """A stand-in, which notes what it is asked."""
    network = json.dumps([{"subnets": [{"subnet": "10.89.0.0/24"}]}])
    ts.write({f"bin/{engine}": f'#!/bin/sh\necho "$*" >>{ts.folder}/asked; [ "$1" != network ] || echo \'{network}\''})
    words = ["run", "--on", "vertex", "--rehearse", *READY, "--machine", "g2-standard-24", "--nodes", "2"]
    ts(*words, env={"PATH": str(ts.folder / "bin"), "CUDA_VISIBLE_DEVICES": "4,5,6,7"})
    _, worker = [line.split() for line in (ts.folder / "asked").read_text().splitlines() if line.startswith("create")]
    assert [word for word in worker if "gpu" in word] == expected
