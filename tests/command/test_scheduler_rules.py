"""What can be told of a job for Slurm or Kubernetes without either."""

import json

import pytest

from harness import BUILD, ROOT

CPU = {"machine": "n1-standard-4"}


@pytest.mark.parametrize(
    "platform, rule, cluster, options",
    [
        ("slurm", "slurm-tpu", {"chief": {"tpu": "v5e-4"}}, {}),
        ("slurm", "slurm-requeue", None, {"timeout_seconds": 60, "warning_seconds": 60}),
        ("slurm", "slurm-requeue", None, {"requeues": -1}),
        ("slurm", "command-missing", None, {"command": [], "container_runtime": "pyxis"}),
        ("slurm", "secret-place", None, {"secrets": {"A": "kubernetes:a/b"}}),
        ("slurm", "overlay", None, {"overlays": [{"platform": "slurm", "json": '{"comment": "a\\nrm x"}'}]}),
        ("slurm", "max-cost", None, {"max_cost": 5}),
        ("kubernetes", "kubernetes-tpu", {"chief": {"tpu": "v2-8"}}, {}),
        ("kubernetes", "kubernetes-replicas", {"chief": CPU, "workers": {"replicas": 1000, **CPU}}, {}),
        ("kubernetes", "kubernetes-label", None, {"labels": {"a": "b-"}}),
        ("kubernetes", "kubernetes-label", None, {"labels": {"A_/b": "c"}}),
        ("kubernetes", "kubernetes-label", None, {"labels": {"trainspec-id": "c"}}),
        ("kubernetes", "kubernetes-volume", None, {"volumes": [{"claim": "a", "path": "data"}]}),
        ("kubernetes", "kubernetes-label", None, {"node_selector": {"pool": "-a"}}),
        ("kubernetes", "kubernetes-volume", None, {"host_paths": [{"on_node": "dev", "in_pod": "/dev/x"}]}),
        ("kubernetes", "kubernetes-resource", None, {"resources": {"rdma/hca": "0.5"}}),
        ("kubernetes", "kubernetes-resource", None, {"resources": {"rdma": "1"}}),
        ("kubernetes", "kubernetes-resource", None, {"resources": {"hugepages-2Mi": "4GB"}}),
        ("kubernetes", "retries", None, {"retries": -1}),
        ("slurm", "retries", None, {"retries": 1, "restart": "never"}),
        ("slurm", "timeout", None, {"wait_for_ranks_seconds": -1}),
        ("kubernetes", "kubernetes-job-set", None, {"restart": "whole_job"}),
        ("kubernetes", "secret-place", None, {"secrets": {"A": "env:A"}}),
        ("kubernetes", "image-missing", None, {"image": None}),
    ],
)
def test_refusals(ts, platform, rule, cluster, options):
    ts("render", "--to", platform, ts.job_file({"chief": CPU}, command=["x"]))
    job = ts.job_file(cluster or {"chief": CPU}, **{"command": ["x"], **options})
    assert f"error: [{rule}]" in ts("render", "--to", platform, job, status=1).err


@pytest.mark.parametrize(
    "rule, options",
    [("kubernetes-queue", {"queue": "q"}), ("option-ignored", {"network": "projects/1/global/networks/n"})],
)
def test_warnings(ts, rule, options):
    job = ts.job_file({"chief": CPU, "workers": CPU}, **options)
    assert f"warning: [{rule}]" in ts("render", "--to", "kubernetes", job).err


def directives(ts, *words):
    return [line[8:] for line in ts("render", "--to", "slurm", *words).out.splitlines() if line.startswith("#SBATCH")]


def test_a_clouds_machine_becomes_resources_and_an_overlay_more_options(ts):
    overlay = {"platform": "slurm", "json": '{"exclusive": true, "mem": null, "mail-type": "END"}'}
    job = ts.job_file({"chief": {"machine": "g2-standard-24"}}, qos="high", constraint="ib&(a|b)", overlays=[overlay])
    expected = {
        "--gres=gpu:l4:2",
        "--cpus-per-task=24",
        "--exclusive",
        "--mail-type=END",
        "--qos=high",
        '--constraint="ib&(a|b)"',
    }
    assert expected <= set(directives(ts, job)) and "--mem" not in str(directives(ts, job))


def test_only_a_job_that_can_spare_the_time_is_warned(ts):
    assert "--signal=B:USR1@120" in directives(ts, "--timeout", "10m", "--", "x")
    assert "--signal" not in str(directives(ts, "--timeout", "9m", "--", "x"))


def test_pyxis_gets_the_image_in_its_own_form(ts):
    script = ts(
        "render", "--to", "slurm", "--image", "nvcr.io/nvidia/pytorch:1", "--container-runtime", "pyxis", "--", "x"
    ).out
    assert "--container-image='nvcr.io#nvidia/pytorch:1'" in script and "apptainer" not in script


