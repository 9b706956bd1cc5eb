"""The library's own entry points for copying, building and submitting, from a C++ program."""

import re
from pathlib import Path

import pytest

from fake_build import REPOSITORY
from fake_replies import Refusal, faults
from harness import BUILD, SANITIZER_OPTIONS, TRAINSPEC, eventually


@pytest.fixture(autouse=True)
def program(ts):
    ts.program = BUILD / "tests/library_calls"


def test_upload_and_download_use_the_credentials_that_they_are_given(ts, google):
    ts.write({"data/a": "one", "data/deep/b": "two"})
    ts("upload", "data", "gs://my-bucket/copy", "secret-ready")
    assert {name: stored["bytes"] for name, stored in google.storage.objects.items()} == {
        "copy/a": b"one",
        "copy/deep/b": b"two",
    }
    ts("download", "gs://my-bucket/copy", "back", "secret-ready")
    assert (ts.folder / "back/deep/b").read_text() == "two" and google.grants == []
    assert ts("download", "gs://my-bucket/copy", "back", "wrong", status=1).out.startswith("GoogleError 401")
    assert ts("download", "gs://my-bucket/none", "back", "secret-ready", status=1).out.startswith("GoogleError 404")


def test_build_image_gives_the_digest_and_builds_once(ts, google, home_elsewhere):
    ts.write({"train.py": "print(1)"})
    image = ts("build", REPOSITORY).out
    (digest,) = set(google.build.images.values())
    assert image == f"{REPOSITORY}@{digest}" == ts("build", REPOSITORY).out
    assert [context["app/train.py"] for context in google.build.contexts] == [b"print(1)"]


def test_a_failed_submit_is_still_a_google_error_and_tells_its_kind(ts, google):
    google.fault = faults(create=[400, Refusal(429, "These exceed quota limits: gpus"), "lost"], list=[403])
    assert ts("submit", status=1).out == "GoogleError 400 refused "
    assert ts("submit", status=1).out == "GoogleError 429 no_capacity "
    assert ts("submit", status=1).out == f"GoogleError 403 unknown {google.jobs[0]['displayName']}"


def test_the_keepers_of_a_program_that_holds_a_gibibyte_are_small(ts):
    script = 'until [ -e go ]; do sleep 0.05; done; echo "$KEY $ODD $TRAINSPEC_KEEPER_PLAN."; ls /proc/$$/fd'
    job, _ = ts("hold", script, env={"VALUE": "private", "ODD": b"a\xff"}).out.split()
    ours = eventually(
        lambda: found
        if len(found := [pid for pid, name in ts.processes().items() if name.startswith("job-")]) == 2
        else None
    )
    for process in ours:
        kilobytes = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])
        assert kilobytes < (256 if SANITIZER_OPTIONS else 64) * 1024
    ts.write({"go": ""})
    ts.program = TRAINSPEC
    assert ts("logs", "--follow", job).stdout == b"[chief-0] *** a\xff .\n[chief-0] 0\n[chief-0] 1\n[chief-0] 2\n"
    assert ts("wait", job).out == f"{job} succeeded\n"
