"""The engine's step keeps its promises in a simulation, and the simulation notices when it does not."""

import subprocess

import pytest

from harness import BUILD, ROOT

STEP = "trainspec/engine/step.hpp"

# Each fault is one edit of the engine's source.
FAULTS = {
    "an attempt is sent before it is stored": (
        "effects.store(next, submit != nullptr ||",
        "effects.store(next, false ||",
        "a job was doubled|a job runs on after it was shown as ended",
    ),
    "a lost request is given up on at once": (
        "< 60 * terms_.poll_interval",
        "< 0 * terms_.poll_interval",
        "a job was doubled|a job runs on after it was shown as ended",
    ),
    "a cancel is not sent again": ("        if (is_cancelled_) return action::Stop{};\n", "", "a cancel was lost"),
    "a cancelled job goes on to the next candidate": (
        "        if (is_cancelled_) return finish({State::cancelled});\n",
        "",
        "a cancel was lost",
    ),
    "each attempt gets the whole cap": ("*terms_.max_cost - route_.cost()", "*terms_.max_cost", "a cap was exceeded"),
    "each trial gets the whole cap": ("*terms.max_cost - tally.committed", "*terms.max_cost", "a cap was exceeded"),
    "status 0 counts as a success": (
        "        const bool was_withdrawn =",
        "        if (status.exit_code == 0) return finish({State::succeeded});\n        const bool was_withdrawn =",
        "an interrupted job was a success|a job started before the one that it waited for had succeeded",
    ),
    "anybody opens the next attempt": (
        "        if (!is_controller_) {",
        "        if (false) {",
        "a verb that only looks has started work",
    ),
}


def test_100000_histories_keep_every_promise_and_reach_the_hard_cases():
    result = subprocess.run([BUILD / "tests/simulation", "100000"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    counts = dict(line.split(": ") for line in result.stdout.splitlines())
    assert len(counts) == 9 and all(int(count) > 1000 for count in counts.values()), counts


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_is_put_in_is_caught(tmp_path, fault):
    old, new, promises = FAULTS[fault]
    source = (ROOT / "include" / STEP).read_text()
    assert source.count(old) == 1
    (tmp_path / STEP).parent.mkdir(parents=True)
    (tmp_path / STEP).write_text(source.replace(old, new))
    program = ROOT / "tests/programs/simulation.cpp"
    words = ["g++", "-std=c++20", f"-I{tmp_path}", f"-I{ROOT}/include", program, "-lfmt", "-o", tmp_path / "faulty"]
    subprocess.run(words, check=True)
    result = subprocess.run([tmp_path / "faulty", "5000"], capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout.strip().split(": ")[1] in promises.split("|")
