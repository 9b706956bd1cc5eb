"""Metrics that patterns take from a job's log. Python's `re` says what a pattern means."""

import json
import random
import re
import sys

import pytest

from aws_model import conforms
from fake_aws import JOB

VERTEX = "--on vertex --image i --project my-project --machine n1-standard-4".split()
LOSS = ["--metric", r"loss=loss: (\S+)"]


def run(ts, *words):
    return json.loads(ts("run", "--json", *words).out.splitlines()[-1])["id"]


def values(ts, job):
    return [one["value"] for one in ts.json("metrics", job, "--json")]


def test_a_pattern_that_finds_nothing_is_named(ts):
    job = run(ts, *LOSS, "--metric", r"accuracy=acc=(\S+)", "--", "echo", "loss: 0.5 accuracy: 0.9")
    assert re.findall(r"pattern of (\w+) finds no value", ts("metrics", job).err) == ["accuracy"]
    assert ts("metrics", job, "--name", "loss").err == ""


def assert_matches_as_python(ts, patterns, lines):
    ts.write({"lines": "".join(line + "\n" for line in lines)})
    job = run(ts, *(f"--metric={number}={pattern}" for number, pattern in enumerate(patterns)), "--", "cat", "lines")
    found, expected = {pattern: [] for pattern in patterns}, {pattern: [] for pattern in patterns}
    for one in ts.json("metrics", job, "--json"):
        found[patterns[int(one["name"])]].append(one["value"])
    for pattern in patterns:
        for match in filter(None, (re.search(pattern, line, re.ASCII) for line in lines)):
            if re.fullmatch(r" *[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)? *", match[1] or ""):
                expected[pattern].append(float(match[1]))
    assert found == expected
    return expected


def test_patterns_as_people_write_them(ts):
    lines = [
        "Epoch 3/10 - loss: 0.25 - val_loss: 1e-05; acc=97.5%",
        "{'loss': 2.5, 'learning_rate': 5e-05, 'epoch': 0.5}",
        "#011train-rmse:+0.75\tvalidation-rmse:1.5",
        "\x1b[32mLOSS\x1b[0m ███ δ=-4 ±2 [7] {8}",
    ]
    patterns = [
        r"loss: (.*?) ",
        r"val_loss: (.*?);",
        r"\bloss:\s*([0-9\.]+)",
        r"'loss': ([0-9]+(.|e\-)[0-9]+),?",
        r"'learning_rate': ([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)",
        r".*train-rmse:(\S+)",
        r"validation-rmse:([^\s,]+)$",
        r"^Epoch (?P<epoch>\d{1,3})/(\d+)",
        r"acc=([\d.]+)%\Z",
        r"(?i)loss\x1b\[0m █{3} .=(-?\w)",
        r"[±δ](\d)",
        r"\u00b1\d\W+(\d)[]]\D{2}8}",
        r"{(\d)}",
    ]
    assert all(assert_matches_as_python(ts, patterns, lines).values())


def test_random_patterns(ts):
    chance = random.Random(1)

    def piece(depth):
        atom = chance.choice(["1", "2", "a", ".", r"\d", r"\D", "[12]", "[^1]", r"\w", r"[\s2]"])
        if depth and chance.random() < 0.4:
            atom = f"(?:{atom}{piece(depth - 1)}|{chance.choice('12a')}{piece(depth - 1)})"
        count = chance.choice(["", "", "*", "+", "?", "{2}", "{1,3}", "{,2}", "{2,}"])
        return atom + count + chance.choice(["", "?"] if count else ["", "", "", r"\b", "$"])

    patterns = sorted({f"{chance.choice(['', '^'])}{piece(1)}({piece(2)}{piece(0)}){piece(1)}" for _ in range(300)})
    lines = ["".join(chance.choices("11223a ", k=chance.randint(1, 12))) for _ in range(60)]
    assert sum(map(len, assert_matches_as_python(ts, patterns, lines).values())) > 1000


def test_a_long_line_and_a_pattern_that_would_backtrack(ts):
    ts.write({"lines": "a" * 1_000_000 + "\n" + "a" * 500_000 + "=5\n"})
    assert values(ts, run(ts, "--metric", r"x=(?:a|aa)+=(.*)", "--", "cat", "lines")) == [5]


@pytest.mark.parametrize(
    "pattern, complaint",
    [
        (r"loss: \d+", "needs a group"),
        (r"loss: (?:\d+)", "needs a group"),
        ("", "needs a group"),
        ("(1", "a ( is never closed"),
        ("(1))", "closes no group"),
        ("([1)", "a [ is never closed"),
        ("([9-0])", "runs backwards"),
        ("*(1)", "nothing to repeat"),
        ("(1++)", "nothing to repeat"),
        ("(1{3,2})", "minimum is above"),
        ("((1{999}){999}){99999999999}", "too large"),
        ("(?<=a)(1)", "no lookaround"),
        (r"(1)\1", "backreference"),
        ("(1)\\", "an escape is unknown"),
        (r"(1)\x1", "too short"),
        ("(" * 5000, "at most 500"),
    ],
)
def test_a_bad_pattern_is_refused_before_the_submit(ts, pattern, complaint):
    said = ts("run", "--metric", f"loss={pattern}", "--", "true", status=None)
    assert said.returncode != 0 and "[metric-pattern]" in said.err and complaint in said.err
    assert ts.json("list", "--json") == []


