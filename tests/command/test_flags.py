"""The command line: usage, overrides, profiles, job files and output."""

import json
import os
import pty
import re

import pytest

from harness import BUILD, ROOT

LAUNCH = BUILD / "examples/fashion_mnist/launch"
VERBS = ["check", "render", "run", "status", "wait", "logs", "cancel", "list", "task"]


def machines(request):
    return [
        (pool["replicaCount"], *pool["machineSpec"].values()) for pool in request["jobSpec"]["workerPoolSpecs"] if pool
    ]


def test_help_and_version(ts):
    assert all(f"\n  {verb} " in ts("--help").out for verb in VERBS)
    assert all(f"trainspec {verb} [OPTIONS]" in ts(verb, "--help").out for verb in VERBS)
    numbers = re.findall(r"#define TRAINSPEC_VERSION_\w+ (\d+)", (ROOT / "include/trainspec/version.hpp").read_text())
    assert ts("--version").out.startswith(f"trainspec {'.'.join(numbers)} ")


@pytest.mark.parametrize(
    "words, said",
    [
        ([], "trainspec [OPTIONS]"),
        (["chek"], "did you mean check?"),
        (["check", "--wrokers", "2"], "--wrokers"),
        (["check", "--workers", "two"], "--workers"),
        (["check", "--workers", "99999999999"], "--workers"),
        (["check", "--workers", "1.5"], "--workers"),
        (["check", "--workers", ""], "--workers"),
        (["check", "--timeout", "soon"], "such as 90s"),
        (["check", "--env", "X"], "K=V"),
        (["check", "--accelerator", "l4:x"], "TYPE:COUNT"),
        (["render", "--to", "mars"], "vertex"),
        (["status"], "ID"),
        (["list", "--", "x"], "takes no command"),
        (["check", "absent.json"], "absent.json: error: [file-unreadable] it cannot be read: No such file"),
        (["render", "."], "Is a directory"),
        (["run", "python", "train.py"], "-- COMMAND"),
        (["run", "true"], "-- COMMAND"),
    ],
)
def test_bad_usage_exits_with_2(ts, words, said):
    result = ts(*words, status=2)
    assert said in result.err and result.out == ""


def test_a_count_with_a_leading_zero_is_decimal(ts):
    assert machines(ts.json("render", "--machine", "e2-standard-4", "--image", "i", "--workers", "010"))[1][0] == "10"


def test_check_prints_every_problem(ts):
    flags = [
        "check",
        "--machine",
        "e2-standard-8",
        "--accelerator",
        "t4:1",
        "--workers",
        "-1",
        "--label",
        "v=0.4",
        "--image",
        "i",
    ]
    rules = ["replica-count", "accelerator-machine", "google-label"]
    assert re.findall(r"^error: \[(\S+)\]", ts(*flags, status=1).out, re.MULTILINE) == rules
    report = ts.json(*flags, "--json", status=1)
    assert report["ok"] is False and [problem["rule"] for problem in report["problems"]] == rules


def test_check_prices_a_valid_job_and_says_that_it_is_an_estimate(ts):
    assert (
        "the on-demand estimate is 0.49 USD an hour" in ts("check", "--machine", "n1-standard-4", "--workers", "1").out
    )
    assert "hyperdisk-balanced has no known price" in ts("check", "--machine", "a4-highgpu-8g").out
    assert ts.json("check", "--machine", "a4-highgpu-8g", "--json")["estimates"][0]["on_demand_usd_per_hour"] is None


def test_only_googles_platforms_need_a_machine_and_an_image(ts):
    assert re.findall(r"\[(\S+)\]", ts("check", "--", "true", status=1).out) == ["machine-missing", "image-missing"]
    ts("check", "--on", "local", "--", "true")


def test_an_accelerator_needs_a_known_type_and_a_count(ts):
    assert "[accelerator-count]" in ts("check", "--machine", "g2-standard-4", "--accelerator", "l4", status=1).out
    assert (
        "[accelerator-unknown] there is no accelerator t5; did you mean t4?"
        in ts("check", "--accelerator", "t5:1", status=1).out
    )


def test_flags_override_a_file(ts):
    t4 = {"machine": "n1-standard-8", "accelerator": "t4", "accelerator_count": 2}
    job = ts.job_file(
        {"chief": t4}, command=["a"], args=["b"], env=[{"name": "A", "value": "1"}, {"name": "B", "value": "1"}]
    )
    assert machines(ts.json("render", job, "--machine", "n1-highmem-8", "--workers", "2", "--ps", "1")) == [
        ("1", 2, "NVIDIA_TESLA_T4", "n1-highmem-8"),
        ("2", 2, "NVIDIA_TESLA_T4", "n1-highmem-8"),
        ("1", "n1-highmem-8"),
    ]
    assert machines(ts.json("render", job, "--machine", "g2-standard-48")) == [("1", 4, "NVIDIA_L4", "g2-standard-48")]
    assert machines(ts.json("render", job, "--accelerator", "none")) == [("1", "n1-standard-8")]
    assert machines(ts.json("render", job, "--tpu", "v6e-4")) == [("1", "ct6e-standard-4t", "2x2")]
    changed = ts.json("render", "--env", "A=2", job, "--to", "json", "--timeout", "1h30m", "--", "c")
    assert (changed["command"], changed.get("args"), changed["timeout_seconds"]) == (["c"], None, 5400)
    assert {item["name"]: item["value"] for item in changed["env"]} == {"A": "2", "B": "1"}


