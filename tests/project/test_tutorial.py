"""The tutorial, typed in as it stands, beside real Slurm."""

import re
import subprocess

from harness import BUILD, ROOT, SLURM, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "slurm", *SLURM)


def without_ids(text):
    text = re.sub(r"(?m)^copied \d+ files .* to .*/(\.trainspec/[\w-]+); linked .*", r"copied to \1", text)
    return re.sub(r"\b[a-z]+-[a-z]+-\d{3}\b", "ID", text)


def test_each_command_prints_what_the_page_shows(ts):
    page = (ROOT / "docs/tutorial.md").read_text()
    ts.write(dict(re.findall(r"(?s)as\s`([\w.]+)`:\n\n```\w+\n(.*?)```", page)))
    subprocess.run(["cmake", "--install", BUILD, "--prefix", ts.folder / "installed"], check=True, capture_output=True)
    env = {**ts.env, "CMAKE_PREFIX_PATH": str(ts.folder / "installed"), "LC_ALL": "C"}
    steps = re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", "".join(re.findall(r"(?s)```console\n(.*?)```", page)))
    assert len(steps) > 8
    for command, shown in steps:
        result = subprocess.run(
            command, shell=True, cwd=ts.folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert (result.returncode, without_ids(result.stdout)) == (0, without_ids(shown)), command
