"""A real API server and Job controller. No pod runs: the tests write their status."""

import base64
import json
import os
import re
import subprocess

import pytest

from fake_node import add_node, api, end_pod, set_status, what_runs
from harness import BUILD, KUBERNETES, ROOT, eventually, whole_file_in_bed

test_in_the_bed = whole_file_in_bed(__file__, "kubernetes", *KUBERNETES)

RUN = ["run", "--on", "kubernetes", "--image", "example.com/trainer:1", "--no-output"]
RENDER = ["render", "--to", "kubernetes", "--image", "example.com/trainer:1"]
CPU = {"machine": "n1-standard-4"}
KINDS = "jobs,services,pods,configmaps"
EVERYTHING = {
    "name": "run.1",
    "command": ["train"],
    "timeout_seconds": 60,
    "labels": {"version": "0.4.0", "example.com/team": "vision"},
    "env": [{"name": "EMPTY", "value": ""}],
    "secrets": {"TOKEN": "kubernetes:tokens/hf"},
    "volumes": [{"claim": "data", "path": "/data"}, {"claim": "data", "path": "/again"}],
    "nfs": [{"server": "10.0.0.2", "path": "/export", "mount_point": "home"}],
    "attach": ["conf/a.yaml"],
    "pod_account": "default",
    "shared_memory_gb": 8,
    "namespace": "default",
    "tolerations": ["team=ml:NoExecute", "other"],
    "annotations": {"example.com/note": "a $(b)"},
    "resources": {"rdma/hca": "1", "hugepages-2Mi": "64Mi"},
    "host_paths": [{"on_node": "/dev/infiniband", "in_pod": "/dev/ib"}],
    "capabilities": ["IPC_LOCK"],
    "pull_secrets": ["login"],
    "overlays": [{"platform": "kubernetes", "json": '{"spec": {"template": {"spec": {"hostIPC": true}}}}'}],
}


@pytest.fixture(autouse=True)
def quick(ts):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "100ms"


@pytest.fixture(autouse=True)
def without_leftovers():
    """The objects of one test that fails would fail every later one."""
    yield
    kubectl("delete", KINDS, "--all-namespaces", "--selector=trainspec-id", "--ignore-not-found")


@pytest.fixture
def gke_node():
    labels = {"accelerator": "nvidia-l4", "spot": "true", "tpu-accelerator": "tpu-v4-podslice", "tpu-topology": "2x2x1"}
    add_node("gke", {"cloud.google.com/gke-" + key: value for key, value in labels.items()})
    yield
    api("/api/v1/nodes/gke", "DELETE")


