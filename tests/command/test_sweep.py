import csv
import io
import json
import math
import os
import re
import shutil
import signal
import statistics

import pytest

from harness import BUILD, REPORTING, ROOT, eventually, shared
from schema import violations

# Reports x as the metric m, in the format of Google's hypertune.
REPORT = 'echo "{\\"m\\": \\"${1#--x=}\\"}" > "$CLOUD_ML_HP_METRIC_FILE"'
VERTEX = ["--on", "vertex", "--image", "i", "--project", "my-project", "--machine", "n1-standard-4"]
SPACE = ["--real", "rate=1e-4:1:log", "--integer", "depth=1:4", "--grid", "flip=false,true", "--grid", "kind=a,007"]


def sweep(script, *flags):
    return ["sweep", "--maximize", "m", *flags, "--", "sh", "-c", script or ': "$@"', "sh"]


def planned(ts, *flags):
    return [json.loads(line) for line in ts(*sweep("", "--dry-run", "--json", *flags)).out.splitlines()]


def test_a_failed_or_silent_trial_does_not_end_the_search(ts):
    script = f"case $1 in *4) {REPORT}; exit 1;; *5) exit;; esac; {REPORT}"
    result = ts.json(*sweep(script, "--grid", "x=1,3,4,5,2", "--json"))
    assert (result["best"], result["best_value"]) == ({"x": 3}, 3)
    failed = {trial["parameters"]["x"]: trial["message"] for trial in result["trials"] if trial["state"] == "failed"}
    assert failed == {4: "chief-0 exited with status 1", 5: "it reported no finite m"}
    assert ts("sweep", "--resume", result["id"]).out.endswith(", with m 3\n{.x = 3}\n")
    assert "no trial succeeded" in ts(*sweep(REPORT, "--grid", "x=nan,inf"), status=1).err


def test_defect_18_every_trial_is_a_job_and_a_set_number_run_at_once(ts):
    script = f"echo + >> seen; sleep 0.3; echo - >> seen; {REPORT}"
    ts(*sweep(script, "--in-place", "--integer", "x=1:7", "--parallel", "3"))
    marks = (ts.folder / "seen").read_text().replace("\n", "")
    assert max(marks[:end].count("+") - marks[:end].count("-") for end in range(len(marks))) == 3
    assert len(ts.json("list", "--json")) == 7


def test_trials_that_the_state_file_lacks_are_found_and_not_repeated(ts):
    words = sweep(f"echo $1 >>ran; {REPORT}", "--in-place", "--grid", "x=1,3,2", "--json")
    first = ts.json(*words)
    (file,) = ts.state.glob("sweeps/*/sweep.json")
    state = json.loads(file.read_text())
    for trial in state["trials"]:
        trial.update(job="", attempts=0, state="queued", metric=None)
    file.write_text(json.dumps({**state, "finished": False}))
    assert ts.json(*words) == first and len((ts.folder / "ran").read_text().split()) == 3


def test_a_typed_search_gives_the_struct(ts):
    ts.program = BUILD / "tests/fitting"
    assert ts("sweep").out == "6 2 4 a b 0\n"


def test_a_seed_gives_the_same_trials_and_a_grid_has_each_point_once(ts):
    first, again, other = (planned(ts, *SPACE, "--trials", "20", "--seed", seed) for seed in "112")
    assert first == again != other
    grid = planned(ts, *SPACE[2:])
    assert sorted(tuple(point[key] for key in ("depth", "flip", "kind")) for point in grid) == [
        (depth, flip, kind) for depth in (1, 2, 3, 4) for flip in (False, True) for kind in ("007", "a")
    ]


