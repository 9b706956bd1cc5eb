"""A checkout has no shared folder beside it, and its tests must pass all the same."""

import os
import subprocess
import sys

from harness import ALL_SKIPPED, ROOT


def test_tests_of_both_fake_clouds_skip_without_the_shared_folder_and_fail_under_ci(tmp_path):
    def run(ci):
        words = [sys.executable, "-m", "pytest", "--exitfirst", f"--basetemp={tmp_path}/{ci}", "command/test_online.py"]
        environment = {**os.environ, "TRAINSPEC_SHARED_DIR": str(tmp_path), "CI": ci}
        return subprocess.run(words, cwd=ROOT / "tests", env=environment, capture_output=True, text=True)

    lenient, strict = run("false"), run("true")
    assert lenient.returncode in (0, ALL_SKIPPED), lenient.stdout
    assert "aws/api is not in the shared folder" in lenient.stdout and "google/api/" in lenient.stdout
    assert strict.returncode == 1 and "is not in the shared folder" in strict.stdout