def kubectl(*words, given=None):
    result = subprocess.run(["kubectl", *words], input=given and json.dumps(given), capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def objects():
    return kubectl("get", KINDS, "--all-namespaces", "--selector=trainspec-id", "--output=name").split()


def pods(count):
    """By host name."""
    eventually(lambda: len(api("/api/v1/pods")["items"]) == count)
    return dict(sorted((pod["spec"]["hostname"], pod) for pod in api("/api/v1/pods")["items"]))


def has_job_sets():
    """Installs JobSet's definition, if TRAINSPEC_JOB_SET_CRD gives its path."""
    if definition := os.environ.get("TRAINSPEC_JOB_SET_CRD"):
        subprocess.run(["kubectl", "apply", "--server-side", "--filename", definition], check=True, capture_output=True)
        eventually(lambda: subprocess.run(["kubectl", "get", "jobsets"], capture_output=True).returncode == 0)
    return bool(definition)


def detach(ts, *words):
    return ts(*RUN, "--detach", *words).out.strip()


def test_the_server_accepts_every_manifest_under_strict_validation(ts):
    roles = {
        "chief": CPU,
        "workers": {"replicas": 11, "machine": "g2-standard-24"},
        "parameter_servers": CPU,
        "evaluator": CPU,
    }
    everything = ts.job_file({**roles, "capacity": "spot"}, **EVERYTHING)
    jobs = [
        [everything],
        [everything, "--queue", "team"],
        [everything, "--retries", "2", "--nproc-per-node", "2"],
        [everything, "--overlay", '{"spec": {"backoffLimit": 4}}'],
        [ts.job_file({"chief": CPU}, restart="never")],
        ["--machine", "p5.48xlarge"],
    ]
    jobs += [["--name", name, "--workers", "2"] for name in ("x" * 62, "1", "é", "-A_b-", "a" * 29 + ".b", "y" * 128)]
    jobs += [["--accelerator", kind + ":1"] for kind in ("t4", "a100_80gb", "h100_mega", "gpu")] + [
        ["--cpus", "2", "--memory", "0.1"]
    ]
    jobs += [["--tpu", name] for name in ("v3-8", "v4-16", "v5e-4", "v5e-16", "v5p-8", "v6e-256", "tpu7x-8")]
    items = [item for words in jobs for item in ts.json(*RENDER, *words)["items"]]
    ts.program = BUILD / "examples/aws_launch"
    items += ts.json("render", "--profile", "eks", "--capacity", "spot")["items"]
    kubectl(
        "create",
        "--validate=strict",
        "--dry-run=server",
        "--filename=-",
        given={"apiVersion": "v1", "kind": "List", "items": items},
    )


def test_a_job_sets_jobs_are_accepted(ts):
    """With TRAINSPEC_JOB_SET_CRD, the path of JobSet's definition, so is the whole."""
    job = ts.job_file(
        {"chief": CPU, "evaluator": CPU},
        **{**EVERYTHING, "name": "x" * 128},
        job_set=True,
        queue="team",
        restart="whole_job",
    )
    _, whole = ts.json(*RENDER, job)["items"]
    assert whole["spec"]["suspend"] and whole["spec"]["failurePolicy"] == {"maxRestarts": 3}
    for part in whole["spec"]["replicatedJobs"]:
        name = f"{whole['metadata']['name']}-{part['name']}-0"
        assert len(name + "-99999-abcde") <= 63 and f"{name}-0.{whole['spec']['network']['subdomain']}:" in str(whole)
        one = {"apiVersion": "batch/v1", "kind": "Job", "spec": part["template"]["spec"], "metadata": {"name": name}}
        kubectl("create", "--validate=strict", "--dry-run=server", "--filename=-", given=one)
    if has_job_sets():
        ts.write({"conf/a.yaml": ""})
        job = detach(ts, job)
        assert "queue has not admitted" in ts("status", job).out
        (made,) = kubectl("get", "jobsets", "--output=name").split()
        done = {
            "type": "Completed",
            "status": "True",
            "reason": "Done",
            "message": "",
            "lastTransitionTime": "2026-12-01T00:00:00Z",
        }
        kubectl(
            "patch",
            made,
            "--subresource=status",
            "--type=merge",
            "--patch",
            json.dumps({"status": {"conditions": [done]}}),
        )
        ts("wait", job)
        assert objects() == [] == kubectl("get", "jobsets", "--output=name").split()


def test_the_controller_makes_the_pods_whose_names_the_replicas_are_told(ts, gke_node):
    ts.write({"conf/a.yaml": b"\xff\0"})
    roles = {"chief": CPU, "workers": {"replicas": 2, "machine": "g2-standard-24"}, "capacity": "spot"}
    job = detach(ts, ts.job_file(roles, **EVERYTHING))
    made = pods(3)
    (service,) = json.loads(kubectl("get", "services", "--selector=trainspec-id", "--output=json"))["items"]
    assert service["spec"]["clusterIP"] == "None" and re.fullmatch(r"run-1-\w{8}", service["metadata"]["name"])
    for host, pod in made.items():
        config = json.loads(what_runs(pod)[1]["TF_CONFIG"])
        assert (
            config["cluster"][config["task"]["type"]][config["task"]["index"]]
            == f"{host}.{pod['spec']['subdomain']}:2222"
        )
        assert (
            pod["spec"]["subdomain"] == service["metadata"]["name"]
            and service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        )

    worker = list(made.values())[-1]["spec"]
    (container,) = worker["containers"]
    assert worker["nodeSelector"] == {
        "cloud.google.com/gke-accelerator": "nvidia-l4",
        "cloud.google.com/gke-spot": "true",
    }
    assert (
        container["resources"]["limits"] == {"nvidia.com/gpu": "2", "rdma/hca": "1", "hugepages-2Mi": "64Mi"}
        and worker["hostIPC"]
    )
    assert {"cloud.google.com/gke-spot", "nvidia.com/gpu"} <= {
        toleration["key"] for toleration in worker["tolerations"]
    }
    assert {"/dev/shm", "/data", "/again", "/mnt/nfs/home", "/app/conf/a.yaml"} <= {
        mount["mountPath"] for mount in container["volumeMounts"]
    }
    assert (
        container["command"] == ["train"]
        and {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "tokens", "key": "hf"}}} in container["env"]
    )
    (files,) = json.loads(kubectl("get", "configmaps", "--selector=trainspec-id", "--output=json"))["items"]
    assert base64.b64decode(files["binaryData"]["file-0"]) == b"\xff\0"

    ts("cancel", job)
    assert objects() == []


