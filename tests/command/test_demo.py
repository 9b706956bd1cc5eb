import os
import random
import re
import signal
import time

import pytest

from demo import LAUNCH, TRAIN, saved_step, trainers, weights
from harness import Command, eventually


def start(ts, *arguments):
    ts.program = LAUNCH
    return ts.start("run", "--output-dir", "out", "--grace", "60s", "--", TRAIN, *arguments)


def finish(ts, launcher):
    log, errors = (stream.decode() for stream in launcher.communicate(timeout=300))
    assert launcher.returncode == 0, log + errors
    assert "resuming from step" in log
    return weights(log), (ts.folder / "out/model/weights.f32").read_bytes()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    ts = Command(tmp_path_factory.mktemp("unbroken"))
    ts.program = LAUNCH
    log = ts("run", "--output-dir", "out").out
    return log, (weights(log), (ts.folder / "out/model/weights.f32").read_bytes())


def test_three_ranks_train_to_the_same_weights(unbroken):
    assert float(re.search(r"test accuracy ([\d.]+), with equal weights on all 3", unbroken[0])[1]) >= 0.80


def test_sigterm_to_one_rank_stops_all_at_one_step(ts, unbroken):
    launcher = start(ts)
    eventually(lambda: saved_step(ts) > 0, 120)
    os.kill(trainers(ts)[-1], signal.SIGTERM)
    log, errors = (stream.decode() for stream in launcher.communicate(timeout=300))
    assert re.findall(r"stopped at step (\d+)", log) == [str(saved_step(ts))] * 3
    assert launcher.returncode == 1 and "exited with status 134" in errors
    assert finish(ts, start(ts)) == unbroken[1]


def test_killed_at_50_seeded_moments_it_ends_with_the_same_weights(ts, unbroken):
    dice = random.Random(1)
    for step in sorted(dice.sample(range(1, 1200), 50)):
        # A save at every step, so that many kills land inside one. One kill in five comes while the job starts.
        launcher = start(ts, "--checkpoint-steps=1")
        eventually(lambda: len(trainers(ts)) == 3, 120)
        if dice.random() < 0.8:
            eventually(lambda: saved_step(ts) >= step, 120)
        time.sleep(dice.uniform(0, 0.02))
        before = saved_step(ts)
        for process in dice.sample(trainers(ts), 3):
            try:
                os.kill(process, signal.SIGKILL)
            except ProcessLookupError:
                continue
        log = launcher.communicate(timeout=300)[0].decode()
        assert launcher.returncode == 1 and "damaged" not in log and saved_step(ts) >= before
    assert finish(ts, start(ts, "--checkpoint-steps=1")) == unbroken[1]
    assert len(list((ts.folder / "out/checkpoints").iterdir())) == 2


def test_the_trainer_has_help_and_names_a_misspelt_flag(ts):
    ts.program = TRAIN
    assert "--learning_rate NUMBER" in ts("--help").out
    assert "did you mean epochs?" in ts("--epoch", "1", status=2).err