@pytest.mark.parametrize(
    "pattern, warning",
    [(r"([\d.]+)", "takes 1.5 from 1.5e-05; let its group"), (r"(\S+?e)", 'takes "1.5e" from a line, which is no')],
)
def test_a_group_that_does_not_fit_the_number_is_warned_of_once(ts, pattern, warning):
    job = run(ts, "--metric", f"loss={pattern}", "--", "printf", "1.5e-05,\\n1.5e-05,\\n")
    assert ts("metrics", job).err.count(warning) == 1


@pytest.mark.parametrize("ranks, expected", [("0|1|2|3", [1, 2]), ("3", [31, 32])])
def test_one_rank_counts(ts, ranks, expected):
    script = f"case $RANK in {ranks}) [ $RANK != 0 ] || sleep 0.5; printf 'loss: %s\\r\\n' ${{RANK}}1 ${{RANK}}2;; esac"
    job = run(ts, "--metric", "loss=loss: (.*)$", "--nodes", "2", "--nproc-per-node", "2", "--", "sh", "-c", script)
    found = ts.json("metrics", job, "--json")
    assert [(one["step"], one["value"]) for one in found] == list(zip([1, 2], expected))
    watched = ts("watch", job).out
    assert f"loss {expected[1]} at step 2" in watched and "] loss: " in watched


def test_a_sweep_of_a_script_that_only_prints_its_loss_finds_the_best_trial(ts):
    """Gradient descent on w² multiplies w by 1 - 2 lr, so 0.375 is the best of these rates, and 1e200 diverges."""
    ts.write(
        {
            "train.py": "import sys\nrate, w = float(sys.argv[1].split('=')[1]), 1\n"
            "for step in range(5):\n    w -= rate * 2 * w\n    print(f'step {step} loss: {w * w}')\n"
        }
    )
    search = ["sweep", "--grid", "lr=0.125,0.375,0.75,1e200", "--minimize", "loss", "--json"]
    sweep = ts.json(*search, *LOSS, "--", sys.executable, "train.py")
    assert (sweep["best"], sweep["best_value"]) == ({"lr": 0.375}, 0.25**10)
    assert [trial["message"] for trial in sweep["trials"] if trial["message"]] == ["it reported no finite loss"]
    misspelt = ts.json(*search, "--metric", "loss=Loss: (.*)", "--", sys.executable, "train.py", status=1)
    assert misspelt["trials"][0]["message"] == "no line of its log gave a number for the pattern of loss"


def test_on_vertex_ai_a_grid_reads_the_log_and_googles_tuner_is_refused(ts, google):
    google.script = [("RUNNING", ["loss: 3", "loss: 2"]), ("SUCCEEDED", [])]
    search = ["sweep", *VERTEX, *LOSS, "--minimize", "loss", "--json"]
    assert ts.json(*search, "--grid", "x=1")["best_value"] == 2
    assert "[search-pattern]" in ts(*search, "--real", "x=0:1", "--trials", "2", status=1).err


def test_sagemaker_gets_the_definitions_and_its_log_is_matched_here_too(ts, aws):
    request = conforms(ts.json("render", "--to", "sagemaker", *JOB, *LOSS))
    assert request["AlgorithmSpecification"]["MetricDefinitions"] == [{"Name": "loss", "Regex": r"loss: (\S+)"}]
    aws.script = [("Training", [("algo-1", "loss: 3")]), ("Completed", [("algo-1", "loss: 2")])]
    assert values(ts, run(ts, "--on", "sagemaker", *JOB, *LOSS)) == [3, 2]


def test_a_sagemaker_files_definitions_become_patterns_and_all_still_reach_sagemaker(ts):
    request = ts.json("render", "--to", "sagemaker", *JOB)
    definitions = [{"Name": "z", "Regex": "z=(.*?);"}, {"Name": "a", "Regex": "(?<=a)(.*)"}]
    request["AlgorithmSpecification"]["MetricDefinitions"] = definitions
    ts.write({"job.json": json.dumps(request)})
    assert ts.json("render", "job.json", "--to", "sagemaker") == request
    converted = ts("render", "job.json", "--to", "json")
    assert json.loads(converted.out)["metrics"] == {"z": "z=(.*?);"} and "only SageMaker will read" in converted.err
    added = ts.json("render", "job.json", "--to", "sagemaker", *LOSS)["AlgorithmSpecification"]["MetricDefinitions"]
    assert sorted(one["Name"] for one in added) == ["a", "loss", "z"]


@pytest.mark.parametrize("target, machine", [("azure-ml", "Standard_D4s_v3"), ("ai-platform", "n1-standard-4")])
def test_a_platform_that_only_takes_a_file_refuses_a_pattern(ts, target, machine):
    said = ts("render", "--to", target, "--image", "i", "--machine", machine, *LOSS, "--", "true", status=1).err
    assert "[option-unused]" in said and "would do nothing with metric" in said