def test_a_tpu_slice_has_a_pod_on_each_host(ts, gke_node):
    job = detach(ts, "--tpu", "v5e-16")
    made = list(pods(4).values())
    assert made[0]["spec"]["nodeSelector"] == {
        "cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice",
        "cloud.google.com/gke-tpu-topology": "4x4",
    }
    assert made[0]["spec"]["containers"][0]["resources"]["limits"] == {"google.com/tpu": "4"}
    task = ts.json("task", env=what_runs(made[3])[1])
    assert (task["rank"], task["world_size"]) == (3, 4) and task["leader"].startswith(made[0]["spec"]["hostname"] + ".")
    ts("cancel", job)


def test_two_jobs_with_one_long_name_do_not_collide(ts):
    jobs = [detach(ts, "--name", "x" * 62, "--workers", "2") for _ in range(2)]
    assert len(pods(6)) == 6
    ts("cancel", jobs[0])
    assert len(pods(3)) == 3 and "queued" in ts("status", jobs[1]).out
    ts("cancel", jobs[1])
    names = [ts.json(*RENDER, "--name", "x" * 61 + last)["items"][0]["metadata"]["name"] for last in "ab"]
    assert names[0] != names[1]


def test_one_roles_failure_stops_the_others(ts):
    launcher = ts.start(*RUN, "--workers", "2", "--ps", "1")
    made = list(pods(4).values())
    for pod in made:
        set_status(pod, "Running")
    end_pod(made[-1], 137, "OOMKilled")
    assert b"failed: worker-1 exited with status 137 (OOMKilled)" in launcher.communicate(timeout=60)[1]
    assert objects() == []


def test_a_pod_that_the_cluster_took_away_is_replaced(ts):
    job = detach(ts)
    (first,) = pods(1).values()
    set_status(first, "Failed", conditions=[{"type": "DisruptionTarget", "status": "True"}])
    end_pod(
        eventually(lambda: [pod for pod in api("/api/v1/pods")["items"] if pod["status"]["phase"] == "Pending"])[0], 0
    )
    assert ts("wait", job).out == f"{job} succeeded (attempt 2)\n" and objects() == []


def test_the_service_drops_the_name_of_an_ended_pod_when_another_pod_changes(ts):
    """A worker that never hears the relay counts on this. A pod's end alone does not wake the Service's controller."""

    def names():
        slices = api("/apis/discovery.k8s.io/v1/endpointslices?labelSelector=trainspec-id")["items"]
        return {one["hostname"] for part in slices for one in part["endpoints"] or []}

    job = detach(ts, "--workers", "1")
    (chief_name, chief), (worker_name, worker) = pods(2).items()
    set_status(chief, "Running", podIP="10.1.0.1", podIPs=[{"ip": "10.1.0.1"}])
    set_status(worker, "Running", podIP="10.1.0.2", podIPs=[{"ip": "10.1.0.2"}])
    eventually(lambda: names() == {chief_name, worker_name})
    end_pod(chief, 3)
    set_status(worker, "Running", conditions=[{"type": "Ready", "status": "True"}])
    eventually(lambda: names() == {worker_name})
    ts("cancel", job)


