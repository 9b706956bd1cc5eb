"""Real Slurm."""

import json
import os
import pty
import random
import re
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT, SLURM, TRAINSPEC, by_replica, eventually, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "slurm", *SLURM)

RUN = ["run", "--on", "slurm"]
LAUNCH = BUILD / "examples/fashion_mnist/launch"


@pytest.fixture(autouse=True)
def quick(ts):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "200ms"
    yield
    slurm("scancel", "--user=root")


def slurm(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def detach(ts, *words):
    record = ts.json(*RUN, "--detach", "--json", *words)
    return record["id"], record["details"]["job_id"]


def forgetful(ts):
    """The variables under which squeue answers as it does some minutes after a job's end."""
    ts.write({"forgetful/squeue": "#!/bin/sh\necho 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1"})
    return {"PATH": f"{ts.folder}/forgetful:{ts.env['PATH']}"}


def await_end(number):
    eventually(lambda: not slurm("squeue", "--noheader", "--jobs", number), 180)


def accuracy(log):
    return float(re.search(r"test accuracy ([\d.]+), with equal weights", log)[1])


def test_the_demo_trains_as_it_does_locally_and_resumes_after_a_requeue(ts):
    ts.program = LAUNCH
    local = ts("run").out
    job = ts("run", "--profile", "lab", "--detach").out.strip()
    number = ts.json("status", job, "--json")["details"]["job_id"]
    eventually(lambda: "step 125/" in ts("logs", job).out)
    slurm("scancel", "--batch", "--signal=USR1", number)  # What Slurm sends before the time limit.
    log = ts("logs", "--follow", job).out
    assert ts("wait", job).out == f"{job} succeeded\n"
    (step,) = set(re.findall(r"stopped at step (\d+)", log))
    assert log.count("stopped at step") == 3 and f"resuming from step {step}" in log
    assert set(re.findall(r"weights (\w{8})", log)) == set(re.findall(r"weights (\w{8})", local))

    log = ts("run", "--profile", "lab", "--nproc", "2", "--accelerator", "a100:2").out
    assert (
        "on all 6 ranks" in log and accuracy(log) == pytest.approx(accuracy(local), abs=0.01) and accuracy(local) > 0.8
    )


def test_a_heterogeneous_job_gives_each_role_its_nodes_and_each_process_a_gpu(ts):
    gpus = {"cpu_cores": 4, "memory_gb": 2, "accelerator": "a100", "accelerator_count": 2}
    job = ts.job_file(
        {"chief": gpus, "workers": gpus, "parameter_servers": {"cpu_cores": 2}}, "any", image=None, nproc=2
    )
    script = f"{TRAINSPEC} task; echo $SLURMD_NODENAME $SLURM_CPUS_PER_TASK ${{CUDA_VISIBLE_DEVICES:-none}}"
    logs = by_replica(ts(*RUN, job, "--", "sh", "-c", script).out)
    names = [f"{role}-0/{i}" for role in ("chief", "worker", "ps") for i in (0, 1)]
    tasks, places = [json.loads(logs[name][0]) for name in names], [logs[name][1].split() for name in names]
    assert [(task["rank"], task["world_size"], task["role"]) for task in tasks] == [
        (rank, 4, role) for rank, role in enumerate(["chief", "worker", "worker", "worker", "ps", "ps"])
    ]
    assert [place[1:] for place in places] == [["2", "0"], ["2", "1"]] * 2 + [["1", "none"]] * 2
    assert len({place[0] for place in places}) == 3 and tasks[0]["leader"].startswith(places[0][0] + ":")

    error = ts(*RUN, job, "--", "sh", "-c", "[ $RANK != 5 ] || exit 7; exec sleep 600", status=1).err
    assert "ps-0/1 exited with status 7" in error


def test_every_option_reaches_slurm_and_set_up_lines_run_first(ts):
    ts.write({"work/token": "private\r\n"})
    words = [
        "--partition",
        "mixed",
        "--account",
        "lab",
        "--cpus",
        "3",
        "--memory",
        "1.5",
        "--accelerator",
        "gpu:4",
        "--timeout",
        "90m",
    ]
    words += [
        "--working-dir",
        "work",
        "--shell",
        "export A=1\n#SBATCH hetjob",
        "--shell",
        "export A=$A-2",
        "--name",
        'a "b" #c',
    ]
    words += ["--secret", "S=file:token", "--secret", "T=env:OTHER", "--output-dir", "out"]
    ts.env.update(OTHER="private too", SBATCH_PARTITION="debug")
    job, number = detach(ts, *words, "--", "sh", "-c", 'echo "$A $S $T $PWD" >$AIP_MODEL_DIR/got')
    shown = slurm("scontrol", "show", "job", number)
    for field in [
        "Partition=mixed",
        "Account=lab",
        "CPUs/Task=3",
        "MinMemoryNode=1.50G",
        "gpu:4",
        "TimeLimit=01:33:00",
        'JobName=a "b" #c',
    ]:
        assert field in shown
    ts("wait", job)
    copy = ts.folder / "work/.trainspec" / job / "root"
    assert (ts.folder / "work/out/model/got").read_text() == f"1-2 private private too {copy}{ts.folder}/work\n"
    assert "private" not in ts.stored()

    ts(*RUN, "--shell", "set -e", "--", "true")
    result = ts(*RUN, "--shell", "module load absent", "--", "true", status=1)
    assert "batch script exited with status 127" in result.err and "module: command not found" in result.out


def test_a_queued_job_shows_its_reason_and_keeps_the_program_that_was_submitted(ts):
    def build(text):
        ts.write(
            {
                "main.c": 'int puts(); char* text(); int main() { puts("%s"); puts(text()); }' % text,
                "text.c": 'char* text() { return "%s"; }' % text,
            }
        )
        script = "mkdir -p lib bin && gcc -shared text.c -o lib/libtext.so && gcc main.c -Llib -ltext '-Wl,-rpath,$ORIGIN/../lib' -o bin/train"
        subprocess.run(script, shell=True, cwd=ts.folder, check=True, capture_output=True)

    build("old")
    blocker, _ = detach(ts, "--workers", "2", "--cpus", "8", "--", "sleep", "600")
    job, _ = detach(ts, "--cpus", "8", "--", "bin/train")
    eventually(lambda: re.search("queued: Slurm's reason is (Resources|Priority)", ts("status", job).out))
    waiter = ts.start("wait", job)
    assert b"Slurm's reason is" in waiter.stderr.readline()
    build("new")
    ts("cancel", blocker)
    assert waiter.wait(60) == 0 and ts("logs", job).out == "[chief-0] old\n[chief-0] old\n"


def test_the_outcome_is_known_after_slurm_has_forgotten_the_job(ts):
    sleeper = ["--in-place", "--", "sh", "-c", "touch up-$SLURM_JOB_ID; exec sleep 600"]
    jobs = [
        detach(ts, *words)
        for words in (sleeper[:2] + ["true"], sleeper[:2] + ["false"], sleeper, ["--timeout", "1m", *sleeper], sleeper)
    ]
    eventually(lambda: len(list(ts.folder.glob("up-*"))) == 3)
    slurm("scancel", jobs[2][1])
    slurm("scontrol", "update", f"JobId={jobs[3][1]}", "EndTime=now+3")
    slurm("scancel", "--batch", "--signal=USR1", jobs[4][1])
    for _, number in jobs:
        await_end(number)
    shutil.copytree(ts.state, ts.folder / "copy", symlinks=True)
    late = "failed: it ran past its time limit"
    expected = ["succeeded", "failed: chief-0 exited with status 1", "cancelled", late, late]
    for (job, _), outcome in zip(jobs, expected):
        assert (
            ts("status", job, env={**forgetful(ts), "TRAINSPEC_STATE_DIR": str(ts.folder / "copy")}).out
            == f"{job} {outcome}\n"
        )
        assert ts("status", job).out == f"{job} {outcome}\n"


def test_slurms_own_warning_leads_to_requeues_up_to_their_limit(ts):
    script = (
        "trap 'echo saved; exit 134' TERM; echo run ${SLURM_RESTART_COUNT:-0}; while :; do sleep 0.1; done 2>/dev/null"
    )
    result = ts(*RUN, "--timeout", "10m", "--warning", "599s", "--requeues", "0", "--", "sh", "-c", script, status=1)
    assert by_replica(result.out)["chief-0"] == ["run 0", "saved"] and "past its time limit" in result.err


def test_a_refused_job_has_slurms_words_and_no_record(ts):
    assert "invalid partition specified" in ts(*RUN, "--partition", "absent", "--", "true", status=1).err
    assert "there is no program ./absent" in ts(*RUN, "--", "./absent", status=1).err
    assert list((ts.state / "jobs").iterdir()) == []


def test_a_program_that_is_not_on_the_path_is_named_before_the_job_queues(ts):
    def warns(*words):
        return "is not on this machine's PATH" in ts(*RUN, "--detach", *words).err

    assert warns("--", "python2.1") and not warns("--", "true")
    assert not warns("--shell", "module load python", "--", "python2.1")


def test_a_submit_that_timed_out_is_found_again(ts):
    ts.write(
        {"bin/sbatch": f"#!/bin/sh\n{shutil.which('sbatch')} \"$@\" >/dev/null; echo 'Socket timed out' >&2; exit 1"}
    )
    error = ts(*RUN, "--", "true", env={"PATH": f"{ts.folder}/bin:{ts.env['PATH']}"}, status=1).err
    assert ts("wait", error.split()[-1]).out.endswith(" succeeded\n")


def test_the_rendered_script_runs_without_trainspec(ts):
    script = ts("render", "--to", "slurm", "--workers", "1", "--", "sh", "-c", "echo rank $RANK").stdout
    subprocess.run(["sbatch", "--wait", "--output=out"], input=script, cwd=ts.folder, check=True, capture_output=True)
    assert sorted((ts.folder / "out").read_text().splitlines()) == ["0: rank 0", "1: rank 1"]


def test_apptainer_is_given_the_image_the_variables_and_the_attached_files(ts):
    """A stand-in, which prints what it is asked."""
    ts.write({"bin/apptainer": '#!/bin/sh\necho "$APPTAINERENV_A|$*"', "a b.yaml": ""})
    words = ["--image", "example.com/trainer:1", "--env", "A=a b", "--accelerator", "gpu:1", "--attach", "a b.yaml"]
    logs = by_replica(ts(*RUN, *words, "--", "/app/train", "x", env={"PATH": f"{ts.folder}/bin:{ts.env['PATH']}"}).out)
    (folder,) = (ts.state / "jobs").iterdir()
    assert logs["slurm"] == [f"|pull {folder}/image.sif docker://example.com/trainer:1"]
    mounts = f"{folder}:{folder},{ts.folder}/a b.yaml:/app/a b.yaml,{ts.folder}"
    assert logs["chief-0"] == [f"a b|exec --no-eval --nv --bind {mounts} {folder}/image.sif /app/train x"]


def test_for_100_seeded_shapes_the_sites_verdict_is_that_of_sbatch(ts):
    ts.write(
        {
            "lab.hpp": ts("site", "--from", "slurm", "--name", "lab").out,
            "lab.json": ts("site", "--from", "slurm", "--json").out,
        }
    )
    dice, code, verdicts = random.Random(1), '#include "lab.hpp"\nnamespace ts = trainspec;\n', []
    for _ in range(100):
        nodes, cores = dice.choice([1, 1, 1, 1, 2, 2, 3, 4, 5]), dice.choice([1, 1, 2, 8, 8, 8, 9, 12, 16, 17])
        memory = dice.choice([1, 1, 1, 8, 8, 8.5, 15.625, 16, 62.5, 63])
        kind, count = dice.choice(["none", "none", "none", "none", "gpu", "gpu", "a100", "v100", "h100"]), dice.choice(
            [1, 2, 2, 3, 4, 8]
        )
        asked = [
            f"--nodes={nodes}",
            "--ntasks-per-node=1",
            f"--cpus-per-task={cores}",
            f"--mem={int(memory * 1024)}M",
            "--wrap=true",
        ]
        asked += (
            []
            if kind == "none"
            else ["--gres=gpu:" + {"gpu": "", "v100": "tesla_v100:"}.get(kind, kind + ":") + str(count)]
        )
        accepted = any(
            subprocess.run(["sbatch", "--test-only", "--partition", partition, *asked], capture_output=True).returncode
            == 0
            for partition in ("debug", "mixed", "single")
        )
        verdicts.append(accepted)

        count = 0 if kind == "none" else count
        machine = f"ts::machine({{.cpu_cores = {cores}, .memory_gb = {memory}}}).with(ts::Accelerator::{kind}, {count})"
        shape = f"ts::Cluster{{}}.chief({machine}).workers({nodes - 1}, {machine})"
        code += f"static_assert(ts::detail::rules::count_errors({shape}, lab::site) {'==' if accepted else '!='} 0);\n"
        flags = [
            "--site",
            "lab.json",
            f"--cpus={cores}",
            f"--memory={memory}",
            f"--accelerator={kind}:{count}",
            f"--workers={nodes - 1}",
        ]
        script = ts("render", "--to", "slurm", *flags, "--", "true", status=0 if accepted else 1).stdout
        assert (
            not accepted or subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True).returncode == 0
        ), asked
    assert 25 < sum(verdicts) < 75
    words = ["g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-fsyntax-only", "-x", "c++", "-"]
    subprocess.run(words, input=code.encode(), cwd=ts.folder, check=True)

    check = ["check", "--on", "slurm", "--site", "lab.json"]
    assert "debug takes 1 or 2 a100, not 8" in ts(*check, "--machine", "debug", "--accelerator", "a100:8", status=1).out
    assert "[slurm-partition]" in ts(*check, "--partition", "single", "--workers", "1", status=1).out
    assert (
        "[machine-supply] debug has room for 3"
        in ts(*check, "--machine", "debug", "--workers", "2", "--ps", "1", status=1).out
    )
    ts(*RUN, "--site", "lab.json", "--machine", "debug", "--accelerator", "a100:1", "--", "true")


