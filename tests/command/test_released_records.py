"""Records of every kind that release 0.2 stored. shown.json has what that release itself printed for them."""
import json
import shutil

import pytest
from harness import ROOT

SAMPLE = ROOT / "tests/data/state-2"
SHOWN = json.loads((SAMPLE / "shown.json").read_text())


@pytest.fixture(autouse=True)
def state(ts):
    shutil.copytree(SAMPLE, ts.state)


def test_each_is_listed_with_all_that_it_had(ts):
    listed = ts("list", "--json")
    assert json.loads(listed.out) == SHOWN["list"] and not listed.err
    assert {job["platform"] for job in SHOWN["list"]} == set(
        "local slurm ssh kubernetes vertex sagemaker first_of".split()
    )


@pytest.mark.parametrize("job", SHOWN["logs"])
def test_its_log_is_whole(ts, job):
    assert ts("logs", job).out == SHOWN["logs"][job]


def test_a_sweep_has_its_trials_and_their_values(ts):
    assert ts.json("status", SHOWN["sweep"]["id"], "--json") == SHOWN["sweep"]