def test_a_follower_is_told_that_the_time_limit_ran_out_without_a_node(ts):
    said = ts(*RUN, "--timeout", "2s", status=1).err
    assert "failed: a pod had no node when its time limit ran out" in said and objects() == []


def test_what_holds_a_job_up_is_explained_while_waiting(ts):
    launcher = ts.start(*RUN)
    (pod,) = pods(1).values()
    set_status(pod, "Pending", {"waiting": {"reason": "ImagePullBackOff", "message": "not found"}})
    assert any(b"queued: chief-0 cannot pull its image: not found" in line for line in launcher.stderr)
    set_status(
        pod,
        "Pending",
        conditions=[{"type": "PodScheduled", "status": "False", "message": "Insufficient nvidia.com/gpu"}],
    )
    assert b"chief-0 fits no node: Insufficient nvidia.com/gpu" in launcher.stderr.readline()
    kubectl("delete", "jobs", "--all")
    assert b"cancelled: one of its Jobs was deleted" in launcher.communicate(timeout=60)[1]

    job = detach(ts, "--pod-account", "absent")
    eventually(lambda: re.search('pods cannot be made: .*"absent" not found', ts("status", job).out))
    ts("cancel", job)


def test_a_submit_that_fails_half_way_leaves_nothing(ts):
    kubectl("create", "namespace", "tight")
    kubectl("create", "quota", "jobs", "--hard=count/jobs.batch=1", "--namespace=tight")
    eventually(lambda: api("/api/v1/namespaces/tight/resourcequotas/jobs")["status"])
    assert "exceeded quota" in ts(*RUN, "--namespace", "tight", "--workers", "1", status=1).err
    assert objects() == [] and ts.json("list", "--json") == []


def test_a_job_is_found_after_the_current_context_has_changed(ts):
    ts.write({"config": kubectl("config", "view", "--flatten")})
    ts.env["KUBECONFIG"] = str(ts.folder / "config")
    job = detach(ts)
    for words in (
        ["set-context", "other", "--cluster=none"],
        ["set-context", "test", "--namespace=elsewhere"],
        ["use-context", "other"],
    ):
        kubectl("config", *words, "--kubeconfig", ts.env["KUBECONFIG"])
    ts("cancel", job)
    assert objects() == []


