"""Programs that nobody here wrote: moto with signatures checked, MinIO, and SageMaker's Python SDK."""

import hashlib
import json
import os
import random
import subprocess
import urllib.request

import pytest

from fake_aws import IMAGE, JOB, ROLE
from harness import ROOT, SANITIZER_OPTIONS, conda_program, eventually, need, whole_file_in_bed

in_the_bed = whole_file_in_bed(__file__, "nothing")

MOTO, MINIO = "http://127.0.0.1:5055", "http://127.0.0.1:9000"
QUIET = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}


def test_in_the_bed():
    need("time")
    conda_program("moto_server")
    in_the_bed()


def answers(url):
    try:
        return urllib.request.urlopen(url, timeout=1).status == 200
    except OSError:
        return False


def python(env, *words):
    program = conda_program("moto_server").with_name("python")
    return subprocess.run([program, *words], env={**env, **QUIET}, check=True, stdout=subprocess.PIPE, text=True).stdout


def serve(words, ready, env=None):
    server = subprocess.Popen(
        words, env={**os.environ, **(env or {})}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    eventually(lambda: answers(ready), 120)
    return server


@pytest.fixture(scope="module")
def moto():
    """The variables of a user that moto knows. From then on it refuses a wrong signature."""
    server = serve([conda_program("moto_server"), "-H", "127.0.0.1", "-p", "5055"], f"{MOTO}/moto-api/")
    script = """import boto3, json
iam = boto3.client("iam")
iam.create_user(UserName="u")
allow = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
iam.put_user_policy(UserName="u", PolicyName="all", PolicyDocument=json.dumps(allow))
key = iam.create_access_key(UserName="u")["AccessKey"]
print(key["AccessKeyId"], key["SecretAccessKey"])"""
    env = {"AWS_ENDPOINT_URL": MOTO, "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"] = python(env, "-c", script).split()
    urllib.request.urlopen(urllib.request.Request(f"{MOTO}/moto-api/reset-auth", b"0", {"Content-Type": "text/plain"}))
    yield {**env, "TRAINSPEC_POLL_INTERVAL": "10ms"}
    server.kill()


def test_moto_accepts_a_whole_submit_and_gives_its_logs(ts, moto):
    ts.env.update(moto)
    run = ["run", "--on", "sagemaker", *JOB, "--nodes", "2", "--label", "team=vision", "--json", "--", "train"]
    assert (
        "SignatureDoesNotMatch"
        in ts(*run[:-2], "--output-dir", "s3://b/c", env={"AWS_SECRET_ACCESS_KEY": "wrong"}, status=1).err
    )
    job = ts.json(*run)
    assert job["state"] == "succeeded"
    script = """import boto3, sys, time
logs, group, stream = boto3.client("logs"), "/aws/sagemaker/TrainingJobs", sys.argv[1] + "/algo-1-1700000000"
logs.create_log_group(logGroupName=group)
logs.create_log_stream(logGroupName=group, logStreamName=stream)
logs.put_log_events(logGroupName=group, logStreamName=stream, logEvents=[{"timestamp": int(time.time() * 1000), "message": "hello"}])
print(boto3.client("sagemaker").describe_training_job(TrainingJobName=sys.argv[1])["ResourceConfig"]["InstanceCount"])
print(boto3.client("s3").list_buckets()["Buckets"][0]["Name"])
print(boto3.client("secretsmanager").create_secret(Name="hub", SecretString="s3cr3t")["ARN"])"""
    count, bucket, secret = python(moto, "-c", script, job["details"]["job_name"]).split()
    assert (count, bucket) == ("2", "sagemaker-us-east-1-123456789012")
    assert ts("logs", job["id"]).out == "[algo-1] hello\n"
    assert ts("spawn", "--secret", f"HUB={secret}", "--", "printenv", "HUB").out == "s3cr3t\n"


ONE = {"instance_type": "ml.m5.xlarge", "instance_count": 1}
# trainspec's cluster and options, and then the same for the SDK.
JOBS = {
    "one machine": ({"chief": {"machine": "ml.m5.xlarge"}}, {}, ONE),
    "gpus and data": (
        {"nodes": {"replicas": 4, "machine": "ml.g5.12xlarge", "boot_disk": {"size_gb": 500}}},
        {"datasets": {"train": ["s3://data/train"]}, "env": {"MODE": "fast"}, "timeout": "2h"},
        {
            "instance_type": "ml.g5.12xlarge",
            "instance_count": 4,
            "volume_size": 500,
            "inputs": {"train": "s3://data/train/"},
            "environment": {"MODE": "fast"},
            "max_run": 7200,
        },
    ),
    "spot": (
        {"chief": {"machine": "ml.m5.xlarge"}, "capacity": "spot"},
        {"timeout": "1h", "max_wait": "30m"},
        {**ONE, "use_spot_instances": True, "max_run": 3600, "max_wait": 5400},
    ),
    "a vpc, tags and retries": (
        {"chief": {"machine": "ml.m5.xlarge"}},
        {
            "subnets": ["subnet-1", "subnet-2"],
            "security_groups": ["sg-1"],
            "labels": {"team": "vision"},
            "retries": 2,
            "args": ["--epochs", "a b"],
        },
        {
            **ONE,
            "subnets": ["subnet-1", "subnet-2"],
            "security_group_ids": ["sg-1"],
            "tags": [{"Key": "team", "Value": "vision"}],
            "max_retry_attempts": 2,
            "container_arguments": ["--epochs", "a b"],
        },
    ),
    "groups": (
        {"chief": {"machine": "ml.m5.xlarge"}, "workers": {"replicas": 2, "machine": "ml.g5.xlarge"}},
        {},
        {"instance_groups": [["chief", "ml.m5.xlarge", 1], ["worker", "ml.g5.xlarge", 2]]},
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_the_python_sdk_sends_the_same(ts, moto, name):
    cluster, options, arguments = JOBS[name]
    job = "job-" + hashlib.md5(name.encode()).hexdigest()
    ours = ts.json(
        "render",
        ts.job_file(cluster, "sagemaker", name=job, image=IMAGE, role=ROLE, output_dir="s3://my-bucket/run", **options),
    )
    del ours["TensorBoardOutputConfig"]
    usual = {
        "name": job,
        "image_uri": IMAGE,
        "role": ROLE,
        "volume_size": 100,
        "output_path": "s3://my-bucket/run",
        "disable_output_compression": True,
        "checkpoint_s3_uri": "s3://my-bucket/run/checkpoints/",
        "checkpoint_local_path": "/opt/ml/checkpoints",
    }
    ts.write({"sdk.yaml": "SchemaVersion: '1.0'\nSageMaker: {PythonSDK: {Modules: {TelemetryOptOut: true}}}\n"})
    env = {**moto, "HOME": str(ts.folder), "SAGEMAKER_USER_CONFIG_OVERRIDE": str(ts.folder / "sdk.yaml")}
    theirs = json.loads(
        python(env, ROOT / "tests/programs/sagemaker_sdk.py", json.dumps({**usual, **arguments})).splitlines()[-1]
    )
    assert theirs.pop("ProfilerConfig") == {"DisableProfiler": True}
    assert ours == theirs


@pytest.fixture
def minio(ts):
    env = {
        "MINIO_ROOT_USER": "testkey",
        "MINIO_ROOT_PASSWORD": "testsecret123",
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CI_CD": "on",
    }
    words = [conda_program("minio"), "server", "--quiet", "--address", "127.0.0.1:9000", ts.folder / "minio"]
    (ts.folder / "minio/my-bucket").mkdir(parents=True)
    server = serve(words, f"{MINIO}/minio/health/cluster", {**env, "HOME": str(ts.folder)})
    ts.env.update(AWS_ENDPOINT_URL=MINIO, AWS_ACCESS_KEY_ID="testkey", AWS_SECRET_ACCESS_KEY="testsecret123")
    yield
    server.kill()
    server.wait()
    subprocess.run(["rm", "-rf", "minio", "large", "back"], cwd=ts.folder, check=True)


def test_minio_keeps_a_folder_of_awkward_names(ts, minio):
    files = {name: name.encode() * 3 for name in ["a b+c", "é/🚀", "x&y=<z>", "50%", "q?#", "deep/er/file"]} | {
        "empty": b""
    }
    files |= {f"many/{number}": b"." for number in range(1010)}
    ts.write({f"tree/{name}": data for name, data in files.items()})
    ts("copy", "tree", "s3://my-bucket/some folder")
    ts("copy", "s3://my-bucket/some folder", "back")
    assert {
        str(path.relative_to(ts.folder / "back")): path.read_bytes()
        for path in (ts.folder / "back").rglob("*")
        if path.is_file()
    } == files
    assert "there is nothing at s3://my-bucket/some" in ts("copy", "s3://my-bucket/some", "x", status=1).err
    assert "NoSuchBucket" in ts("copy", "tree/empty", "s3://no-bucket/x", status=1).err


def test_an_object_of_another_client_is_checked_against_its_etag(ts, minio):
    python(ts.env, "-c", "import boto3; boto3.client('s3').put_object(Bucket='my-bucket', Key='x', Body=b'0123456789')")
    draft = "x.partial-" + hashlib.sha256(f'"{hashlib.md5(b"0123456789").hexdigest()}"'.encode()).hexdigest()[:16]
    ts.write({draft: "wrong"})
    assert "does not match its checksum" in ts("copy", "s3://my-bucket/x", "x", status=1).err
    ts("copy", "s3://my-bucket/x", "x")
    assert (ts.folder / "x").read_text() == "0123456789"


def carried():
    """The bytes that have crossed this namespace's only interface."""
    return int(next(line for line in open("/proc/self/net/dev") if "lo:" in line).split()[1])


def test_a_gigabyte_goes_both_ways_though_each_is_cut_half_way(ts, minio):
    size, block, digest = 1 << 30, random.Random(1).randbytes(1 << 20), hashlib.sha256()
    with (ts.folder / "large").open("wb") as file:
        for number in range(size >> 20):
            data = number.to_bytes(4) + block[4:]
            file.write(data), digest.update(data)
    for words in (["copy", "large", "s3://my-bucket/large"], ["copy", "s3://my-bucket/large", "back"]):
        start = carried()
        first = ts.start(*words)
        eventually(lambda: carried() - start > size / 2, 240)
        first.kill()
        assert first.wait() != 0 and not (ts.folder / "back").exists()
        peak_kilobytes = int(ts(*words, under=["time", "--format=%M"]).err.split()[-1])
        assert carried() - start < size * 1.1
        assert peak_kilobytes < (400_000 if SANITIZER_OPTIONS else 100_000)  # ASan holds back 256 MB when freed.
    with (ts.folder / "back").open("rb") as file:
        assert hashlib.file_digest(file, "sha256").digest() == digest.digest()
    start = carried()
    ts("copy", "large", "s3://my-bucket/large")
    assert carried() - start < 100_000
