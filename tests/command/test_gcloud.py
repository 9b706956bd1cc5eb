"""Opt-in: Google's own client sends the same request. TRAINSPEC_GCLOUD names it."""

import os
import subprocess

import pytest

from harness import whole_file_in_bed

GCLOUD = os.environ.get("TRAINSPEC_GCLOUD")
pytestmark = pytest.mark.skipif(not GCLOUD, reason="it is opt-in: set TRAINSPEC_GCLOUD")
test_in_the_bed = whole_file_in_bed(__file__, "nothing")

IMAGE = "container-image-uri=example.com/trainer:1"
ACCOUNT = "trainer@my-project.iam.gserviceaccount.com"
KEY = "projects/my-project/locations/us-central1/keyRings/ring/cryptoKeys/key"
NETWORK = "projects/123/global/networks/net"
CPU = {"machine": "n1-standard-4"}
L4 = "machine-type=g2-standard-24,accelerator-type=NVIDIA_L4,accelerator-count=2"

# trainspec's cluster and options; then gcloud's flags, and its configuration file for what has no flag.
JOBS = {
    "one machine": (
        {"chief": CPU},
        {},
        [f"--worker-pool-spec=machine-type=n1-standard-4,replica-count=1,{IMAGE}"],
        None,
    ),
    "workers with GPUs": (
        {"chief": {"machine": "g2-standard-24"}, "workers": {"replicas": 3, "machine": "g2-standard-24"}},
        {"command": ["/app/train"], "args": ["--epochs", "a b"], "labels": {"team": "vision"}},
        [f"--worker-pool-spec={L4},replica-count={count},{IMAGE}" for count in (1, 3)]
        + ["--command=/app/train", "--args=--epochs,a b", "--labels=team=vision"],
        None,
    ),
    "a skipped pool and an identity": (
        {"chief": CPU, "parameter_servers": {"replicas": 2, **CPU}},
        {"service_account": ACCOUNT, "network": NETWORK, "encryption_key": KEY},
        [
            f"--worker-pool-spec=machine-type=n1-standard-4,replica-count=1,{IMAGE}",
            "--worker-pool-spec=",
            f"--worker-pool-spec=machine-type=n1-standard-4,replica-count=2,{IMAGE}",
            f"--service-account={ACCOUNT}",
            f"--network={NETWORK}",
            f"--kms-key={KEY}",
        ],
        None,
    ),
    "spot with a disk": (
        {"chief": {**CPU, "boot_disk": {"size_gb": 500, "type": "pd-ssd"}}, "capacity": "spot"},
        {"timeout_seconds": 7200, "output_dir": "gs://my-bucket/out", "env": [{"name": "MODE", "value": "fast"}]},
        [],
        """
        workerPoolSpecs:
          machineSpec: {machineType: n1-standard-4}
          replicaCount: 1
          diskSpec: {bootDiskType: pd-ssd, bootDiskSizeGb: 500}
          containerSpec: {imageUri: "example.com/trainer:1", env: [{name: MODE, value: fast}]}
        scheduling: {strategy: SPOT, timeout: 7200s}
        baseOutputDirectory: {outputUriPrefix: "gs://my-bucket/out"}
        """,
    ),
    "a TPU slice": (
        {"chief": {"tpu": "v5e-16"}},
        {},
        [],
        """
        workerPoolSpecs:
        - machineSpec: {machineType: ct5lp-hightpu-4t, tpuTopology: 4x4}
          replicaCount: 1
          containerSpec: {imageUri: "example.com/trainer:1"}
        """,
    ),
}


def meaning(job):
    """Without what the server adds, trainspec's label, and fields that hold their default."""

    def walk(value):
        if isinstance(value, dict):
            kept = {key: walk(item) for key, item in value.items() if key != "trainspec-id"}
            return {key: item for key, item in kept.items() if item not in ({}, [], False)}
        return [walk(item) for item in value] if isinstance(value, list) else value

    return walk({key: value for key, value in job.items() if key != "name" or "/" not in value})


@pytest.mark.parametrize("name", JOBS)
def test_the_request_means_what_gclouds_does(ts, google, name):
    cluster, options, flags, config = JOBS[name]
    ts("run", ts.job_file(cluster, **options), "--on", "vertex", "--project", "my-project", "--name", "job", "--detach")

    ts.write({"token": "secret-ready", "config.yaml": config or ""})
    words = [
        GCLOUD,
        "ai",
        "custom-jobs",
        "create",
        "--project=my-project",
        "--region=us-central1",
        "--display-name=job",
    ]
    words += ["--access-token-file=token", "--quiet", *flags, *(["--config=config.yaml"] if config else [])]
    variables = {
        **os.environ,
        "CLOUDSDK_CONFIG": str(ts.folder / "gcloud"),
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_AIPLATFORM": f"http://{google.host}/",
        "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
        "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        # gcloud puts the region before the host's name, so the fake is also its proxy.
        "http_proxy": f"http://{google.host}",
        "no_proxy": "",
    }
    result = subprocess.run(words, cwd=ts.folder, env=variables, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr + str(google.complaints)
    ours, theirs = google.jobs
    assert meaning(ours) == meaning(theirs)
