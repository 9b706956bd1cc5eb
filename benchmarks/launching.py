"""What an experiment pays, beside TorchX."""

from collections.abc import Iterator
from pathlib import Path

from measure import Row, Setting, Words, race


def slurm(setting: Setting) -> Iterator[Row]:
    Path("train.py").touch()
    shape = ["--workers", "3", "--accelerator", "gpu:8", "--nproc", "8"]
    ours: Words = [setting.trainspec, "render", "--to", "slurm", *shape, "--", "python3", "train.py"]
    dry_run: Words = [setting.peers / "bin/torchx", "run", "--dryrun", "--scheduler", "slurm", "--workspace", ""]
    theirs = [*dry_run, "dist.ddp", "-j", "4x8", "--gpu", "8", "--script", "train.py"]
    yield Row("Render a Slurm script for 4 nodes of 8 GPUs", "TorchX's dry run", race(ours, theirs, 15), 1 / 10)


def local(setting: Setting) -> Iterator[Row]:
    ours: Words = [setting.trainspec, "run", "--workers", "3", "--", "true"]
    theirs = [setting.peers / "bin/python", Path(__file__).with_name("peers") / "four_replicas.py"]
    yield Row("Run 4 local replicas of `true`", "TorchX's Python API", race(ours, theirs, 15), 1 / 10)
