"""Three ranks that each save a shard, and are killed while they do."""

import random
import shutil
import subprocess
import time

import pytest

from harness import REPORTING, ROOT


def start(ts, run, steps, count=3, variables=None, keep=2, hosts=None):
    """Returns the processes, which have resumed and wait for a line, and what each has resumed from. With `hosts`, each
    rank works in the folder of its host."""
    ts.program, top, ranks = REPORTING, ts.folder, []
    for rank in range(count):
        ts.folder = top / hosts[rank] if hosts else top
        ts.folder.mkdir(exist_ok=True)
        env = {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(count), **(variables or {})}
        ranks.append(ts.start("shards", str(steps), run, str(keep), env=env, stdin=subprocess.PIPE))
    ts.folder = top
    return ranks, [rank.stdout.readline().decode().strip() for rank in ranks]


def finish(ranks):
    return [(rank.communicate(b"\n", timeout=60)[1].decode(), rank.returncode) for rank in ranks]


def shards_in(folder):
    return {step.name: sorted(one.name for one in step.iterdir()) for step in (folder / "saved").iterdir()}


@pytest.mark.parametrize("job_id", [None, "same", "own"])
def test_kills_never_leave_a_mixed_step(ts, job_id):
    dice, resumed, torn = random.Random(job_id or ""), [], 0
    finish(start(ts, "first", 1)[0])
    for run in map(str, range(40)):
        variables = job_id and {"CLOUD_ML_JOB_ID": "job", "TRAINSPEC_RESTART_COUNT": run if job_id == "own" else "0"}
        ranks, states = start(ts, run, 10**6, variables=variables)
        assert len(set(states)) == 1 and states[0].split()[0] == states[0].split()[1], states
        resumed.append(int(states[0].split()[0]))
        # A rank that never gets to save leaves the others' shards without its own.
        for rank in dice.sample(ranks, dice.choice([1, 2, 3, 3])):
            rank.stdin.write(b"\n")
            rank.stdin.flush()
        for rank in dice.sample(ranks, 3):
            time.sleep(dice.uniform(0, 0.03))
            rank.kill()
            rank.communicate()
        torn += any(0 < len(list(step.glob("?-of-3"))) < 3 for step in ts.folder.glob("saved/shards-*"))
    assert resumed == sorted(resumed) and resumed[-1] > 0 and torn > 3


def test_only_the_last_steps_are_kept_and_a_damaged_shard_sends_all_ranks_back(ts):
    assert finish(start(ts, "a", 5)[0]) == [("", 0)] * 3
    assert sorted(path.name for path in (ts.folder / "saved").iterdir()) == ["shards-4", "shards-5"]
    shard = ts.folder / "saved/shards-5/1-of-3"
    shard.write_bytes(shard.read_bytes()[:-1] + b"y")
    assert "1-of-3 is damaged" in finish(start(ts, "b", 0)[0])[1][0]
    ranks, states = start(ts, "c", 0)
    assert states == ["4 4 a"] * 3 and finish(ranks) == [("", 0)] * 3


def test_another_number_of_ranks_is_refused_and_removes_nothing(ts):
    shutil.copytree(ROOT / "tests/data/shards-1", ts.folder / "saved")
    assert "was saved by 2 ranks, and this job has 3" in finish(start(ts, "b", 1)[0])[0][0]
    ranks, states = start(ts, "c", 0, count=2)
    assert states == ["7 7 frozen"] * 2 and finish(ranks) == [("", 0)] * 2


@pytest.mark.parametrize("keep, kept", [(1, [8, 9]), (2, [7, 8, 9]), (0, range(1, 10))])
def test_hosts_with_folders_of_their_own_prune_and_keep_a_step_that_all_have_saved(ts, keep, kept):
    assert finish(start(ts, "a", 9, keep=keep, hosts="xxy")[0]) == [("", 0)] * 3
    assert shards_in(ts.folder / "x") == {f"shards-{step}": ["0-of-3", "1-of-3"] for step in kept}
    assert shards_in(ts.folder / "y") == {f"shards-{step}": ["2-of-3"] for step in kept}


def test_hosts_resume_from_the_gathered_shards_and_go_on_pruning(ts):
    """SageMaker copies all hosts' files to each host at a start, and nothing between hosts afterwards."""
    finish(start(ts, "a", 9, keep=1, hosts="xxy")[0])
    shutil.rmtree(ts.folder / "y/saved/shards-9")  # This host was stopped before its last save.
    for source, target in ["xy", "yx"]:
        shutil.copytree(ts.folder / source, ts.folder / target, dirs_exist_ok=True)
    ranks, states = start(ts, "b", 12, keep=1, hosts="xxy")
    assert states == ["8 8 a"] * 3 and finish(ranks) == [("", 0)] * 3
    assert set(shards_in(ts.folder / "y")) == {"shards-8", "shards-19", "shards-20"}


def test_a_host_that_sees_only_its_own_shards_does_not_start_afresh(ts):
    finish(start(ts, "a", 5, hosts="xxy")[0])
    before = [shards_in(ts.folder / host) for host in "xy"]
    for error, status in finish(start(ts, "b", 1, hosts="xxy")[0]):
        assert "has the shards of all 3 ranks" in error and status == 1
    assert [shards_in(ts.folder / host) for host in "xy"] == before


@pytest.mark.parametrize("steps", [1, 5])
@pytest.mark.parametrize("damage", [lambda data: data[:-1] + b"y", lambda data: data[:100]], ids=["byte", "cut"])
def test_a_damaged_shard_of_the_only_step_stops_every_start_and_costs_no_other(ts, steps, damage):
    finish(start(ts, "a", steps, keep=1)[0])
    shard = ts.folder / f"saved/shards-{steps}/1-of-3"
    sound = shard.read_bytes()
    shard.write_bytes(damage(sound))
    for run in "bc":
        error, status = finish(start(ts, run, 0, keep=1)[0])[1]
        assert "1-of-3 is damaged, and no earlier step" in error and status == 1
    shard.write_bytes(sound)
    ranks, states = start(ts, "d", 0, keep=1)
    assert states == [f"{steps} {steps} a"] * 3 and finish(ranks) == [("", 0)] * 3


def test_a_lost_shard_of_the_only_step_is_refused_but_a_torn_first_save_is_not(ts):
    finish(start(ts, "a", 1, keep=1)[0])
    (ts.folder / "saved/shards-1/1-of-3").unlink()
    ranks, states = start(ts, "b", 2, keep=1)
    assert states == ["0 0 none"] * 3 and finish(ranks) == [("", 0)] * 3
    (ts.folder / "saved/shards-2/1-of-3").unlink()
    assert [status for _, status in finish(start(ts, "c", 1, keep=1)[0])] == [1] * 3
    assert shards_in(ts.folder) == {"shards-2": ["0-of-3", "2-of-3"]}
