"""Finding, repeating and removing jobs, and hearing of their end. test_contract.py has the same on every platform."""

import json
import os
import pty
import shutil
import signal

from fake_build import REPOSITORY
from harness import BUILD, ROOT, eventually


def done(ts, *words, status=0):
    return json.loads(ts("run", "--json", *words, status=status).out.splitlines()[-1])["id"]


def ids(ts, *flags):
    return [job["id"] for job in ts.json("list", "--json", *flags)]


def age(ts, job):
    path = ts.state / "jobs" / job / "record.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "created": "2020-01-01T00:00:00.000Z"}))


def test_a_job_is_found_by_its_name_or_the_start_of_its_id(ts):
    old, new = (done(ts, "--name", "mnist", "--", "true") for _ in range(2))
    assert ts("status", "mnist").out == f"{new} succeeded\n"
    (ts.state / "jobs" / old).rename(ts.state / "jobs/twin-a1")
    (ts.state / "jobs" / new).rename(ts.state / "jobs/twin-b1")
    assert ts("status", "twin-a").out == "twin-a1 succeeded\n"
    assert "twin stands for 2 jobs; give one of their ids: twin-a1, twin-b1" in ts("logs", "twin", status=2).err
    assert "stands for 2 jobs" in ts("rm", "mnist", status=2).err and "there is no job" in ts("wait", "", status=2).err


def test_cancel_by_name_means_the_one_that_runs_and_takes_several(ts):
    start = ["run", "--detach", "--name", "mnist", "--", "sleep", "600"]
    first = ts(*start).out.strip()
    done(ts, "--name", "mnist", "--", "true")
    assert ts("cancel", "mnist").out == f"{first} cancelled\n"
    two = [ts(*start).out.strip() for _ in range(2)]
    assert (
        "stands for 2 jobs" in ts("cancel", "mnist", status=2).err
        and "there is no job" in ts("cancel", two[0], "x", status=2).err
    )
    assert sorted(ids(ts, "--state", "running")) == sorted(two)
    assert [(job["id"], job["state"]) for job in ts.json("cancel", "--json", *two)] == [
        (job, "cancelled") for job in two
    ]


def test_list_filters(ts):
    old = done(ts, "--name", "mnist-1", "--label", "team=a", "--", "true")
    failed = done(ts, "--name", "bert", "--label", "team=b", "--", "false", status=1)
    age(ts, old)
    assert (
        ids(ts, "--state", "failed,cancelled")
        == ids(ts, "--label", "team=b")
        == ids(ts, "--newer-than", "1d")
        == [failed]
    )
    assert ids(ts, "--name", "mnist*") == ids(ts, "--older-than", "30d") == [old]
    assert ids(ts, "--on", "local") == [failed, old] and ids(ts, "--on", "slurm") == []
    assert "no job matches" in ts("list", "--name", "bert", "--state", "queued").err
    assert "running" in ts("list", "--state", "runing", status=2).err


def test_logs_of_one_replica_and_the_last_lines(ts):
    job = ts(
        "run", "--detach", "--nodes", "2", "--", "sh", "-c", "seq 5; until [ -e go ]; do sleep 0.05; done; echo end"
    ).out.strip()
    eventually(lambda: ts("logs", job).out.count("\n") == 10)
    assert ts("logs", job, "--replica", "worker", "--tail", "2").out == "[worker-0] 4\n[worker-0] 5\n"
    assert (
        "there are chief-0, worker-0" in ts("logs", job, "--replica", "work").err
        and ts("logs", job, "--tail", "0").out == ""
    )
    follower = ts.start("logs", job, "--replica", "chief-0", "--tail", "1", "--follow")
    assert follower.stdout.readline() == b"[chief-0] 5\n"
    ts.write({"go": ""})
    assert follower.communicate(timeout=60)[0] == b"[chief-0] end\n"