def test_a_site_file_of_version_1_opens_and_cannot_lift_a_jobs_own_limits(ts):
    site = ["check", "--on", "slurm", "--site", ROOT / "tests/data/site-1.json"]
    ts(*site, "--machine", "gpu", "--workers", "5")
    assert "[machine-supply]" in ts(*site, "--machine", "gpu", "--workers", "6", status=1).out
    job = ts.job_file({"chief": {"machine": "gpu"}}, {"base": "any", "quotas": {"a100": 2}})
    assert "[quota]" in ts(*site, job, status=1).out


@pytest.mark.parametrize("name, message", [("", "must not be empty"), ("a\nb", "must be one line")])
def test_a_machine_in_a_site_file_has_a_printable_name(ts, name, message):
    site = json.loads((ROOT / "tests/data/site-1.json").read_text())
    site["machines"][0]["name"] = name
    ts.write({"site.json": json.dumps(site)})
    assert f"machines[0].name {message}" in ts("machines", "--site", "site.json", status=2).err


def test_every_option_survives_a_job_file(ts):
    words = [
        "--partition=a",
        "--account=b",
        "--qos=c",
        "--constraint=d",
        "--shell=e",
        "--shell=f",
        "--container-runtime=none",
        "--requeues=2",
    ]
    words += [
        "--warning=1m",
        "--context=g",
        "--namespace=h",
        "--pod-account=i",
        "--queue=j",
        "--job-set",
        "--shared-memory-gb=3",
        "--volume=k=/l",
    ]
    words += [
        "--nproc-per-node=2",
        "--retries=3",
        "--wait-for-ranks=1m",
        "--priority-class=m",
        "--toleration=n=o:NoExecute",
    ]
    words += [
        "--node-selector=p=q",
        "--annotation=r=s t",
        "--resource=u/v=1",
        "--host-path=/w=/x",
        "--capability=IPC_LOCK",
    ]
    words += ["--pull-secret=y", "--build-machine=E2_HIGHCPU_32", "--build-region=us-west2", "--vertex-variables-only"]
    job = ts.json("render", "--to", "json", *words, "--", "x")
    assert ts.json("render", "-", "--to", "json", stdin=json.dumps(job).encode()) == job
    assert len(job.keys() - {"format", "version", "cluster", "site", "command"}) == len(words) - 1


def test_gpus_alone_get_their_share_of_a_known_node_and_else_a_warning(ts):
    machines = [
        {"name": name, "cpu_cores": cores, "memory_gb": memory, "accelerator": "h100", "accelerator_count": 8}
        for name, cores, memory in [("large", 128, 2048), ("small", 96, 1024)]
    ]
    ts.write(
        {
            "site.json": json.dumps(
                {"format": "trainspec.site", "version": 1, "base": "shared_nodes", "machines": machines}
            )
        }
    )
    flags = ["--accelerator", "h100:4", "--image", "i", "--no-output"]
    script = ts("render", "--to", "slurm", "--site", "site.json", *flags)
    assert "--cpus-per-task=48\n" in script.out and "--mem=524288M\n" in script.out and script.err == ""
    (container,) = ts.json("render", "--to", "kubernetes", "--site", "site.json", *flags)["items"][1]["spec"][
        "template"
    ]["spec"]["containers"]
    assert container["resources"]["requests"] == {"cpu": "36000m", "memory": "393216Mi"}
    for platform in ("slurm", "kubernetes"):
        assert "[gpu-resources]" in ts("render", "--to", platform, *flags).err
        assert ts("render", "--to", platform, *flags, "--cpus", "8", "--memory", "64").err == ""


@pytest.mark.parametrize("platform", ["slurm", "kubernetes"])
def test_check_says_when_it_knows_nothing_of_the_hardware(ts, platform):
    words = ["check", "--on", platform, "--machine", "a3-highgpu-8gg", "--accelerator", "h100:80"]
    assert f"the hardware was not checked; describe your cluster with site --from {platform}" in ts(*words).out
    assert "--site" in ts.json(*words, "--json")["not_checked"][0]
    known = ts("check", "--on", platform, "--site", ROOT / "tests/data/site-1.json", "--machine", "gpu")
    assert known.out == f"valid for {platform}\n"


def test_pyxis_gets_a_digest_in_the_place_of_a_tag(ts):
    digest = "sha256:" + "0f" * 32
    for image in (f"example.com:5000/team/trainer@{digest}", f"example.com:5000/team/trainer:1@{digest}"):
        script = ts("render", "--to", "slurm", "--image", image, "--container-runtime", "pyxis", "--", "x").out
        assert f"--container-image='example.com:5000#team/trainer:{digest}'" in script


def test_only_a_job_whose_pods_cannot_be_given_their_rank_is_warned(ts):
    words = ["check", "--on", "kubernetes", "--image", "i", "--workers", "2", "--no-output"]
    assert "[kubernetes-rank]" in ts(*words, "--job-set", "--", "/app/train").out
    for more in (
        ["--", "/app/train"],
        ["--job-set", "--", "python", "t.py"],
        ["--job-set", "--nproc-per-node", "1", "--", "t"],
    ):
        assert "warning" not in ts(*words, *more).out
