"""Three ranks are disturbed at 20 seeded moments of one job, and end with the weights of an undisturbed run."""

import os
import random
import signal
import time

import pytest

from demo import TRAIN, local_weights, saved_step, trainers
from fake_node import evict
from harness import KUBERNETES, SLURM, Command, eventually, whole_file_in_bed
from platforms import RUN, node, preempt_on_slurm, running_pods  # noqa: F401

test_in_the_bed = whole_file_in_bed(__file__, "slurm,kubernetes", *SLURM, *KUBERNETES)

ARGUMENTS = ["--epochs=4", "--checkpoint-steps=5"]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return local_weights(Command(tmp_path_factory.mktemp("undisturbed")), *ARGUMENTS)


def kill(ts, dice):
    os.kill(dice.choice(trainers(ts)), signal.SIGKILL)


def ask_one_to_stop(ts, dice):
    os.kill(dice.choice(trainers(ts)), signal.SIGTERM)


def preempt(ts, _dice):
    """Slurm decides in its own time, which the trainers must not use to finish."""
    ranks = trainers(ts)
    os.kill(ranks[0], signal.SIGSTOP)
    preempt_on_slurm()  # Its SIGCONT comes with its SIGTERM.


def evict_a_pod(_ts, dice):
    evict(dice.choice(eventually(lambda: len(pods := running_pods()) == 3 and pods)))


# A requeue takes Slurm a quarter of a minute, so only the slow run has one at every moment.
ON_SLURM = [preempt] * 20 if os.environ.get("TRAINSPEC_SLOW_TESTS") == "1" else [preempt] * 2 + [kill] * 18


@pytest.mark.parametrize(
    "platform, disturbances",
    [("local", [kill, ask_one_to_stop] * 10), ("slurm", ON_SLURM), ("kubernetes", [evict_a_pod] * 15 + [kill] * 5)],
    ids=["local", "slurm", "kubernetes"],
)
def test_the_weights_are_those_of_an_undisturbed_run(ts, undisturbed, platform, disturbances):
    dice = random.Random(13)
    flags = ["--nodes", "3", "--retries", "20", "--partition", "spare", "--output-dir", str(ts.folder / "out")]
    with (ts.folder / "log").open("wb") as log:
        launcher = ts.start(*RUN[platform], *flags, "--", TRAIN, *ARGUMENTS, stdout=log, stderr=log)
    earlier = set()
    for disturb in dice.sample(disturbances, 20):
        eventually(lambda: len(ranks := trainers(ts)) == 3 and not earlier & set(ranks), 240)
        earlier, step = set(trainers(ts)), saved_step(ts) + dice.randrange(1, 40)
        eventually(lambda: saved_step(ts) >= step, 120)
        time.sleep(dice.uniform(0, 0.03))
        disturb(ts, dice)
    launcher.wait(300)
    assert (ts.folder / "log").read_text().endswith(" succeeded (attempt 21)\n")
    assert (ts.folder / "out/model/weights.f32").read_bytes() == undisturbed