def test_a_tail_without_the_failed_replicas_lines_names_that_replica(ts):
    chief = "trap 'seq 3; exit' TERM; touch up; while :; do sleep 0.05; done"
    worker = "until [ -e up ]; do sleep 0.05; done; echo broken; sleep 1; exit 3"
    ts(
        "run",
        "--name",
        "j",
        "--nodes",
        "2",
        "--",
        "sh",
        "-c",
        f"if [ $RANK = 0 ]; then {chief}; fi; {worker}",
        status=1,
    )
    short, whole = (ts("logs", "j", "--tail", count) for count in ("2", "20"))
    assert short.out == "[chief-0] 2\n[chief-0] 3\n" and "worker-0 failed first; --replica worker-0 " in short.err
    assert "[worker-0] broken\n" in whole.out and "failed first" not in whole.err


def test_rerun_keeps_a_python_folder_and_says_when_the_code_has_gone(ts):
    ts.write({"train.py": "import sys, helper; print(helper.word, *sys.argv[1:])", "helper.py": "word = 'old'"})
    job = done(ts, "--", "python3", "train.py", "1")
    ts.write({"helper.py": "word = 'newer'", "other.py": "print('other')"})
    assert ts("rerun", job, "--", "python3", "train.py", "2").out == "[chief-0] old 2\n"
    result = ts("rerun", job, "--", "python3", "other.py")
    assert result.out == "[chief-0] other\n" and "it names other code" in result.err
    shutil.rmtree(ts.state / "jobs" / job / "snapshot")
    assert f"[rerun-code] the code of {job} is no longer to be had" in ts("rerun", job, status=1).err
    assert ts("rerun", job, "--new-code").out == "[chief-0] newer 1\n"


def test_rerun_leaves_the_earlier_outputs_alone_unless_it_resumes(ts):
    job = done(ts, "--output-dir", "out", "--", "sh", "-c", 'echo $CLOUD_ML_JOB_ID >"$AIP_MODEL_DIR/by"')
    again = ts("rerun", job, "--detach").out.strip()
    ts("wait", again)
    assert [(ts.folder / "out" / path / "model/by").read_text() for path in ("", again)] == [job + "\n", again + "\n"]
    assert "[rerun-resume]" in ts("rerun", job, "--resume", "--output-dir", "other", status=1).err


def test_rerun_takes_the_image_that_was_built(ts, google, home_elsewhere):
    ts.write({"train.py": "print(1)"})
    flags = f"--on vertex --project my-project --machine n1-standard-4 --repository {REPOSITORY} --builder cloud_build"
    job = done(ts, *flags.split(), "--staging", "gs://my-bucket", "--", "train.py")
    ts.write({"train.py": "print(2)"})
    ts("rerun", job, "--machine", "n1-standard-8")
    first, second = (made["jobSpec"]["workerPoolSpecs"][0] for made in google.jobs)
    assert first["containerSpec"]["imageUri"] == second["containerSpec"]["imageUri"] and len(google.build.contexts) == 1
    assert second["machineSpec"]["machineType"] == "n1-standard-8"
    google.build.images.clear()
    assert "its registry has no " + REPOSITORY in ts("rerun", job, status=1).err


def test_a_record_of_the_first_release_can_be_run_again_and_removed(ts):
    shutil.copytree(ROOT / "tests/data/state-1", ts.state)
    job = ids(ts, "--on", "local")[0]
    record = ts.state / "jobs" / job / "record.json"
    record.write_text(record.read_text().replace("/tmp/mnist", f"{ts.folder}/mnist"))
    assert ts("rerun", job, "--", "echo", "again").out.endswith(" again\n") and ts("rm", job).out.startswith("removed")


def test_rm_shows_what_it_frees_and_spares_what_is_the_users_or_in_use(ts):
    write = [
        "--",
        "sh",
        "-c",
        'head -c 3000000 /dev/zero >"$AIP_MODEL_DIR/weights"; ln -s "$PWD/out" "$AIP_MODEL_DIR/link"',
    ]
    own, used = done(ts, "--output-dir", "out", *write), done(ts, *write)
    user = done(ts, "--dataset", f"model=job://{used}/model", "--", "sh", "-c", "test -s $TRAINSPEC_DATA_MODEL/weights")
    age(ts, own), age(ts, used)
    assert f"{used} is kept: the job {user} uses it" in ts("rm", "--outputs", "--older-than", "30d").err
    assert f"would remove {used} (3.0 MB)" in ts("rm", "--outputs", used, user, "--dry-run").out
    assert ids(ts) == [user, used]
    assert (
        ts("rm", "--outputs", used, user).out.endswith("this has freed 3.0 MB\n")
        and list((ts.state / "jobs").iterdir()) == []
    )
    assert (ts.folder / "out/model/weights").stat().st_size == 3_000_000 and "either ids or filters" in ts(
        "rm", status=2
    ).err