@pytest.mark.parametrize("scale, median", [("linear", 50.5), ("log", 10), ("reverse_log", 91)])
def test_scales(ts, scale, median):
    values = [trial["x"] for trial in planned(ts, "--real", f"x=1:100:{scale}", "--trials", "4000")]
    assert 1 <= min(values) < max(values) <= 100 and math.isclose(statistics.median(values), median, abs_tol=2.5)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--real", "x=2:1", "--trials", "1"], "[search-range]"),
        (["--real", "x=0:1:log", "--trials", "1"], "[search-scale]"),
        (["--grid", "x=1", "--grid", "x=2"], "[search-name]"),
        (["--grid", "x=1,1"], "[search-values]"),
        (["--real", "x=0:1"], "[search-missing]"),
        (["--integer", "x=1:1000000"], "[search-trials]"),
        (["--integer", "x=0.5:2"], "NAME=MIN:MAX"),
        ([], "[search-missing]"),
    ],
)
def test_a_bad_search_starts_nothing(ts, flags, message):
    result = ts(*sweep("touch ran $1", "--in-place", *flags), status=None)
    assert result.returncode != 0 and message in result.err and not (ts.folder / "ran").exists()


def test_text_in_the_csv_stays_text(ts):
    script = ': "$@"; echo \'{"m": -1.5}\' > "$CLOUD_ML_HP_METRIC_FILE"'
    text = ts(*sweep(script, "--grid", 'x==1+1,@a,007,a"b\nc', "--csv")).out
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert {row["x"] for row in rows} == {"'=1+1", "'@a", "'007", 'a"b\nc'} and rows[0]["m"] == "-1.5"


def test_the_demos_sweep_killed_half_way_resumes_and_repeats_no_trial(ts):
    ts.program = BUILD / "examples/fashion_mnist/launch"
    words = ["sweep", "--json", "--workers", "0", "--", ts.program.with_name("train"), "--epochs=1"]
    first = ts.start(*words)
    while not first.stderr.readline().startswith(b"[6/12]"):
        assert first.poll() is None
    assert "another process is running" in ts(*words, status=None).err
    first.kill()
    ts.end_leftovers()
    (state,) = ts.state.glob("sweeps/*/sweep.json")
    done = {trial["job"]: trial["metric"] for trial in json.loads(state.read_text())["trials"] if trial["metric"]}
    second = ts(*words)
    result = json.loads(second.out)
    assert "resuming" in second.err and 6 <= len(done) < 12
    assert len(re.findall(r"\[\d+/12\]", second.err)) == 12 - len(done)
    values = {trial["job"]: trial["value"] for trial in result["trials"] if trial["state"] == "succeeded"}
    assert len(values) == 12 and done.items() <= values.items()
    assert result["best_value"] == max(values.values()) >= 0.80


def test_ctrl_c_cancels_the_trials_and_the_next_run_repeats_them(ts):
    words = sweep(f"[ -e up ] || {{ touch up; exec sleep 600; }}; {REPORT}", "--in-place", "--grid", "x=1,2", "--json")
    first = ts.start(*words)
    eventually((ts.folder / "up").exists)
    first.send_signal(signal.SIGINT)
    assert first.wait(60) != 0
    eventually(lambda: not ts.processes())
    assert [trial["state"] for trial in ts.json(*words)["trials"]] == ["succeeded"] * 2


def test_a_sweep_of_version_1_goes_on(ts):
    shutil.copytree(ROOT / "tests/data/sweep-1", ts.state / "sweeps/stored")
    result = ts.json("sweep", "--resume", "stored", "--json")
    assert result["best"] == {"x": 3} and len(ts.json("list", "--json")) == 2


def test_a_tuning_file_is_swept_locally(ts):
    container = {"imageUri": "i", "command": ["sh", "-c", REPORT, "sh"]}
    job = {
        "displayName": "tune",
        "maxTrialCount": 3,
        "parallelTrialCount": 2,
        "studySpec": {
            "metrics": [{"metricId": "m", "goal": "MINIMIZE"}],
            "parameters": [{"parameterId": "x", "integerValueSpec": {"minValue": 4, "maxValue": 6}}],
        },
        "trialJobSpec": {
            "workerPoolSpecs": [{"machineSpec": {"machineType": "n1-standard-4"}, "containerSpec": container}]
        },
    }
    assert ts.json("sweep", "-", "--json", stdin=json.dumps(job).encode())["best"] == {"x": 4}