def test_the_demos_model_goes_through_cloud_fit(ts):
    ts.program = BUILD / "examples/fashion_mnist/fit"
    assert float(re.search(r"and ([\d.]+) after", ts("fit", "slurm").out)[1]) >= 0.80


def test_what_the_job_states_wins_over_the_sites_variables_and_the_rest_is_left_to_them(ts):
    ts.env.update(SBATCH_MEM_PER_NODE="100M", SBATCH_GRES="gpu:2", SBATCH_JOB_NAME="site", SBATCH_TIMELIMIT="7")
    _, number = detach(ts, "--memory", "8", "--accelerator", "gpu:1", "--name", "mine", "--", "true")
    shown = slurm("scontrol", "show", "job", number)
    assert [
        field for field in ["MinMemoryNode=8G", "gpu:1", "JobName=mine", "TimeLimit=00:07:00"] if field not in shown
    ] == []


def test_the_sites_variables_neither_hide_a_failed_set_up_line_nor_change_what_is_submitted(ts):
    ts.env.update(SBATCH_ERROR=str(ts.folder / "errors"), SBATCH_OUTPUT=str(ts.folder / "output"))
    assert "module: command not found" in ts(*RUN, "--shell", "module load absent", "--", "true", status=1).out
    ts.env.update(SBATCH_WAIT="1", SBATCH_ARRAY_INX="0-1", SBATCH_NO_REQUEUE="1")
    shown = slurm("scontrol", "show", "job", detach(ts, "--", "sleep", "60")[1])
    assert "ArrayTaskId" not in shown and "Requeue=1" in shown and "COMPLETED" not in shown


