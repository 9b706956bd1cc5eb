"""Slurm's tests again, with Slurm 24.11 in place of the installed release. .ci/run unpacks it in the build folder."""

import os
import subprocess
import sys

import pytest

from harness import BUILD, KUBERNETES, ROOT, bed, missing

SLURM_ROOT = BUILD / "slurm-24"

# By name, each suite has its beds, the programs that they need beside Slurm's, and its arguments for pytest.
# The tests with the demo and those that kill a launcher take long, and do not depend on Slurm's release.
SUITES = {
    "jobs": (
        "slurm",
        [],
        ["test_slurm.py", "test_slurm_preemption.py", "test_slurm_released_job.py", "test_chain.py"]
        + ["-k", "not demo and not launcher_is_killed"],
    ),
    "clusters": ("slurm_clusters", ["mariadbd", "mariadb"], ["test_slurm_clusters.py"]),
    "endings": (
        "slurm,kubernetes",
        KUBERNETES,
        ["test_endings.py", "-k", "not local and not kubernetes and not pod"],
    ),
}


def run_in_bed(beds, programs, *command):
    if not (SLURM_ROOT / "usr/sbin/slurmstepd").exists():
        missing(f"Slurm 24.11 is missing; run tests/beds/unpack-slurm-24 {SLURM_ROOT}")
    result = subprocess.run(
        [*bed(beds, "munged", *programs), *command],
        cwd=ROOT / "tests/command",
        env={**os.environ, "SLURM_ROOT": str(SLURM_ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(result.stdout)
    return result


@pytest.mark.parametrize("suite", SUITES)
def test_the_suite_passes(suite):
    beds, programs, arguments = SUITES[suite]
    script = 'scontrol show config | grep SLURM_VERSION && exec "$@"'
    result = run_in_bed(beds, programs, "sh", "-c", script, "sh", sys.executable, "-m", "pytest", *arguments)
    assert result.returncode == 0 and "= 24.11." in result.stdout
    if "SKIPPED" in result.stdout:
        missing(f"some tests of the suite {suite} were skipped on Slurm 24.11")