def test_the_tuning_request(ts):
    shared("google/api")
    request = ts.json(*sweep("", *VERTEX, *SPACE, "--trials", "9", "--parallel", "2", "--dry-run"))
    assert violations(request, "aiplatform.v1", "GoogleCloudAiplatformV1HyperparameterTuningJob") == []
    assert (request["maxTrialCount"], request["parallelTrialCount"], request["maxFailedTrialCount"]) == (9, 2, 9)
    assert request["studySpec"]["metrics"] == [{"metricId": "m", "goal": "MAXIMIZE"}]
    assert {spec.pop("parameterId"): spec for spec in request["studySpec"]["parameters"]} == {
        "rate": {"doubleValueSpec": {"minValue": 1e-4, "maxValue": 1}, "scaleType": "UNIT_LOG_SCALE"},
        "depth": {"integerValueSpec": {"minValue": "1", "maxValue": "4"}, "scaleType": "UNIT_LINEAR_SCALE"},
        "flip": {"categoricalValueSpec": {"values": ["false", "true"]}},
        "kind": {"categoricalValueSpec": {"values": ["a", "007"]}},
    }


def test_defect_22_a_stopping_trial_ends_nothing_and_false_comes_back_false(ts, google):
    def trial(number, state, flip, value):
        return {
            "id": str(number),
            "state": state,
            "parameters": [{"parameterId": "flip", "value": flip}, {"parameterId": "depth", "value": 2.0}],
            "finalMeasurement": {"metrics": [{"metricId": "m", "value": value}]},
        }

    def progress(method):
        if method == "get":
            second = trial(2, "SUCCEEDED" if google.count("get") > 2 else "STOPPING", "false", 0.9)
            google.jobs[0]["trials"] = [trial(1, "SUCCEEDED", "true", 0.5), second, trial(3, "INFEASIBLE", "true", 1)]

    google.fault = progress
    result = ts.json(*sweep("", *VERTEX, *SPACE[2:6], "--trials", "3", "--json"))
    assert json.dumps(result["best"], sort_keys=True) == '{"depth": 2, "flip": false}' and len(google.jobs) == 1


def report_from_each_job(google):
    def report(method):
        for job in google.jobs:
            container = job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]
            path = next(one["value"] for one in container["env"] if one["name"] == "CLOUD_ML_HP_METRIC_FILE")
            if (name := path.removeprefix("/gcs/my-bucket/")) not in google.storage.objects:
                google.storage.store(name, json.dumps({"m": container["args"][-1][4:]}).encode())

    return report


def test_a_grid_on_vertex_is_custom_jobs_that_report_through_storage(ts, google):
    google.fault = report_from_each_job(google)
    flags = [*VERTEX, "--grid", "x=1,3,2", "--json"]
    assert "[staging]" in ts(*sweep("", *flags), status=1).err
    assert ts.json(*sweep("", *flags, "--output-dir", "gs://my-bucket/out"))["best"] == {"x": 3}
    assert len({job["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"] for job in google.jobs}) == 3


def test_a_trial_that_an_outage_kept_from_vertex_ai_runs_once_when_the_sweep_is_resumed(ts, google):
    words = sweep("", *VERTEX, "--grid", "x=1,3", "--json", "--output-dir", "gs://my-bucket/out")
    google.fault = lambda method: 503
    assert "the job may exist" in ts(*words, status=1).err and google.jobs == []
    google.fault = report_from_each_job(google)
    result = ts.json(*words)
    assert [trial["state"] for trial in result["trials"]] == ["succeeded"] * 2
    assert len(google.jobs) == len(ts.json("list", "--json")) == 2