def test_a_site_is_read_from_the_nodes(ts):
    gpus = {"node.kubernetes.io/instance-type": "p4d.24xlarge", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB"}
    nodes = [(gpus, {}, "95690m", f"{1_100_000_000 + i}Ki", 4) for i in range(2)] + [({}, {}, "8", "32Gi", 0)]
    nodes += [
        ({}, spec, "256", "1Ti", 8)
        for spec in (
            {"unschedulable": True},
            {"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]},
        )
    ]
    for i, (labels, spec, cpu, memory, count) in enumerate(nodes):
        status = {"allocatable": {"cpu": cpu, "memory": memory, "nvidia.com/gpu": str(count)}}
        api(
            "/api/v1/nodes",
            "POST",
            {"metadata": {"name": f"node-{i}", "labels": labels}, "spec": spec, "status": status},
        )
    header, site = ts("site", "--from", "kubernetes").out, ts("site", "--from", "kubernetes", "--json").out
    kubectl("delete", "nodes", "--all")
    assert [(row["name"], row["cpu_cores"], row["count"]) for row in json.loads(site)["machines"]] == [
        ("p4d.24xlarge", 95, 2),
        ("8c-32g", 8, 1),
    ]

    ts.write({"site.json": site})
    flags = [*RENDER, "--site", "site.json", "--accelerator", "a100:2", "--workers"]
    assert ts.json(*flags, "3")["items"][1]["spec"]["template"]["spec"]["nodeSelector"] == {
        "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB"
    }
    assert "[machine-supply] the site has room for 4 such replicas, not 5" in ts(*flags, "4", status=1).err

    for count, builds in [(4, True), (8, False)]:
        code = (
            header
            + f"auto c = trainspec::checked<trainspec::Cluster{{}}.chief(trainspec::MachineConfig{{}}.with(trainspec::Accelerator::a100, {count})), my_cluster::site>;"
        )
        result = subprocess.run(
            ["g++", "-std=c++20", f"-I{ROOT}/include", "-fsyntax-only", "-xc++", "-"],
            input=code,
            capture_output=True,
            text=True,
        )
        assert (result.returncode == 0) == builds and ("no machine of the site has 8 a100" in result.stderr) != builds


def test_the_options_for_serious_jobs_reach_the_pods(ts, gke_node):
    kubectl("create", "priorityclass", "urgent", "--value=1000")
    flags = [
        "--priority-class",
        "urgent",
        "--toleration",
        "team=ml:NoExecute",
        "--node-selector",
        "example.com/pool=big",
    ]
    flags += ["--annotation", "note=a, b", "--resource", "rdma/hca=1", "--host-path", "/dev/infiniband"]
    job = detach(ts, *flags, "--capability", "IPC_LOCK", "--pull-secret", "login", "--capacity", "spot")
    (pod,) = pods(1).values()
    spec, (container,) = pod["spec"], pod["spec"]["containers"]
    assert spec["priority"] == 1000 and spec["imagePullSecrets"] == [{"name": "login"}]
    assert {"key": "team", "operator": "Equal", "value": "ml", "effect": "NoExecute"} in spec["tolerations"]
    assert spec["nodeSelector"] == {"example.com/pool": "big", "cloud.google.com/gke-spot": "true"}
    assert pod["metadata"]["annotations"]["note"] == "a, b" and container["resources"]["limits"] == {"rdma/hca": "1"}
    (mount,) = [mount for mount in container["volumeMounts"] if mount["mountPath"] == "/dev/infiniband"]
    assert {"name": mount["name"], "hostPath": {"path": "/dev/infiniband", "type": ""}} in spec["volumes"]
    assert container["securityContext"] == {"capabilities": {"add": ["IPC_LOCK"]}}
    ts("cancel", job)


def pod_spec(ts, patch=None):
    overlay = ["--overlay", json.dumps({"spec": {"template": {"spec": patch}}})] if patch else []
    return ts.json(*RENDER, "--machine", "g2-standard-8", "--env", "A=1", *overlay)["items"][1]["spec"]["template"][
        "spec"
    ]


def test_an_overlays_lists_merge_as_kubectls_strategic_patch_merges_them(ts):
    trainer = {"name": "trainer", "env": [{"name": "A", "value": "2"}, {"name": "B", "value": "3"}]}
    trainer["volumeMounts"] = [{"name": "scratch", "mountPath": "/scratch"}]
    patch = {"volumes": [{"name": "scratch", "emptyDir": {}}], "containers": [{"name": "proxy", "image": "p"}, trainer]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": pod_spec(ts)}
    expected = kubectl(
        "patch", "--local", "--filename=-", "--output=json", "--patch", json.dumps({"spec": patch}), given=pod
    )

    def in_any_order(value):
        if isinstance(value, list):
            return sorted(map(in_any_order, value), key=json.dumps)
        return {key: in_any_order(item) for key, item in sorted(value.items())} if isinstance(value, dict) else value

    assert in_any_order(pod_spec(ts, patch)) == in_any_order(json.loads(expected)["spec"])
    added = pod_spec(ts, {"tolerations": [{"key": "team", "operator": "Exists"}]})["tolerations"]
    assert [toleration["key"] for toleration in added] == ["nvidia.com/gpu", "team"]


@pytest.mark.parametrize(
    "state, said",
    [
        ({"terminated": {"exitCode": 0}}, " succeeded\n"),
        (
            {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
            "failed: chief-0 exited with status 137 (OOMKilled)",
        ),
        ({"waiting": {"reason": "ImagePullBackOff", "message": "not found"}}, "cannot pull its image: not found"),
    ],
)
def test_the_trainers_container_decides_beside_a_proxy_that_is_listed_first(ts, state, said):
    job = detach(ts)
    (pod,) = pods(1).values()
    common = {"image": "i", "imageID": "", "ready": False, "restartCount": 0}
    statuses = [
        {"name": "istio-proxy", "state": {"running": {}}, **common},
        {"name": "trainer", "state": state, **common},
    ]
    set_status(pod, "Running", containerStatuses=statuses)
    assert said in ts("status", job).out
    ts("cancel", job)
    assert objects() == []


def test_a_job_set_waits_for_its_workers_and_restarts_as_the_job_asks(ts):
    def job_set(*flags):
        (whole,) = ts.json(*RENDER, "--job-set", "--workers", "1", *flags)["items"]
        if has_job_sets():
            kubectl("create", "--validate=strict", "--dry-run=server", "--filename=-", given=whole)
        return whole["spec"]

    assert job_set()["successPolicy"] == {"operator": "All", "targetReplicatedJobs": ["chief", "worker"]}
    assert job_set("--ps", "1")["successPolicy"]["targetReplicatedJobs"] == ["chief"]
    # Without a shell, the chief's container cannot do the waiting for the evaluator.
    for command, awaited in [("/app/train", ["chief", "worker", "evaluator"]), ("python", ["chief", "worker"])]:
        roles = ts.job_file({"chief": CPU, "evaluator": CPU}, command=[command])
        assert job_set(roles)["successPolicy"]["targetReplicatedJobs"] == awaited
    assert [job_set(*flags)["failurePolicy"]["maxRestarts"] for flags in ([], ["--retries", "7"])] == [3, 7]


def test_check_online_finds_each_missing_object_and_makes_none(ts):
    def check(*flags, status=1):
        return ts("check", "--online", *RUN[1:], "--namespace", "online", *flags, "--", "true", status=status).out

    assert "[online-refused] Kubernetes would refuse the job: Error from server (NotFound)" in check()
    kubectl("create", "namespace", "online")
    kubectl("create", "secret", "generic", "tokens", "--from-literal=hf=hush", "--namespace=online")
    assert check("--secret", "A=kubernetes:tokens/hf", status=0) == "valid for kubernetes\n"
    out = check(
        "--secret",
        "A=kubernetes:tokens/other",
        "--pull-secret",
        "login",
        "--volume",
        "data=/data",
        "--pod-account",
        "robot",
    )
    assert "[online-secret] the secret tokens has no key other" in out and "hush" not in out
    assert "[online-secret] the namespace has no secret login" in out
    assert "[online-claim] the namespace has no persistentvolumeclaim data" in out
    assert "[online-permission] the namespace has no serviceaccount robot" in out
    kubectl("create", "quota", "none", "--hard=count/jobs.batch=0", "--namespace=online")
    eventually(lambda: "[online-quota]" in check())
    assert objects() == []


def test_check_online_finds_a_missing_permission_a_bad_login_and_a_server_that_is_down(ts):
    def check(user, *flags, **cluster):
        config = json.loads(kubectl("config", "view", "--flatten", "--output=json"))
        config["users"][0]["user"].update(user)
        config["clusters"][0]["cluster"].update(cluster)
        ts.write({"config": json.dumps(config)})
        return ts("check", "--online", *RUN[1:], *flags, "--", "true", env={"KUBECONFIG": "config"}, status=1).out

    out = check({"as": "guest"})
    assert "[online-permission] Error from server (Forbidden)" in out and "you may not get pods/log" in out
    assert "configmaps" not in out and "you may not delete configmaps" in check({"as": "guest"}, "--attach", "config")
    assert "[online-login]" in check({"token": "wrong"})
    assert "[online-unreachable]" in check({}, server="https://127.0.0.1:9")


def test_a_folder_on_a_volume_has_one_owner(ts):
    run = [*RUN[:-1], "--detach", "--volume", "team=/data", "--output-dir", "/data/run"]
    job = ts(*run, "--", "train").out.strip()
    assert f"[output-owner] {job} has not ended" in ts(*run, "--", "train", status=1).err
    ts("cancel", job)
    assert "differs from this job in its arguments" in ts(*run, "--", "train", "--fast", status=1).err
    ts("cancel", ts(*run, "--", "train").out.strip())
