"""Prints the table of docs/reference/benchmarks.md. scripts/benchmark builds what it needs, and calls it."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from compile_time import first_build, forecasts, programs, shapes
from daily import checkpoint, image, metrics, ssh
from event_files import events
from launching import local, slurm
from measure import Setting
from scaling import logs, tenfold
from submitting import sagemaker
from workspace import workspace

GROUPS = {
    group.__name__: group
    for group in (
        shapes,
        forecasts,
        programs,
        first_build,
        sagemaker,
        slurm,
        local,
        ssh,
        image,
        workspace,
        logs,
        metrics,
        events,
        checkpoint,
        tenfold,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="trainspec's build folder")
    parser.add_argument("peers", type=Path, help="the conda environment with the peers")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"only these of {', '.join(GROUPS)}")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}; the groups are {', '.join(GROUPS)}")

    print("| Work | trainspec | Against | Takes | Ratio |\n|---|---|---|---|---|")
    all_hold = True
    # Beside the build and not in /tmp, which may be in memory.
    with tempfile.TemporaryDirectory(dir=options.build.resolve()) as scratch:
        setting = Setting(options.build.resolve(), options.peers.resolve())
        os.environ["HOME"] = scratch
        for name in options.groups or GROUPS:
            # The working folder is a job's project, so no group may see another's files.
            os.chdir(tempfile.mkdtemp(dir=scratch))
            os.environ["TRAINSPEC_STATE_DIR"] = os.path.abspath("state")
            for row in GROUPS[name](setting):
                print(row, flush=True)
                if not row.holds:
                    print(f"{row.work}: the ratio {row.found.ratio:.3g} is above {row.at_most}", file=sys.stderr)
                    all_hold = False
    return 0 if all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