def test_a_torch_without_kernels_for_the_gpu_is_warned_of(ts):
    ts.write({"r.txt": "--no-index\ntorch", "t.py": ""})
    said = ts(*RUN, "--accelerator", "v100:1", "--requirements", "r.txt", "--detach", "--", "t.py", status=None).err
    assert "no kernels for the v100; require torch<2.11" in said


@pytest.mark.parametrize("command", [["train.py"], ["python3", "-u", "train.py"], ["python3", "-m", "tasks.train"]])
def test_a_queued_job_keeps_the_python_code_that_was_submitted(ts, command):
    script = "import lib.text, os, sys; print('%s', lib.text.VALUE, sys.argv[1], open(lib.text.__file__[:-2] + 'txt').read())"

    def write_code(version):
        ts.write(
            {"train.py": script % version, "tasks/train.py": script % version, "lib/text.py": f"VALUE = '{version}'"}
        )

    write_code("old")
    ts.write({"lib/text.txt": "data"})
    blocker, _ = detach(ts, "--workers", "2", "--cpus", "8", "--", "sleep", "600")
    job, _ = detach(ts, "--cpus", "8", "--", *command, "other.py")
    write_code("new")
    ts("cancel", blocker)
    ts("wait", job)
    assert ts("logs", job).out == "[chief-0] old old other.py data\n"


