import json
import subprocess

import pytest

from harness import TRAINSPEC

MANAGED = "projects/my-project/secrets/hf"
ON_VERTEX = ["render", "--machine", "n1-standard-4", "--image", "example.com/trainer:1"]
SAVE = ["--", "sh", "-c", 'printf %s "$TOKEN" >got; echo "token $TOKEN."']


@pytest.mark.parametrize(
    "reference, variables, value",
    [
        ("env:OTHER", {"OTHER": "private-1"}, "private-1"),
        ("file:token.txt", {}, "private-2"),
        (MANAGED, {}, "private-3\nprivate-4"),
        (MANAGED + "/versions/2", {}, "private-old"),
        (MANAGED, {"TOKEN": "private-5"}, "private-5"),
        ("kubernetes:tokens/hf", {"TOKEN": "private-6"}, "private-6"),
    ],
)
def test_a_local_job_gets_the_value_and_no_log_or_record_does(ts, google, reference, variables, value):
    if reference.startswith("file:"):
        ts.write({"token.txt": "\ufeffprivate-2\r\n"})
    google.secrets = {MANAGED + "/versions/latest": b"private-3\nprivate-4", MANAGED + "/versions/2": b"private-old"}
    result = ts("run", "--secret", f"TOKEN={reference}", *SAVE, env=variables)
    assert (ts.folder / "got").read_text() == value
    assert "token ***" in result.out and "private" not in result.out + result.err + ts.stored()
    assert reference in ts.stored()


@pytest.mark.parametrize(
    "reference, said", [("env:ABSENT", "ABSENT is not set"), ("file:absent", "absent"), (MANAGED, "Secret not found")]
)
def test_a_missing_secret_stops_the_submit(ts, google, reference, said):
    error = ts("run", "--secret", f"TOKEN={reference}", *SAVE, status=1).err
    assert "the secret TOKEN has no value" in error and said in error and ts.json("list", "--json") == []