def test_a_trial_whose_record_is_empty_runs_again(ts):
    words = sweep(
        f"[ -e go ] || {{ touch started; exec sleep 600; }}; {REPORT}", "--in-place", "--grid", "x=1,3", "--json"
    )
    launcher = ts.start(*words)
    eventually((ts.folder / "started").exists)
    ts.end_leftovers()
    launcher.wait()
    (record,) = ts.state.glob("jobs/*/record.json")
    ts.write({record: "", "go": ""})
    assert [trial["state"] for trial in ts.json(*words)["trials"]] == ["succeeded"] * 2


def test_an_ablation_needs_no_metric_and_takes_a_list_of_configurations(ts):
    ts.write({"runs.yaml": "- {}\n- {dropout: 0, name: '007'}\n- optimizer: {rate: 1e-3}\n  seed: null\n"})
    result = ts.json("sweep", "--configs", "runs.yaml", "--json", "--", "echo")
    assert [ts("logs", trial["job"]).out for trial in result["trials"]] == [
        f"[chief-0] {flags}\n" for flags in ("", "--dropout=0 --name=007", "--optimizer.rate=1e-3 --no-seed")
    ]
    assert result["best"] is None and result["trials"][1]["parameters"] == {"dropout": 0, "name": "007"}
    assert "not every trial" in ts("sweep", "--grid", "x=0,1", "--", "sh", "-c", "exit ${0#--x=}", status=1).err
    ts.write({"runs.yaml": "- {a: 1}\n- 5\n"})
    assert "runs.yaml:2: a configuration is a map" in ts("sweep", "--configs", "runs.yaml", "--", "echo", status=2).err


def states_by_job(trials, key):
    return {trial[key]: (trial["state"], trial["message"]) for trial in trials if trial[key]}


def test_a_sweep_and_list_agree_about_a_trial_that_reported_nothing(ts):
    result = ts.json("sweep", "--grid", "x=1", "--maximize", "m", "--json", "--", "true", status=1)
    assert states_by_job(result["trials"], "job") == states_by_job(ts.json("list", "--json"), "id")
    assert result["trials"][0]["message"] == "it reported no finite m"


def test_a_detached_sweep_is_taken_up_by_wait_cancelled_and_removed(ts):
    start = ["sweep", "--in-place", "--detach", "--fresh", "--grid", "x=1,2,3", "--", "sh", "-c"]
    sweep = ts(*start, "echo $0 >>runs; until [ -e go ]; do sleep 0.05; done").out.strip()
    eventually((ts.folder / "runs").exists)
    assert "has not ended" in ts("rm", sweep, status=1).err
    os.kill(next(process for process, name in ts.processes().items() if name == "sweep"), signal.SIGKILL)
    ts.write({"go": ""})
    assert ts("wait", sweep).out.count("succeeded") == 3 == len((ts.folder / "runs").read_text().split())
    assert ts("rm", sweep).out.count("removed") == 4 and list(ts.state.glob("[js]*/*")) == []

    sweep = ts(*start, "exec sleep 60{{x}}").out.strip()
    eventually(lambda: "running" in ts("list").out)
    assert ts("cancel", sweep).out.count("cancelled") == 3
    assert states_by_job(ts.json("status", sweep, "--json")["trials"], "job") == states_by_job(
        ts.json("list", "--json"), "id"
    )
    eventually(lambda: not ts.processes())


def test_a_trials_reports_count_for_the_sweep_and_come_back_once(ts):
    script = f"{REPORTING} 1; export AIP_CHECKPOINT_DIR=other; {REPORTING} 200 200; true {{{{x}}}}"
    sweep = ts.json("sweep", "--grid", "x=1", "--maximize", "loss", "--json", "--", "sh", "-c", script)
    assert sweep["best_value"] == 1 / 200 and len(ts.json("metrics", sweep["trials"][0]["job"], "--json")) == 202