def test_what_is_typed_into_an_interactive_shell_is_a_world_of_one(ts):
    def world_size(*command, typed=""):
        (ts.folder / "task.json").unlink(missing_ok=True)
        keyboard, terminal = pty.openpty()
        srun = subprocess.Popen(
            ["srun", "-n4", "--pty", *command], cwd=ts.folder, stdin=terminal, stdout=terminal, stderr=terminal
        )
        eventually(lambda: slurm("squeue", "--noheader", "--steps") or srun.poll() is not None)
        os.write(keyboard, typed.encode())
        assert srun.wait(60) == 0
        return json.loads((ts.folder / "task.json").read_text())["world_size"]

    assert world_size("bash", typed=f"{TRAINSPEC} task > task.json; exit\n") == 1
    assert world_size("bash", "-c", f"[ $SLURM_PROCID != 0 ] || {TRAINSPEC} task > task.json") == 4


def test_a_secret_is_masked_before_it_reaches_the_log(ts):
    ts.write({"key": "first line\nsecond*line\n"})
    script = 'echo "a $KEY b"; printf first; sleep 1; echo " line"; printf "10%%\\r$TOKEN" >&2; exit 3'
    secrets = ["--secret", "KEY=file:key", "--secret", "TOKEN=env:MINE"]
    result = ts(*RUN, *secrets, "--", "sh", "-c", script, env={"MINE": "hunter22"}, status=1)
    assert by_replica(result.out)["chief-0"] == ["a " + "*" * 10, "*" * 11 + " b", "*" * 10, "*" * 8]
    stored = ts.stored() + "".join(path.read_text() for path in ts.folder.glob(".trainspec/**/key"))
    assert "exited with status 3" in result.err and not re.search("first line|second.line|hunter22", stored)