def test_on_vertex_the_container_fetches_it_and_becomes_the_program(ts, google):
    google.secrets = {MANAGED + "/versions/latest": b"private"}
    result = ts(
        *ON_VERTEX, "--secret", f"TOKEN={MANAGED}", "--", "sh", "-c", 'echo "$TOKEN" $$', env={"TOKEN": "private"}
    )
    assert "private" not in result.out and "[image-trainspec]" in result.err
    command = json.loads(result.out)["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["command"]
    path = f"{TRAINSPEC.parent}:{ts.env['PATH']}"
    container = subprocess.Popen(command[4:], env={**ts.env, "PATH": path}, stdout=subprocess.PIPE, text=True)
    assert container.communicate()[0] == f"private {container.pid}\n"


@pytest.mark.parametrize("reference", ["env:TOKEN", "file:token.txt", "kubernetes:tokens/hf"])
def test_vertex_refuses_what_it_cannot_reach(ts, reference):
    assert "[secret-place]" in ts(*ON_VERTEX, "--secret", f"TOKEN={reference}", "--", "x", status=1).err


@pytest.mark.parametrize("text", ["TOKEN=hf_private", "hf_private", "TOKEN=projects/hf_private"])
def test_a_value_given_in_place_of_a_reference_is_not_repeated(ts, text):
    result = ts("run", "--secret", text, "--", "true", status=None)
    assert result.returncode != 0 and "private" not in result.err


def test_a_secret_and_a_variable_cannot_share_a_name(ts):
    assert "[name-repeated]" in ts("run", "--secret", "A=env:B", "--env", "A=1", "--", "true", status=1).err


def test_a_secret_that_is_a_replicas_name_is_masked_only_in_the_text(ts):
    result = ts("run", "--workers", "1", "--secret", "TOKEN=env:VALUE", *SAVE, env={"VALUE": "worker"})
    assert sorted(result.out.splitlines()) == ["[chief-0] token ***.", "[worker-0] token ***."]


# These are made up, in the shapes of their issuers' keys.
HUGGING_FACE = "hf_" + "qWeRtYuIoPaSdFgHj" * 2
HEX = "0a1b2c3d4e" * 4


@pytest.mark.parametrize(
    "word, value",
    [
        ("--env=HF_TOKEN={}", HUGGING_FACE),
        ("--env=ANY={}", HUGGING_FACE),
        ("--env=ANY={}", "sk-proj-" + "aB3dE5gH7jK9" * 3 + "_x-Y"),
        ("--env=ANY={}", "AKIA" + "Q7W2E3R4" * 2),
        ("--env=ANY=-----BEGIN PRIVATE KEY-----\n{}", "bWFkZSB1cA"),
        ("--env=WANDB_API_KEY={}", HEX),
        ("--env=DB_PASSWORD={}", "hunter2-hunter2"),
        ("--arg={}", HUGGING_FACE),
        ("--arg=--api-key={}", HEX),
        ("--shell=export WANDB_API_KEY='{}'", HEX),
    ],
)
def test_a_credential_in_the_clear_is_refused_and_never_repeated(ts, word, value):
    for verb in [["run"], ["check", "--on", "local", "--json"], ["render", "--to", "json"], ["sweep", "--grid", "x=1"]]:
        result = ts(*verb, word.format(value), "--", "touch", "ran", status=1)
        said = result.out + result.err
        assert "secret-in-file" in said and "secret(" in said and value[-10:] not in said + ts.stored()
    assert not (ts.folder / "ran").exists()


@pytest.mark.parametrize(
    "word",
    [
        "--env=HF_HOME=hf_transformers_cache_directory_v2",
        "--env=HF_TOKEN=hf_" + "x" * 34,
        "--env=API_KEY=/run/secrets/0a1b2c3d4e0a1b2c3d4e",
        "--env=PAD_TOKEN=<|reserved_special_token_250|>",
        f"--env=COMMIT={HEX}",
        "--name=sk-learn-baseline-with-a-long-name-2",
        "--arg=--password=${DB_PASSWORD_2024}",
        "--arg=hf_finetune_llama3_model.py",
    ],
)
def test_an_ordinary_value_is_no_credential(ts, word):
    assert "secret-in-file" not in ts("check", "--on", "local", word, "--", "true").out


def test_a_value_that_only_its_name_makes_suspect_is_a_warning(ts):
    error = ts("run", "--env", f"CACHE_KEY={HEX}", "--", "true").err
    assert "warning: [secret-in-file] CACHE_KEY" in error and HEX not in error


def test_a_credential_in_the_users_defaults_is_refused_and_masked(ts):
    ts.write({".config/trainspec/defaults.yaml": "all: {env: {DB_PASSWORD: hunter2-hunter2}}"})
    for form in ["text", "json"]:
        said = ts("check", "--on", "local", "--format", form, "--", "true", status=1).out
        assert "secret-in-file" in said and "defaults.yaml:1" in said and "hunter2" not in said


@pytest.mark.parametrize(
    "text",
    [
        "format: trainspec.job\nversion: 1\ncluster: {chief: {}}\ncommand: [x]\nenv:\n  DB_PASSWORD: VALUE",
        "TrainingJobName: a\nAlgorithmSpecification: {TrainingImage: i}\n\n\nEnvironment:\n  DB_PASSWORD: VALUE",
        "type: command\ncommand: x\nenvironment: {image: i}\n\nenvironment_variables:\n  DB_PASSWORD: VALUE",
    ],
    ids=["own", "sagemaker", "azure_ml"],
)
def test_every_format_reports_a_credential_once_and_at_its_line(ts, text):
    ts.write({"job.yaml": text.replace("VALUE", "hunter2-hunter2")})
    said = ts("check", "job.yaml", status=1).out
    assert said.count("[secret-in-file]") == 1 and "hunter2" not in said
    assert "job.yaml:6:3: error: [secret-in-file] DB_PASSWORD" in said