def test_profiles(ts):
    ts.program = LAUNCH
    assert ts("check").out == "valid for local\n"
    assert "valid for vertex" in ts("check", "--profile", "cloud").out
    assert ts("--profile", "cloud", "render").out == ts("render", "--profile=cloud", "--to", "vertex").out
    assert "laptop" in ts("run", "--profile", "moon", status=2).err
    assert "--to" in ts("render", status=2).err


@pytest.mark.parametrize("verb", ["check", "render", "run"])
def test_flags_cannot_escape_the_teams_site(ts, verb):
    ts.program = LAUNCH
    result = ts(verb, "--workers", "100", *(["--to", "json"] if verb == "render" else []), status=1)
    assert "[quota] the quota is 16 l4, not 202" in result.out + result.err


def test_a_job_round_trips_through_standard_input(ts):
    ts.program = LAUNCH
    written = ts("render", "--profile", "cloud", "--to", "json").stdout
    request = ts("render", "--profile", "cloud").stdout
    ts.program = BUILD / "trainspec"
    assert ts("render", "-", "--to", "json", stdin=written).stdout == written
    assert ts("render", "-", stdin=written).stdout == request


def test_a_job_file_of_version_1_opens(ts):
    job = ROOT / "tests/data/job-1.json"
    assert ts.json("render", job, "--to", "json") == json.loads(job.read_text())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_as_an_editor_saves_it(ts, encoding):
    name = ts.job_file({"chief": {"machine": "n1-standard-4", "replicas": 1.0}}, name="größe 🚀")
    text = json.dumps(json.loads((ts.folder / name).read_text()), indent="\t", ensure_ascii=False)
    (ts.folder / "saved.json").write_bytes(
        ("\ufeff" * encoding.endswith("be") + "// a comment\n" + text).replace("\n", "\r\n").encode(encoding)
    )
    assert ts("render", "saved.json").stdout == ts("render", name).stdout


HEAD = '{"format": "trainspec.job", "version": 1, '


