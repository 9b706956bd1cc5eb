"""Reported values, as the command shows them and as real TensorBoard reads them."""

import csv
import io
import json
import struct
import subprocess
import sys

import pytest

from demo import TRAIN
from harness import REPORTING, ROOT, bed, conda_program, eventually


def job_of(result):
    return json.loads(result.out.splitlines()[-1])["id"]


def events_in(folder):
    python = conda_program("tensorboard").with_name("python")
    return json.loads(subprocess.check_output([python, ROOT / "tests/programs/read_events.py", folder]))


def as_float(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def test_tensorboard_reads_every_value_after_a_kill_and_a_resume(ts):
    """The values come too fast to be written one by one, and the kill falls between two checkpoints."""
    result = ts("run", "--json", "--retries", "1", "--output-dir", "out", "--", REPORTING, "30000", "20500")
    job, expected = job_of(result), {step: as_float(1 / step) for step in range(1, 30001)}
    assert '"text":"from 20000"' in result.out
    assert dict(events_in(ts.folder / "out/logs")[job]["loss"]) == expected
    ts("metrics", job, "--tensorboard", "board")
    exported = events_in(ts.folder / "board")[job]
    assert dict(exported["loss"]) == expected and exported['a "b",\né'] == [[30000, 10]]


def test_a_kill_loses_no_value_of_a_job_that_is_not_in_a_hurry(ts):
    job = job_of(ts("run", "--json", "--", REPORTING, "900", "700", status=1))
    assert [one["step"] for one in ts.json("metrics", job, "--json")] == list(range(1, 701))
    assert len(events_in(ts.state / "jobs" / job / "output/logs")[job]["loss"]) == 700


def test_tensorboards_server_compares_a_sweeps_trials(ts):
    search = ["sweep", "--grid", "x=3,5", "--json", "--", "sh", "-c", f"exec {REPORTING} ${{0#--x=}}"]
    sweep = ts.json(*search)
    ts("metrics", sweep["id"], "--tensorboard", "board")
    script = """"$0" --logdir board --host 127.0.0.1 --port 6006 >/dev/null 2>&1 &
        for run; do
            until curl -sf "127.0.0.1:6006/data/plugin/scalars/scalars?tag=loss&run=$run"; do sleep 0.2; done; echo
        done"""
    words = [*bed("nothing", "curl"), "sh", "-c", script, conda_program("tensorboard")]
    served = subprocess.check_output([*words, *(trial["job"] for trial in sweep["trials"])], cwd=ts.folder, timeout=120)
    assert [[step for _, step, _ in json.loads(line)] for line in served.splitlines()] == [
        list(range(1, trial["parameters"]["x"] + 1)) for trial in sweep["trials"]
    ]


def test_a_table_csv_and_json(ts):
    job = job_of(ts("run", "--json", "--", REPORTING, "4"))
    assert ts("metrics", job, "--name", "loss").out.splitlines()[1].split() == ["loss", "4", "4", "0.25", "0.25", "1"]
    rows = list(csv.DictReader(io.StringIO(ts("metrics", job, "--csv").out, newline="")))
    assert [(row["name"], float(row["value"])) for row in rows[2:]] == [
        ("loss", 1 / 3),
        ("loss", 0.25),
        ('a "b",\né', 10),
    ]
    assert list(ts.json("metrics", job, "--json")[0]) == ["name", "step", "time", "value"]
    silent = job_of(ts("run", "--json", "--", "true"))
    assert ts.json("metrics", silent, "--json") == [] and "has reported no metric" in ts("metrics", silent).err


def test_a_table_says_that_it_leaves_names_out(ts):
    ts.write({"reports": "".join(f'@trainspec-metrics [["m{number}",1,0.5,1]]\n' for number in range(1001))})
    job = job_of(ts("run", "--json", "--", "sh", "-c", 'cat reports >> "$TRAINSPEC_METRICS_FILE"'))
    table = ts("metrics", job)
    assert len(table.out.splitlines()) == 1 + 1000 and "only a job's first 1000 metrics are shown" in table.err
    last = ts("metrics", job, "--name", "m1000")
    assert last.out.splitlines()[1].startswith("m1000 ") and last.err == ""


def test_outside_a_job_nothing_is_written(ts):
    ts.program = REPORTING
    result = ts("3", env={"AIP_CHECKPOINT_DIR": "saved"})
    assert (result.out, result.err) == ("from 0\ndone\n", "") and [path.name for path in ts.folder.iterdir()] == [
        "saved"
    ]


def test_a_line_that_only_looks_like_a_report_stays_in_the_log(ts):
    lines = ['@trainspec-metrics [["a"]]', "@trainspec-metrics is a word"]
    assert ts("run", "--", "printf", "%s\\n", *lines).out == "".join(f"[chief-0] {line}\n" for line in lines)


def test_hypertunes_reports_are_kept_beyond_its_last_100_and_come_live(ts):
    job = ts(
        "run", "--detach", "--", sys.executable, ROOT / "tests/programs/hypertune_like.py", "150", "0.03"
    ).out.strip()
    eventually(lambda: 0 < len(ts.json("metrics", job, "--json")) < 150)
    assert [one["step"] for one in ts.json("metrics", job, "--json", "--follow")] == list(range(150))
    assert len(ts.json("metrics", job, "--json")) == 150


def test_on_vertex_ai_hypertunes_reports_come_through_the_output_folder(ts, google):
    flags = "--on vertex --image i --project my-project --machine n1-standard-4 --output-dir gs://my-bucket/run".split()
    job = job_of(ts("run", "--json", *flags, "--", "python", "train.py"))
    variables = google.jobs[0]["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["env"]
    path = next(one["value"] for one in variables if one["name"] == "CLOUD_ML_HP_METRIC_FILE")
    ts.write({"reports": '{"global_step": "7", "score": "0.5", "timestamp": 4102444800.5, "trial": "0"}\n'})
    ts("copy", "reports", path.replace("/gcs/", "gs://"))
    assert ts.json("metrics", job, "--json") == [{"name": "score", "step": 7, "value": 0.5, "time": 4102444800.5}]


def test_the_demo_reports_its_loss(ts):
    job = job_of(ts("run", "--json", "--", TRAIN, "--epochs=1"))
    losses = [one["value"] for one in ts.json("metrics", job, "--json", "--name", "loss")]
    assert losses[0] > 2 > 1 > sum(losses[-20:]) / 20  # Guessing among ten classes has a loss of ln 10.


def test_the_evaluators_values_arrive_beside_the_chiefs_and_no_workers_do(ts):
    cluster = {"chief": {}, "workers": {"replicas": 1}, "evaluator": {}}
    file = ts.job_file(cluster, "any", image=None, command=[str(REPORTING), "burst", "3"])
    job = job_of(ts("run", "--json", "--output-dir", "out", file))
    assert sorted((one["name"], one["step"]) for one in ts.json("metrics", job, "--json")) == [
        ("best-chief", 0),
        ("best-evaluator", 0),
        *((role, step) for role in ["chief", "evaluator"] for step in [1, 2, 3]),
    ]
    runs = events_in(ts.folder / "out/logs")
    assert runs[job]["chief"] == runs[f"{job}/eval"]["evaluator"] == [[1, 1], [2, 2], [3, 3]]


def reports_in(path):
    lines = path.read_text().split("\n")[:-1]
    return [report[:2] for line in lines for report in json.loads(line.removeprefix("@trainspec-metrics "))]


@pytest.mark.parametrize("route", ["file", "log"])
def test_a_burst_arrives_while_the_trainer_idles(ts, route):
    ts.program, lines, trial = REPORTING, ts.folder / route, ts.folder / "trial"
    ts.write({"file": ""})
    env = {"CLOUD_ML_JOB_ID": "job", "AIP_TENSORBOARD_LOG_DIR": "logs", "CLOUD_ML_HP_METRIC_FILE": "trial"}
    env |= {"TRAINSPEC_METRICS_FILE": "file"} if route == "file" else {}
    with (ts.folder / "log").open("w") as log:
        trainer = ts.start("burst", "30000", env=env, stdin=subprocess.PIPE, stderr=log)
    expected = [["best-chief", 0], *(["chief", step] for step in range(1, 30001))]
    eventually(lambda: reports_in(lines) == expected and '"global_step":"30000"' in trial.read_text())
    trainer.kill()
    trainer.communicate()
    assert len(events_in(ts.folder / "logs")["job"]["chief"]) == 30000


def test_a_fork_writes_its_own_values_and_repeats_none_of_its_parents(ts):
    ts.program = REPORTING
    ts("burst", "30000", "fork", env={"CLOUD_ML_JOB_ID": "job", "TRAINSPEC_METRICS_FILE": "file"})
    expected = [["best-chief", 0], *([name, step] for name in ["chief", "fork"] for step in range(1, 30001))]
    assert sorted(reports_in(ts.folder / "file")) == expected


@pytest.mark.parametrize("metric, value", [("best-evaluator", 0.5), ("evaluator", 5000)])
def test_a_search_gets_the_evaluators_metric(ts, metric, value):
    command = ["sh", "-c", 'exec "$0" burst "${1#--x=}"', str(REPORTING)]
    file = ts.job_file({"chief": {}, "evaluator": {}}, "any", image=None, command=command)
    sweep = ts.json("sweep", file, "--grid", "x=5000", "--maximize", metric, "--json")
    assert [trial["value"] for trial in sweep["trials"]] == [value]


def test_a_trials_file_keeps_each_metrics_last_report_but_none_of_another_trial(ts):
    ts.program = REPORTING
    for trial, role in [("1", "worker"), ("2", "evaluator"), ("2", "chief")]:
        cluster = {"worker" if role == "worker" else "chief": ["127.0.0.1:9"]}
        config = json.dumps({"cluster": cluster, "task": {"type": role, "index": 0}})
        ts("burst", "5000", env={"TF_CONFIG": config, "CLOUD_ML_TRIAL_ID": trial, "CLOUD_ML_HP_METRIC_FILE": "trial"})
    reports = [next(iter(json.loads(line).items())) for line in (ts.folder / "trial").read_text().splitlines()]
    assert [(name, float(value)) for name, value in reports] == [
        ("best-chief", 0.5),
        ("best-evaluator", 0.5),
        ("evaluator", 5000),
        *(("chief", step) for step in range(4901, 5001)),
    ]


def test_jobs_are_compared_with_the_arguments_that_differ(ts):
    ts.write({"train": f'#!/bin/sh\n[ "$N" = 0 ] || exec {REPORTING} "$N"\n'})
    arguments = [
        ["--env", "N=2", "--", "./train", "--lr", "-0.5", "--same=1", "model=big", "--amp"],
        ["--env", "N=4", "--", "./train", "--same", "1", "--lr=1e-3", "model==1+1"],
        ["--env", "N=0", "--", "./train", "fast", "--same=1", "lr=1e-3", "model=big"],
    ]
    jobs = [job_of(ts("run", "--json", *words)) for words in arguments]
    assert [line.split() for line in ts("metrics", *jobs, "--name", "loss").out.splitlines()] == [
        ["job", "state", "#2", "$N", "amp", "lr", "model", "loss"],
        [jobs[0], "succeeded", "-", "2", "true", "-0.5", "big", "0.5"],
        [jobs[1], "succeeded", "-", "4", "-", "0.001", "=1+1", "0.25"],
        [jobs[2], "succeeded", "fast", "0", "-", "0.001", "big", "-"],
    ]
    rows = list(csv.DictReader(io.StringIO(ts("metrics", *jobs, "--csv").out, newline="")))
    assert [(row["model"], row["loss"], row['a "b",\né']) for row in rows[1:]] == [
        ("'=1+1", "0.25", "10"),
        ("big", "", ""),
    ]
    second = ts.json("metrics", *jobs[1:], "--json")[0]
    assert second["arguments"] == {"$N": "4", "model": "=1+1"}
    assert second["metrics"]["loss"] == {"count": 4, "step": 4, "last": 0.25, "least": 0.25, "most": 1}
    assert "--follow takes one job" in ts("metrics", *jobs, "--follow", status=2).err
