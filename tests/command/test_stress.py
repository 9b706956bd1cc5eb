"""Many replicas, many launchers, huge lines and readers that go away."""

import signal

import pytest

from harness import by_replica, eventually

MEGABYTE = 1_000_000
MEBIBYTE = 1 << 20
USUAL_LIMIT = ["prlimit", "--nofile=1024"]


def test_256_replicas_each_have_a_rank_of_their_own(ts):
    result = ts("run", "--workers", "255", "--grace", "5m", "--", "sh", "-c", "echo $RANK", under=USUAL_LIMIT)
    assert by_replica(result.out) == {"chief-0": ["0"], **{f"worker-{i}": [str(i + 1)] for i in range(255)}}
    eventually(lambda: not ts.processes())


def test_one_failure_among_256_replicas_leaves_no_process(ts):
    script = 'sleep 600 & [ "$RANK" != 255 ] || exit 3; wait'
    result = ts("run", "--workers", "255", "--", "sh", "-c", script, status=1, under=USUAL_LIMIT)
    assert "worker-254 exited with status 3" in result.err
    eventually(lambda: not ts.processes())


def test_50_launchers_share_a_state_folder(ts):
    launchers = [ts.start("run", "--name", f"n{i}", "--workers", "1", "--", "echo", str(i)) for i in range(50)]
    while any(launcher.poll() is None for launcher in launchers):
        assert not ts("list", "--json").err
    for i, launcher in enumerate(launchers):
        assert by_replica(launcher.communicate()[0].decode()) == {"chief-0": [str(i)], "worker-0": [str(i)]}
    jobs = ts.json("list", "--json")
    assert sorted((job["name"], job["state"]) for job in jobs) == sorted((f"n{i}", "succeeded") for i in range(50))
    eventually(lambda: not ts.processes())


def test_a_line_of_100_mb_arrives_whole_in_pieces(ts):
    script = f"head -c {100 * MEGABYTE} /dev/zero | tr '\\0' x; echo; echo after"
    *pieces, last = ts("run", "--", "sh", "-c", script).stdout.splitlines()
    assert last == b"[chief-0] after"
    assert [piece.rstrip(b"x") for piece in pieces] == [b"[chief-0] "] * len(pieces)
    assert [len(piece) - 10 for piece in pieces] == [MEBIBYTE] * 95 + [100 * MEGABYTE - 95 * MEBIBYTE]


@pytest.mark.parametrize("before", [1, 8, 15])
def test_a_secret_is_masked_where_a_long_line_is_cut(ts, before):
    script = f"head -c {MEBIBYTE - before} /dev/zero | tr '\\0' x; echo $KEY"
    result = ts("run", "--secret", "KEY=env:GIVEN", "--", "sh", "-c", script, env={"GIVEN": "0123456789ABCDEG"})
    assert result.out.replace("x", "") == "[chief-0] \n[chief-0] ***\n"


@pytest.mark.parametrize("handling, status", [(signal.SIG_DFL, -signal.SIGPIPE), (signal.SIG_IGN, 1)])
def test_a_closed_output_pipe_ends_the_job(ts, handling, status):
    launcher = ts.start(
        "run", "--workers", "3", "--", "yes", preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling)
    )
    launcher.stdout.readline()
    launcher.stdout.close()
    assert launcher.wait(30) == status
    assert status < 0 or b"cannot write to standard output: Broken pipe" in launcher.stderr.read()
    eventually(lambda: not ts.processes())
    assert [job["state"] for job in ts.json("list", "--json")] == ["cancelled"]


@pytest.mark.parametrize("words", [["machines"], ["list", "--json"], ["render", "--to", "slurm", "--", "true"], ["-h"]])
def test_output_that_cannot_be_written_is_a_failure(ts, words):
    with open("/dev/full", "wb") as full:
        assert "No space left on device" in ts(*words, status=1, stdout=full).err