@pytest.mark.parametrize(
    "text, said",
    [
        ("", "not JSON"),
        ("[]", "must be an object"),
        ('{"a": 1}', "trainspec.job"),
        ('{"format": "trainspec.job", "version": 2}', "version 2"),
        (HEAD + '"name": "a", "name": "b"}', '"name" stands twice'),
        (HEAD + '"imgae": "i"}', "did you mean image?"),
        (HEAD + '"cluster": {}, "overlays": [{"platform": "vertx", "json": "{}"}]}', "did you mean vertex?"),
        (HEAD + '"name": "a"}', "cluster is missing"),
        (HEAD + '"cluster": {"workers": {"replicas": 1.5}}}', "cluster.workers.replicas must be a whole number"),
        (HEAD + '"cluster": {"workers": {"replicas": 4294967297}}}', "out of range"),
        (HEAD + '"cluster": {"strategy": "mirored"}}', "did you mean mirrored?"),
        (HEAD + '\n"env": "sk-secret-value-0123456789', "bad.json:2:8:"),
        ("[" + "{}," * 1_000_000 + "1]", "100,000 values"),
        ("[" * 1_000_000, "nested more than 64"),
        ("\0\0\1\2", "not text"),
        (" " * 5_000_000, "4 MiB"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused_with_its_cause(ts, text, said):
    (ts.folder / "bad.json").write_text(text)
    result = ts("check", "bad.json", ts.job_file({"chief": {"machine": "n1-standard-4"}}), status=2)
    printed = result.out + result.err
    assert "bad.json:" in printed and said in printed and "secret-value" not in printed
    assert "valid for vertex" in result.out


def test_colour_only_on_a_terminal(ts):
    def on_terminal(**env):
        ours, theirs = pty.openpty()
        ts("check", "--machine", "x", stdout=theirs, env=env, status=1)
        text = os.read(ours, 4096)
        os.close(ours), os.close(theirs)
        return text

    assert b"\x1b[31merror:" in on_terminal()
    assert (
        b"\x1b"
        not in on_terminal(NO_COLOR="1") + on_terminal(TERM="dumb") + ts("check", "--machine", "x", status=1).stdout
    )


def test_output_that_cannot_be_written_is_an_error(ts):
    with open("/dev/full", "wb") as full:
        assert "No space left" in ts("render", "--machine", "n1-standard-4", "--image", "i", stdout=full, status=1).err


def test_arguments_alone_after_the_dashes_are_refused_with_the_way_to_add_them(ts):
    ts.program = LAUNCH
    assert "write --arg=--lr" in ts("run", "--", "--lr", "0.5", status=2).err and ts.json("list", "--json") == []
    own = ts.json("render", "--to", "json")["args"]
    assert ts.json("render", "--to", "json", "--arg=--lr", "--arg", "0.5")["args"] == [*own, "--lr", "0.5"]


def test_a_job_file_keeps_the_platform_of_its_profile(ts):
    ts.program = LAUNCH
    ts.write({"job.json": ts("render", "--to", "json", "--profile", "lab").out})
    ts.program = BUILD / "trainspec"
    assert "sbatch is not on the PATH" in ts("run", "job.json", env={"PATH": "/nowhere"}, status=1).err
    assert "valid for slurm" in ts("check", "job.json").out and ts("render", "job.json").out.startswith("#!/bin/bash")
    assert ts.json("render", "job.json", "--to", "json")["platform"] == "slurm"
    assert ts("run", "job.json", "--on", "local", "--", "true").err.endswith(" succeeded\n")


def test_nodes_capacity_and_overlay(ts):
    words = ["render", "--image", "i", "--machine", "n1-standard-4"]
    request = ts.json(
        *words, "--nodes", "3", "--capacity", "spot", "--overlay", '{"jobSpec": {"enableWebAccess": true}}'
    )
    assert machines(request) == [("1", "n1-standard-4"), ("2", "n1-standard-4")]
    assert request["jobSpec"]["scheduling"] == {"strategy": "SPOT"} and request["jobSpec"]["enableWebAccess"]
    in_a_file = ts.job_file({"nodes": {"replicas": 3, "machine": "n1-standard-4"}})
    assert (
        machines(ts.json("render", in_a_file)) == machines(request)
        and len(machines(ts.json("render", in_a_file, "--nodes", "1"))) == 1
    )
    assert ts.json(*words, "--to", "json", "--overlay", "slurm={}")["overlays"] == [{"platform": "slurm", "json": "{}"}]
    for flags, said in [
        (["--nodes", "0"], "1 or more"),
        (["--nodes", "2", "--workers", "1"], "excludes"),
        (["--capacity", "spto"], "did you mean spot?"),
        (["--to", "json", "--overlay", "{}"], "needs its platform"),
    ]:
        assert said in ts(*words, *flags, status=2).err


def test_help_shows_the_common_flags_and_help_all_the_rest(ts):
    common, everything = (
        set(re.findall(r"(?m)^ {2,10}(--[a-z-]+)", ts("run", flag).out)) for flag in ("--help", "--help-all")
    )
    assert {"--image", "--nodes", "--help-all"} <= common < everything and len(common) < len(everything) / 2
    assert {"--toleration", "--build-machine", "--overlay"} <= everything - common


def test_every_form_of_option_goes_from_its_flag_to_a_job_file_and_back(ts):
    flags = "--job-set --requeues 3 --max-cost 1.5 --warning 2m --restart never --namespace n --packages a --packages b"
    flags += " --capability IPC_LOCK --label k=v --env A=b=c --host-path /a --nfs 10.0.0.2=/x=y --dataset d=here"
    job = ts.json("render", "--to", "json", *flags.split(), "--", "true")
    assert {key: value for key, value in job.items() if key not in ("format", "version", "cluster", "site")} == {
        "command": ["true"],
        "job_set": True,
        "requeues": 3,
        "max_cost": 1.5,
        "warning_seconds": 120,
        "restart": "never",
        "namespace": "n",
        "packages": ["a", "b"],
        "capabilities": ["IPC_LOCK"],
        "labels": {"k": "v"},
        "env": [{"name": "A", "value": "b=c"}],
        "host_paths": [{"on_node": "/a", "in_pod": "/a"}],
        "nfs": [{"server": "10.0.0.2", "path": "/x", "mount_point": "y"}],
        "datasets": {"d": ["here"]},
    }
    assert ts.json("render", "-", "--to", "json", stdin=json.dumps(job).encode()) == job


@pytest.mark.parametrize("verb", ["list", "rm"])
@pytest.mark.parametrize("flag", ["--older-than", "--newer-than"])
@pytest.mark.parametrize("age", ["30", "0", "1.5"])
def test_an_age_needs_a_unit(ts, verb, flag, age):
    ts("run", "--", "true")
    assert f"{flag} needs a unit: write {age}d" in ts(verb, flag, age, status=2).err
    assert len(ts.json("list", "--json", "--newer-than", "1h")) == 1
