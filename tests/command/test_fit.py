import hashlib
import json
import re
import shutil

import pytest

from harness import BUILD, ROOT, TRAINSPEC

TRAINED = "model data0#11 data1#12 data2#13"
IN_A_JOB = {"CLOUD_ML_JOB_ID": "1"}
SERVE = ["--remote_dir", "fit", "--distribution_strategy", "mirrored"]


@pytest.fixture(autouse=True)
def program(ts):
    ts.program = BUILD / "tests/fitting"


def fit(ts, *choices, **options):
    """The job's id, the model and its history."""
    return ts("local", "fit", *choices, **options).out.split("\n")


def logs(ts, job):
    ts.program = TRAINSPEC
    return ts("logs", job).out


def request(google):
    return google.jobs[-1]["jobSpec"]["workerPoolSpecs"]


def test_the_demo_comes_back_trained_by_two_processes(ts):
    ts.program = BUILD / "examples/fashion_mnist/fit"
    before, after = re.search(r"accuracy ([\d.]+) before, and ([\d.]+) after", ts("fit").out).groups()
    assert float(before) < 0.3 and float(after) >= 0.80


def test_arguments_arrive_unchanged_and_a_custom_callback_runs_remotely(ts):
    assert fit(ts)[1:] == [TRAINED, "loss=1 loss=0.5 loss=0.333333 "]
    assert ts("load", "fit").out == TRAINED


def test_defect_20_there_is_one_checkpoint_whatever_the_callbacks_and_it_resumes(ts):
    ts.write({"die": ""})
    assert "failed: chief-0" in ts("local", "fit", status=1).err
    assert not (ts.folder / "fit/output").exists()
    job, model, _ = fit(ts)
    assert model == TRAINED
    left = sorted(re.sub(r"[0-9a-f]{16}", "*", str(p.relative_to(ts.folder))) for p in ts.folder.glob("fit/**/m*"))
    assert left == [
        f"fit/{folder}/{name}"
        for folder in ("checkpoint/*", "output", "training_assets")
        for name in ("manifest.json", "model-*")
    ]
    assert re.findall(r"resuming after epoch \d|epoch \d/3", logs(ts, job)) == ["resuming after epoch 2", "epoch 3/3"]


def test_after_the_code_has_changed_it_starts_afresh(ts):
    ts.program = shutil.copy(ts.program, ts.folder)
    ts.write({"die": ""})
    ts("local", "fit", status=1)
    with open(ts.program, "ab") as program:
        program.write(b"rebuilt")
    job, model, _ = fit(ts)
    assert model == TRAINED and re.findall(r"resuming|epoch \d/3", logs(ts, job)) == [f"epoch {i}/3" for i in (1, 2, 3)]


def test_other_assets_in_the_same_folder_start_afresh(ts):
    fit(ts)
    assert fit(ts, "other")[1] == TRAINED.replace("model", "other")


def test_a_worker_writes_nothing(ts):
    fit(ts)
    shutil.rmtree(ts.folder / "fit/output")
    shutil.rmtree(ts.folder / "fit/checkpoint")
    before = sorted(ts.folder.rglob("*"))
    config = {"cluster": {"chief": ["a:1"], "worker": ["b:1"]}, "task": {"type": "worker", "index": 0}}
    ts(*SERVE, env={"TF_CONFIG": json.dumps(config)})
    assert sorted(ts.folder.rglob("*")) == before
    ts(*SERVE, env=IN_A_JOB)
    assert ts("load", "fit").out == TRAINED


def test_defect_21_a_callback_that_the_program_lacks_is_named_and_never_made(ts):
    job = fit(ts, "stranger", "detach")[0]
    ts.program = TRAINSPEC
    ts("wait", job, status=1)
    assert "has no callback stranger; add its type to serve_fit, which has counter, early_stopping" in logs(ts, job)


def test_early_stopping_watches_the_validation_metric(ts):
    assert fit(ts, "early")[1:] == ["model data0 data1", "loss=1 val_loss=15 loss=0.5 val_loss=21 "]


def test_defect_22_a_missing_validation_metric_is_not_replaced(ts):
    assert "watches val_loss, and the model reports no such metric" in logs(ts, fit(ts, "blind", status=1)[0])