def test_fetch_never_copies_a_folder_into_itself(ts):
    job = done(ts, "--output-dir", "out", "--", "sh", "-c", "echo w >$AIP_MODEL_DIR/w")
    assert "name a folder outside that" in ts("fetch", job, "out/copy", status=1).err


def test_fetch_says_where_else_to_look_if_the_output_folder_is_empty(ts):
    error = ts("fetch", done(ts, "--", "touch", "model"), status=1).err
    assert "there is no file in" in error and f"any other files that it wrote are in {ts.folder}\n" in error


def test_on_end_runs_once_with_the_outcome_even_if_its_process_was_killed(ts):
    notice = 'cat >outcome; echo "$TRAINSPEC_JOB_NAME $TRAINSPEC_JOB_STATE" >>notices'
    script = "until [ -e go ]; do sleep 0.05; done; exit 3"
    job = ts("run", "--detach", "--name", "a $(id)", "--on-end", notice, "--", "sh", "-c", script).out.strip()
    os.kill(
        eventually(lambda: [pid for pid, name in ts.processes().items() if name == "job-controller"])[0], signal.SIGKILL
    )
    ts.write({"go": ""})
    eventually(lambda: not ts.processes())
    assert f"wait {job} sees to that" in ts("rm", job, status=1).err and not (ts.folder / "notices").exists()
    for _ in range(3):
        ts("wait", job, status=1)
    eventually(lambda: not ts.processes())
    assert (ts.folder / "notices").read_text() == "a $(id) failed\n"
    assert json.loads((ts.folder / "outcome").read_text()) == ts.json("status", job, "--json")


def test_the_same_from_a_program(ts):
    ts.write({".config/trainspec/defaults.yaml": "local: {env: {WORD: hello}}"})
    ts.program = BUILD / "tests/library_calls"
    assert (
        ts("daily", BUILD / "tests/reporting").out
        == "3 values, loss 0.5 of 2; and copy, hello, 2 of 3 jobs, 1 kept, 3 removed, trials 2 8, 2 detached"
    )
    assert (ts.folder / "fetched/model/copy").read_text() == "hello\n" and list(ts.folder.glob("board/*/events.out.*"))
    assert (ts.folder / "ended").exists()


def test_status_warns_of_an_on_end_command_that_failed(ts):
    failed, fine = (done(ts, "--on-end", command, "--", "true") for command in ("echo no mail; exit 7", "true"))
    eventually(lambda: not ts.processes())
    status, log = ts("status", failed), ts.state / "jobs" / failed / "on-end.log"
    assert status.out == f"{failed} succeeded\n" and f"--on-end command exited with status 7; see {log}" in status.err
    assert log.read_text().startswith("no mail\n") and not ts("status", fine).err


def test_status_shows_the_lines_of_the_replica_that_failed_whatever_the_message_says(ts):
    def on_terminal():
        ours, theirs = pty.openpty()
        ts("status", job, stdout=theirs)
        text = os.read(ours, 4096).decode()
        os.close(ours), os.close(theirs)
        return text

    script = (
        "echo rank $RANK; [ $RANK = 0 ] && touch up && exec sleep 600; until [ -e up ]; do sleep 0.05; done; exit 3"
    )
    job = done(ts, "--workers", "1", "--", "sh", "-c", script, status=1)
    path = ts.state / "jobs" / job / "record.json"
    record = {**json.loads(path.read_text()), "message": "chief-0 is not to blame"}
    path.write_text(json.dumps(record))
    assert "[worker-0] rank 1" in on_terminal() and "[chief-0]" not in on_terminal()

    # A record of an earlier release names no replica.
    del record["replica"]
    path.write_text(json.dumps(record))
    assert "[worker-0] rank 1" in on_terminal() and "[chief-0] rank 0" in on_terminal()