def test_a_job_that_is_typed_again_after_its_time_limit_finds_its_checkpoint(ts):
    ts.write(
        {
            ".gitignore": "ckpt/",
            "run.sh": 'cd "$SLURM_SUBMIT_DIR"; cat ckpt/step && exit; mkdir ckpt; echo 7 >ckpt/step; echo up; sleep 600',
        }
    )
    job, number = detach(ts, "--", "bash", "run.sh")
    eventually(lambda: "up" in ts("logs", job).out)
    slurm("scontrol", "update", f"JobId={number}", "EndTime=now+3")
    await_end(number)
    assert (ts.folder / "ckpt/step").exists() and ts.json("status", job, "--json")["cause"] == "time_limit"
    assert ts(*RUN, "--", "bash", "run.sh").out == "[chief-0] 7\n"


def test_a_cancel_that_comes_while_sbatch_runs_stops_the_job(ts):
    sbatch = f'#!/bin/sh\ntouch ~/asked; until [ -e ~/go ]; do sleep 0.05; done; exec {shutil.which("sbatch")} "$@"\n'
    ts.write({".bin/sbatch": sbatch})
    slow = {"PATH": f"{ts.folder}/.bin:{ts.env['PATH']}"}
    launcher = ts.start(*RUN, "--detach", "--in-place", "--name", "late", "--", "sleep", "600", env=slow)
    eventually((ts.folder / "asked").exists)
    cancel = ts.start("cancel", "late")
    assert any(b"had already finished" in line for line in cancel.stderr)  # Its request has found no job.
    assert ts.json("status", "late", "--json")["state"] == "queued"
    cancel.kill()
    cancel.communicate()
    ts.write({"go": ""})
    launcher.communicate(timeout=60)
    eventually(lambda: "late" not in slurm("squeue", "--noheader", "--format=%j").split(), 20)
    assert ts.json("status", "late", "--json")["state"] == "cancelled"