@pytest.mark.parametrize(
    "name, change, message",
    [
        ("model-*", lambda data: data[:-1], "has 4 bytes, and its manifest says 5"),
        ("training-*", lambda data: data.upper(), "does not match its checksum"),
        ("manifest.json", lambda data: data.replace(b'"epochs": 3', b'"epochs": 4'), "does not match its checksum"),
        ("manifest.json", lambda data: data[:-20], "manifest.json: "),
        ("manifest.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2"),
    ],
)
def test_a_truncated_or_altered_asset_is_refused(ts, name, change, message):
    shutil.copytree(ROOT / "tests/data/fit-1/training_assets", ts.folder / "fit/training_assets")
    (path,) = ts.folder.glob(f"fit/training_assets/{name}")
    path.write_bytes(change(path.read_bytes()))
    assert message in ts(*SERVE, status=1).err
    assert not (ts.folder / "fit/output").exists()


def test_assets_and_a_checkpoint_of_version_1_open(ts):
    shutil.copytree(ROOT / "tests/data/fit-1", ts.folder / "fit")
    assert "resuming after epoch 2" in ts(*SERVE, env=IN_A_JOB).out
    assert ts("load", "fit").out == TRAINED


def test_defect_19_a_given_id_is_used_once_and_mirrored_pays_for_no_worker(ts):
    assert fit(ts, "id")[:2] == ["my-fit", TRAINED]
    assert "[job-id]" in ts("local", "fit", "id", status=1).err
    jobs = {"my-fit", fit(ts, "mirrored")[0], fit(ts, "mirrored")[0]}
    assert len(jobs) == 3
    records = {job: (ts.state / "jobs" / job / "record.json").read_text() for job in jobs}
    assert [job for job, record in records.items() if '"worker' in record] == ["my-fit"]


def test_on_vertex_the_assets_are_uploaded_and_a_custom_job_is_kept_but_for_its_arguments(ts, google):
    ts("vertex", "gs://my-bucket/fit", "job", "id", "detach")
    assert google.jobs[0]["labels"]["team"] == "vision" and (ts.state / "jobs/my-fit").exists()
    assert [pool["replicaCount"] for pool in request(google)] == ["1", "1"]
    for container in (pool["containerSpec"] for pool in request(google)):
        assert (container["imageUri"], container["command"]) == ("example.com/fit:1", [str(ts.program)])
        assert container["args"] == [
            "--remote_dir",
            "gs://my-bucket/fit",
            "--distribution_strategy",
            "multi_worker_mirrored",
        ]

    stored = {name: kept["bytes"] for name, kept in google.storage.objects.items()}
    manifest = json.loads(stored["fit/training_assets/manifest.json"])
    assert manifest["arguments"] == {"epochs": 3, "rate": 0.1 + 0.2, "note": 'a "b" $(c)\né', "shuffle": False}
    assert manifest["callbacks"] == [{"name": "counter", "state": {"count": 10}}]
    for name, data in {"model": b"model", "training": b"data"}.items():
        part = manifest["parts"][name]
        assert (stored[f"fit/training_assets/{part['file']}"], part["sha256"]) == (
            data,
            hashlib.sha256(data).hexdigest(),
        )

    # What the container would do with the bucket mounted.
    ts.write({f"gcs/my-bucket/{name}": data for name, data in stored.items()})
    ts(*container["args"], env={"TRAINSPEC_GCS_MOUNT": str(ts.folder / "gcs"), **IN_A_JOB})
    for path in ts.folder.glob("gcs/my-bucket/fit/output/*"):
        google.storage.store(f"fit/output/{path.name}", path.read_bytes())
    assert ts("vertex", "gs://my-bucket/fit", "job").out.split("\n")[1] == TRAINED
    assert "another fit's" in ts("vertex", "gs://my-bucket/fit", "job", "other", status=1).err


def test_defect_22_a_cancelled_fit_is_no_success(ts, google):
    google.script = [("CANCELLED", [])]
    assert "was cancelled" in ts("vertex", "gs://my-bucket/fit", "job", status=1).err


@pytest.mark.parametrize("words", [["vertex", "fit", "job"], ["local", "gs://my-bucket/fit"]])
def test_a_folder_that_the_job_could_not_reach(ts, words):
    assert "[fit-folder]" in ts(*words, status=1).err
    assert not (ts.folder / "fit").exists()
