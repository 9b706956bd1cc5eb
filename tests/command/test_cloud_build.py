"""From source to a job through the fake Storage, Cloud Build and Vertex AI."""

import hashlib
import json
import signal
import subprocess

import pytest

from fake_build import IN_THE_CLOUD, REPOSITORY
from fake_replies import Refusal, faults
from harness import eventually, need, without_added_variables

pytestmark = pytest.mark.usefixtures("home_elsewhere")
RUN = ["run", "--on", "vertex", "--project", "my-project", "--machine", "n1-standard-4", *IN_THE_CLOUD]


@pytest.fixture(autouse=True)
def source(ts):
    ts.write({"train.py": "print('one')", ".dockerignore": "tmp"})
    (ts.folder / "tmp").mkdir()
    ts.env["TMPDIR"] = str(ts.folder / "tmp")
    yield
    assert list((ts.folder / "tmp").iterdir()) == []


def container(job):
    return without_added_variables(job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"])


def test_a_job_goes_from_source_to_logs_and_success_and_runs_by_digest(ts, google):
    ts.write({"requirements.txt": "numpy<=2.0\nscipy>=1.11\n"})
    result = ts(*RUN, "--no-output", "--requirements", "requirements.txt", "--", "train.py", "--epochs", "3")
    assert result.out == "[chief-0] one\n[chief-0] two\n"
    said = ["estimate", "uploading gs://my-bucket/staging/", "QUEUED", "Step 1/4", "SUCCESS", "started on vertex"]
    assert sorted(said, key=result.err.index) == said

    (digest,) = set(google.build.images.values())
    # Defect 1: no argument is added.
    assert container(google.jobs[0]) == {
        "imageUri": f"{REPOSITORY}@{digest}",
        "command": ["python", "train.py", "--epochs", "3"],
    }
    assert ts.json("list", "--json")[0]["details"]["image"] == f"{REPOSITORY}@{digest}"
    assert google.build.contexts[0]["app/requirements.txt"] == b"numpy<=2.0\nscipy>=1.11\n"
    assert b"scipy" not in google.build.contexts[0]["Dockerfile"] and google.storage.objects == {}


def test_defect_8_only_a_change_of_source_builds_again(ts, google):
    ts.write({"other.py": ""})
    for words in [["train.py"], ["train.py", "--epochs", "9"], ["python", "other.py"]]:
        ts(*RUN, "--detach", "--", *words)
    assert len(google.build.builds) == 1
    ts.write({"train.py": "print('two')"})
    ts(*RUN, "--detach", "--", "train.py")
    assert len(google.build.builds) == 2 and len({container(job)["imageUri"] for job in google.jobs}) == 2


def test_an_attached_file_is_swapped_without_a_build(ts, google, tmp_path_factory):
    for text in ["first", "second"]:
        ts.write({"my conf/a.sh": f'#!/bin/sh\necho {text} "$1" $$'})
        ts(*RUN, "--detach", "--attach", "my conf/a.sh", "--", "my conf/a.sh", "--")
    assert len(google.build.builds) == 1 and google.build.contexts[0]["program"] == b""

    mount, app = tmp_path_factory.mktemp("gcs"), tmp_path_factory.mktemp("app")
    for name, item in google.storage.objects.items():
        assert name == "staging/attached/" + hashlib.sha256(item["bytes"]).hexdigest()
        (mount / name.split("/")[-1]).write_bytes(item["bytes"])
    for job, text in zip(google.jobs, ["first", "second"], strict=True):
        command = [word.replace("/gcs/my-bucket/staging/attached", str(mount)) for word in container(job)["command"]]
        process = subprocess.Popen(command, cwd=app, stdout=subprocess.PIPE, text=True)
        assert process.communicate()[0] == f"{text} -- {process.pid}\n"


def test_the_record_has_the_commit_and_whether_the_tree_was_dirty(ts, google):
    need("git")
    ts.write({".gitignore": "state"})
    script = (
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm x && git rev-parse HEAD"
    )
    commit = subprocess.check_output(script, shell=True, cwd=ts.folder, env=ts.env, text=True).strip()

    def origin(*words):
        details = ts.json(*RUN, "--detach", "--json", *words, "--", "train.py")["details"]
        return details["commit"], details["dirty"]

    assert origin() == (commit, False)
    ts.write({"new.py": ""})
    assert origin() == (commit, True)
    assert origin("--commit", "HEAD") == (commit, False) and len(google.build.builds) == 2


def test_defect_12_the_cache_image_is_used_and_the_platform_is_the_jobs(ts, google):
    ts(*RUN, "--detach", "--", "train.py")
    ts.write({"train.py": "changed"})
    ts(*RUN, "--detach", "--cache-image", "example.com/cache:1", "--", "train.py")
    for build, cache, pushed in zip(
        google.build.builds.values(), [f"{REPOSITORY}:cache", "example.com/cache:1"], [2, 1]
    ):
        words = " ".join(build["steps"][0]["args"])
        assert (
            f"--cache-from {cache} " in words and "--platform linux/amd64" in words and len(build["images"]) == pushed
        )


def test_defect_13_the_wait_outlasts_a_long_queue_and_a_long_build(ts, google):
    # At 2 s a poll, this is 25 minutes of work.
    google.build.script = [
        ("PENDING", []),
        *[("QUEUED", [])] * 50,
        *[("WORKING", [])] * 750,
        ("WORKING", ["late"]),
        ("SUCCESS", []),
    ]
    error = ts(*RUN, "--detach", "--", "train.py").err
    assert "PENDING" in error and "late\n" in error and len(google.jobs) == 1


def test_defect_13_a_failed_build_shows_its_log_and_leaves_nothing(ts, google):
    google.build.script = [("FAILURE", ["No matching distribution found"])]
    error = ts(*RUN, "--", "train.py", status=1).err
    assert "No matching distribution found" in error and "ended with FAILURE: Build step failure: https://" in error
    assert (google.storage.objects, google.jobs, ts.json("list", "--json")) == ({}, [], [])


def test_defect_13_giving_up_cancels_the_build(ts, google):
    google.build.script = [("WORKING", [])]
    launcher = ts.start(*RUN, "--", "train.py")
    eventually(lambda: google.count("builds.get"))
    launcher.send_signal(signal.SIGINT)
    assert b"interrupted" in launcher.communicate(timeout=60)[1]
    assert google.build.builds["build-0"]["status"] == "CANCELLED" and (google.storage.objects, google.jobs) == ({}, [])


def test_a_log_that_cannot_be_read_does_not_stop_the_build(ts, google):
    google.fault = faults(entries_list=[403])
    assert "the build goes on" in ts(*RUN, "--detach", "--", "train.py").err


def test_defect_5_a_failing_registry_is_not_taken_for_a_missing_image(ts, google):
    google.fault = lambda method: 500 if method == "manifest" else None
    assert "cannot ask us-central1-docker.pkg.dev" in ts(*RUN, "--", "train.py", status=1).err
    assert google.build.builds == {}


def test_render_names_the_repository_and_sends_nothing(ts, google):
    request = ts.json("render", *RUN[3:], "--", "train.ipynb")
    assert container(request) == {"imageUri": REPOSITORY, "command": ["python", "-m", "IPython", "--", "train.ipynb"]}
    assert google.calls == []


def test_every_image_option_survives_a_job_file(ts):
    words = [
        *RUN[3:],
        "--cmake",
        "train",
        "--cmake=-DA=[1,2]",
        "--packages",
        "a",
        "--build-packages",
        "b",
        "--libraries",
        "c",
    ]
    words += [
        "--files",
        "d",
        "--attach",
        "e",
        "--commit",
        "f",
        "--compiler-image",
        "g",
        "--cache-image",
        "h",
        "--working-dir",
        "i",
    ]
    job = ts.json("render", "--to", "json", *words, "--clean-environment", "--secret", "A=env:B", "--", "./train")
    assert (job["cmake"], job["builder"], job["secrets"]) == (["train", "-DA=[1,2]"], "cloud_build", {"A": "env:B"})
    assert ts.json("render", "-", "--to", "json", stdin=json.dumps(job).encode()) == job and len(job) == 21


@pytest.mark.parametrize("engine", ["exit 0", "exit 1"])
def test_docker_is_chosen_only_if_its_engine_answers(ts, google, engine):
    """No engine runs in tests, so this stand-in only records what Docker would be asked."""
    digest = "sha256:" + "ab" * 32
    script = f'#!/bin/sh\necho "$@" >>{ts.folder}/bin/asked\n[ $1 = version ] && {engine}\necho "tag: digest: {digest} size: 5"'
    ts.write({"bin/docker": script, ".dockerignore": "bin"})
    words = [
        "build",
        "--project",
        "my-project",
        "--repository",
        REPOSITORY,
        "--staging",
        "gs://my-bucket",
        "--cache-image",
        "c:1",
    ]
    result = ts(*words, "--", "train.py", env={"PATH": str(ts.folder / "bin")})
    _, *asked = (ts.folder / "bin/asked").read_text().splitlines()
    if engine == "exit 0":
        assert result.out == f"{REPOSITORY}@{digest}\n" and asked[1].startswith(f"push {REPOSITORY}:")
        assert asked[0].startswith("build --platform linux/amd64 ") and "--cache-from c:1" in asked[0]
    else:
        assert asked == [] and len(google.build.builds) == 1


RESTRICTED = Refusal(400, "due to quota restrictions, cannot run builds of this machine type in this region")


def test_a_build_that_the_quota_refuses_is_tried_on_another_machine_and_in_another_region(ts, google):
    google.fault = faults(builds_create=[RESTRICTED] * 3)
    said = ts(*RUN, "--detach", "--", "train.py").err
    assert google.build.places == [
        ("us-central1", "E2_HIGHCPU_8"),
        ("us-central1", None),
        ("us-west2", "E2_HIGHCPU_8"),
        ("us-west2", None),
    ]
    assert "trying the default machine in us-west2" in said and len(google.jobs) == 1


def test_a_machine_and_a_region_that_the_job_sets_are_the_only_ones_tried(ts, google):
    google.fault = faults(builds_create=[RESTRICTED])
    error = ts(
        *RUN, "--build-machine", "E2_HIGHCPU_32", "--build-region", "europe-west1", "--", "train.py", status=1
    ).err
    assert google.build.places == [("europe-west1", "E2_HIGHCPU_32")]
    assert "quota restrictions" in error and "--build-region" in error and google.storage.objects == {}
