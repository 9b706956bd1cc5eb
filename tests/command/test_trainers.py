"""Real Lightning and Hugging Face scripts, written the ordinary way."""
import json
import shutil
import subprocess

import pytest
from fake_node import evict
from harness import KUBERNETES, ROOT, SLURM, conda_program, eventually, whole_file_in_bed
from hosts import SSH, hosts  # noqa: F401
from platforms import RUN, node, running_pods  # noqa: F401
from projects import PLATFORMS, HeldJob

in_the_bed = whole_file_in_bed(__file__, "slurm,kubernetes,ssh", *SLURM, *KUBERNETES, *SSH)
each_trainer = pytest.mark.parametrize("script", ["with_lightning.py", "with_hugging_face.py"])
PYTHON = "/run/bed/conda/pytorch/bin/python"
FLAGS = ["--env", "HF_HUB_OFFLINE=1", "--nproc-per-node", "1"]
WIDTH_OF_MODEL = {
    "with_lightning.py": "import torch; print(len(torch.load('out/model.ckpt')['state_dict']['layer.bias']))",
    "with_hugging_face.py": "from safetensors.numpy import load_file; "
    "print(len(load_file('out/model.safetensors')['transformer.ln_f.bias']))",
}


def test_in_the_bed():
    conda_program("accelerate")
    in_the_bed()


def configure(ts, script, **config):
    ts.cwd = ts.folder / "project"
    ts.write({"project/config.yaml": json.dumps({"width": 6, "nodes": 1, **config})})
    shutil.copy(ROOT / "tests/programs/trainers" / script, ts.cwd)


@each_trainer
@pytest.mark.parametrize("platform", ["slurm", "ssh"])
def test_it_trains_on_two_nodes_as_it_was_submitted_and_its_model_comes_back(ts, hosts, script, platform):
    configure(ts, script, steps=4, nodes=2)
    job = HeldJob(ts, platform, [*PLATFORMS[platform], "--nodes", "2", *FLAGS, "--", PYTHON, script])
    configure(ts, script, steps=4, nodes=2, width=10)
    job.finish()
    assert all(f"training as rank {rank} of 2" in ts("logs", job.id).out for rank in (0, 1))
    folder = ts.cwd if platform == "slurm" else ts.cwd / ts("fetch", job.id).out.strip()
    assert subprocess.check_output([PYTHON, "-c", WIDTH_OF_MODEL[script]], cwd=folder) == b"6\n"


def start_training(ts, script, *words):
    configure(ts, script, steps=10**7)
    # The shell tells the trainer's own exit status, and has the same.
    tell = f"trap : TERM; {PYTHON} {script}; s=$?; echo trainer exited with $s; exit $s"
    job = ts(*words, "--detach", *FLAGS, "--restart", "never", "--", "sh", "-c", tell).out.strip()
    eventually(lambda: "training as rank 0" in ts("logs", job).out, 240)
    return job


@each_trainer
def test_at_slurms_time_limit_it_has_not_succeeded_and_nothing_runs_after_it(ts, script):
    job = start_training(ts, script, *RUN["slurm"], "--timeout", "1h")
    evaluation = ts(*RUN["slurm"], "--detach", "--after", job, "--", "true").out.strip()
    # This is the signal that the batch script asks Slurm for.
    subprocess.run(["scancel", "--batch", "--signal=USR1", ts.json("status", job, "--json")["details"]["job_id"]])
    outcome = ts.json("wait", job, "--json", status=1)
    assert (outcome["state"], outcome["cause"]) == ("failed", "time_limit")
    assert "trainer exited with 0" in ts("logs", job).out and " cancelled: " in ts("wait", evaluation, status=1).out


@each_trainer
def test_evicted_from_kubernetes_it_has_not_succeeded(ts, script):
    job = start_training(ts, script, *RUN["kubernetes"])
    evict(running_pods()[0])
    outcome = ts.json("wait", job, "--json", status=1)
    assert (outcome["state"], outcome["cause"]) == ("failed", "preempted")
