"""The demo in three real containers, by four routes, ends with the weights of a local run.

The image holds the trainer that was built here, on busybox. With TRAINSPEC_SLOW_TESTS=1 it is also compiled from
source on a real Debian base, whose `apt` steps need the network and therefore run before the bed is entered.
"""

import os
import shutil
import subprocess

import pytest

from demo import DATA, LAUNCH, TRAIN, local_weights
from fake_aws import IMAGE, ROLE
from fake_node import PodmanNode
from harness import CONTAINERS, KUBERNETES, SANITIZER_OPTIONS, SLURM, Command
from harness import conda_program, need, opt_in, whole_file_in_bed

in_the_bed = whole_file_in_bed(__file__, "slurm,kubernetes,containers", *SLURM, *KUBERNETES, *CONTAINERS)

REPOSITORY = "127.0.0.1:5000/team/fashion-mnist"
ARGUMENTS = ["--epochs=1"]
ARCHIVE = os.environ.get("DEMO_IMAGE_ARCHIVE")


def test_in_the_bed():
    conda_program("apptainer")
    in_the_bed()


def test_from_source_on_debian_outside_the_bed(ts, monkeypatch):
    opt_in()
    need("debootstrap", "buildah")
    ts.write(
        {"storage.conf": f'[storage]\ndriver = "vfs"\ngraphroot = "{ts.folder}/graph"\nrunroot = "{ts.folder}/run"\n'}
    )
    env = {**os.environ, "CONTAINERS_STORAGE_CONF": str(ts.folder / "storage.conf"), "BUILDAH_ISOLATION": "chroot"}

    def shell(script):
        subprocess.run(script, shell=True, cwd=ts.folder, env=env, check=True)

    shell("debootstrap --variant=minbase bookworm debian && cp -r /etc/apt/apt.conf.d debian/etc/apt/")
    shell("c=$(buildah from scratch) && buildah add $c debian / && buildah commit --rm $c localhost/debian:12")
    ts.program = LAUNCH
    ts("build", "--profile", "cloud", "--base-image", "localhost/debian:12", "--context-to", "context.tar.gz")
    shell("mkdir context && tar -xf context.tar.gz -C context && buildah build --tag localhost/demo:1 context")
    shell("buildah push localhost/demo:1 oci-archive:demo.tar && buildah rmi --all --force")
    monkeypatch.setenv("DEMO_IMAGE_ARCHIVE", str(ts.folder / "demo.tar"))
    test_in_the_bed()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return local_weights(Command(tmp_path_factory.mktemp("local")), *ARGUMENTS)


@pytest.fixture(scope="module")
def image():
    """The flags for the image."""
    if not ARCHIVE:
        return ["--repository", REPOSITORY, "--base-image", "localhost/base:1", "--working-dir", str(TRAIN.parent)]
    pulled = subprocess.check_output(["podman", "pull", "--quiet", "oci-archive:" + ARCHIVE], text=True).strip()
    subprocess.run(["podman", "push", pulled, REPOSITORY + ":debian"], check=True)
    return ["--image", REPOSITORY + ":debian"]


def train(ts, *flags, **options):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "500ms"
    return ts(
        "run", "--nodes", "3", "--dataset", f"fashion-mnist={DATA}", *flags, "--", "/app/train", *ARGUMENTS, **options
    )


def test_by_rehearsal_for_vertex_ai(ts, image, expected):
    (ts.folder / "bucket").mkdir()
    flags = [
        "--on",
        "vertex",
        "--rehearse",
        "--machine",
        "n1-standard-4",
        "--dataset",
        "fashion-mnist=gs://data/fashion-mnist",
    ]
    result = train(ts, *image, *flags, "--output-dir", "gs://my-bucket/run", "--mount", "gs://my-bucket=bucket")
    assert (ts.folder / "bucket/run/model/weights.f32").read_bytes() == expected and result.err.endswith(" succeeded\n")


def test_by_rehearsal_for_sagemaker(ts, image, expected):
    """The chief has another instance type than the workers, so algo-1 is a worker."""
    if image[0] == "--image":
        subprocess.run(["podman", "pull", image[1]], check=True)
        subprocess.run(["podman", "tag", image[1], IMAGE], check=True)
    (ts.folder / "bucket").mkdir()
    cluster = {"chief": {"machine": "ml.m5.xlarge"}, "workers": {"machine": "ml.c5.xlarge"}}
    job = ts.job_file(cluster, "sagemaker", role=ROLE, image=None)
    flags = ["--image", IMAGE] if image[0] == "--image" else ["--repository", IMAGE.removesuffix(":1"), *image[2:]]
    places = (
        "--dataset fashion-mnist=s3://data/fashion-mnist --output-dir s3://my-bucket/run --mount s3://my-bucket=bucket"
    )
    train(ts, job, "--on", "sagemaker", "--rehearse", *flags, *places.split())
    assert [path.read_bytes() for path in ts.folder.glob("bucket/run/*/output/model/weights.f32")] == [expected]


def test_as_the_job_controllers_pods(ts, image, expected):
    (ts.folder / "claims/results").mkdir(parents=True)
    node = PodmanNode(ts, shutil.which("kubectl"))
    try:
        train(
            ts,
            *image,
            "--on",
            "kubernetes",
            "--host-path",
            DATA,
            "--volume",
            "results=/results",
            "--output-dir",
            "/results",
        )
    finally:
        node.close()
    assert (ts.folder / "claims/results/model/weights.f32").read_bytes() == expected


def test_under_apptainer_on_slurm(ts, image, expected):
    env = {
        "PATH": f"{ts.env['PATH']}:{conda_program('apptainer').parent}",
        "APPTAINER_USERNS": "1",
        "APPTAINER_NOHTTPS": "1",
        # The container lacks the folder for a sanitizer's reports. A finding there still fails the job.
        **{f"APPTAINERENV_{name}": "log_path=stderr" for name in SANITIZER_OPTIONS},
    }
    train(ts, *image, "--on", "slurm", "--output-dir", str(ts.folder / "out"), env=env)
    assert (ts.folder / "out/model/weights.f32").read_bytes() == expected
    (pulled,) = ts.state.glob("jobs/*/image.sif")
    words = ["run", "--on", "slurm", "--in-place", "--image", pulled, "--", "sh", "-c", 'echo "$APPTAINER_CONTAINER"']
    assert f"[chief-0] {pulled}\n" in ts(*words, env=env).out
