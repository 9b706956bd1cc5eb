"""Interruptions, endings and outputs on a real control plane, with a fake node that runs the pods."""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from harness import KUBERNETES, REPORTING, ROOT, eventually, need, whole_file_in_bed
from fake_node import FakeNode, api, delete, evict

test_in_the_bed = whole_file_in_bed(__file__, "kubernetes", *KUBERNETES)

RUN = ["run", "--on", "kubernetes", "--image", "i"]
CPU = {"machine": "n1-standard-4"}
# As Lightning does, it saves and exits with 0 on SIGTERM. A later attempt finishes at once.
TRAINER = """[ -e saved ] && exec touch finished
    trap 'touch saved; exit 0' TERM; touch up; while :; do sleep 0.1; done"""
WITH_SHELL = ["--", "sh", "-c", TRAINER]
# Behind env, nothing shows that the image has a shell. It takes a while to save, so that a poll sees it stop.
WITHOUT_SHELL = ["--", "env", "sh", "-c", TRAINER.replace("touch saved;", "touch saved; sleep 4;")]
either_way = pytest.mark.parametrize("take_away", [evict, delete])


@pytest.fixture(autouse=True)
def node(ts):
    ts.env["TRAINSPEC_POLL_INTERVAL"] = "500ms"
    fake = FakeNode(ts, shutil.which("kubectl"))
    yield fake
    fake.close()


def detach(ts, *words):
    return ts(*RUN, "--detach", *words).out.strip()


def on_volume(ts):
    return ["--host-path", str(ts.folder), "--output-dir", str(ts.folder / "out")]


def running_pod(ts, role="chief"):
    eventually((ts.folder / "up").exists)
    pods = f"/api/v1/pods?labelSelector=trainspec-role%3D{role}&fieldSelector=status.phase%3DRunning"
    return eventually(lambda: api(pods)["items"])[0]


def has_ended(item):
    return {"Complete", "Failed"} & {one["type"] for one in item["status"].get("conditions", [])}


def wait_for_the_cluster():
    eventually(lambda: all(map(has_ended, api("/apis/batch/v1/jobs")["items"])), 90)


def outcome_unfollowed(ts, job):
    """Asks trainspec only once the cluster has ended every Job."""
    wait_for_the_cluster()
    ended = ts.json("status", job, "--json")
    return ended["state"], ended["cause"]


@either_way
def test_a_trainer_that_exits_with_0_is_started_again_with_nobody_looking(ts, take_away):
    job = detach(ts, "--no-output", *WITH_SHELL)
    take_away(running_pod(ts))
    assert outcome_unfollowed(ts, job) == ("succeeded", None) and (ts.folder / "finished").exists()


@either_way
def test_one_that_may_not_start_again_is_preempted(ts, take_away):
    job = detach(ts, "--no-output", "--retries", "0", *WITH_SHELL)
    take_away(running_pod(ts))
    assert outcome_unfollowed(ts, job) == ("failed", "preempted")
    eventually((ts.folder / "saved").exists)


def test_a_crash_whose_pod_was_removed_afterwards_is_no_preemption(ts):
    job = detach(ts, "--no-output", "--", "sh", "-c", "exit 3")
    eventually(lambda: api("/apis/batch/v1/jobs")["items"][0]["status"].get("failed"))
    delete(api("/api/v1/pods")["items"][0])
    eventually(lambda: not api("/api/v1/pods")["items"])
    assert outcome_unfollowed(ts, job) == ("failed", "user_code")


def test_a_peer_that_crashes_for_lack_of_an_evicted_pod_is_not_the_cause(ts):
    script = f"[ $RANK = 1 ] || {{ until [ -e saved ]; do sleep 0.1; done; sleep 4; exit 1; }}; {TRAINER}"
    job = detach(ts, "--no-output", "--retries", "0", "--nodes", "2", "--", "sh", "-c", script)
    evict(running_pod(ts, "worker"))
    assert outcome_unfollowed(ts, job) == ("failed", "preempted")


@pytest.mark.parametrize("command", [WITH_SHELL, WITHOUT_SHELL])
def test_an_exit_with_0_at_the_deadline_is_the_time_limit(ts, command):
    job = detach(ts, "--no-output", "--timeout", "5s", *command)
    assert outcome_unfollowed(ts, job) == ("failed", "time_limit") and (ts.folder / "saved").exists()


@pytest.mark.parametrize(
    "flags, said",
    [([], b" failed: chief-0 was evicted or deleted\n"), (["--retries", "1"], b" succeeded (attempt 2)\n")],
)
@either_way
def test_without_a_shell_a_follower_sees_the_interruption(ts, take_away, flags, said):
    launcher = ts.start(*RUN, "--no-output", *flags, *WITHOUT_SHELL)
    take_away(running_pod(ts))
    assert launcher.communicate(timeout=90)[1].endswith(said) and (ts.folder / "finished").exists() == bool(flags)


@pytest.fixture(params=["perl", "python3"])
def one_tool(ts, request):
    """The flags that leave a pod only the basic commands and one tool for sockets."""
    need("perl")
    (ts.folder / "bin").mkdir()
    for name in ("sh", "sleep", "date", "touch", "getent", request.param):
        (ts.folder / "bin" / name).symlink_to(sys.executable if name == "python3" else shutil.which(name))
    return ["--env", f"PATH={ts.folder}/bin"]


def message_of(ts, job):
    return ts("status", job).out.removeprefix(job + " ").rstrip("\n")


def runs(ts):
    return sorted((ts.folder / "runs").read_text().split())


@pytest.mark.parametrize("rank, name", [(0, "chief-0"), (2, "worker-1")])
def test_a_crash_ends_the_other_replicas_with_nobody_looking(ts, one_tool, rank, name):
    script = f"echo $RANK >>runs; [ $RANK = {rank} ] && exit 3; exec sleep 600"
    job = detach(ts, "--no-output", "--nodes", "3", *one_tool, "--", "sh", "-c", script)
    wait_for_the_cluster()
    eventually(lambda: not ts.processes())
    assert message_of(ts, job) == f"failed: {name} exited with status 3" and runs(ts) == ["0", "1", "2"]


def test_only_the_chiefs_last_crash_ends_its_workers_and_they_are_not_replaced(ts):
    script = "echo $RANK >>runs; [ $RANK = 0 ] && exit 3; exec sleep 600"
    job = detach(ts, "--no-output", "--nodes", "2", "--retries", "1", "--", "sh", "-c", script)
    wait_for_the_cluster()
    assert message_of(ts, job) == "failed (attempt 2): chief-0 exited with status 3" and runs(ts) == ["0", "0", "1"]


IMPATIENT = ["--no-output", "--wait-for-ranks", "1s", "--env", "TRAINSPEC_CHIEF_TIMEOUT_SECONDS=6"]
TWO_SLEEPERS = ["--nodes", "2", "--", "sh", "-c", "touch up; exec sleep 600"]
RELAY = ("127.0.0.1", 2299)


def watchers(chief):
    """The number of pods that listen to the chief's relay."""
    try:
        with socket.create_connection(RELAY) as relay:
            relay.sendall(f"{chief['spec']['subdomain']} ask\n".encode())
            return int(relay.makefile().readline().split()[1])
    except (ConnectionError, IndexError):
        return 0


def assert_outlasts_its_patience(node, pod):
    with pytest.raises(subprocess.TimeoutExpired):
        node.processes[pod["metadata"]["name"]].wait(12)


def kill_container(node, pod):
    """As the kernel does to a container that lacks memory."""
    node.signal(pod["metadata"]["name"], signal.SIGKILL)


def test_a_worker_ends_after_its_chief_was_killed_although_the_chiefs_name_stays(ts, node):
    job = detach(ts, *IMPATIENT, *TWO_SLEEPERS)
    chief, worker = running_pod(ts), running_pod(ts, "worker")
    eventually(lambda: watchers(chief) == 2)
    assert_outlasts_its_patience(node, worker)
    kill_container(node, chief)
    wait_for_the_cluster()
    assert message_of(ts, job) == "failed: chief-0 exited with status 137"


def test_a_worker_that_cannot_reach_the_relay_goes_on_until_the_chiefs_name_is_dropped(ts, node):
    with socket.create_server(RELAY):  # It never answers, as under a network policy.
        job = detach(ts, *IMPATIENT, *TWO_SLEEPERS)
        chief, worker = running_pod(ts), running_pod(ts, "worker")
        assert_outlasts_its_patience(node, worker)
        kill_container(node, chief)
        node.drop_host(chief)
        wait_for_the_cluster()
    assert message_of(ts, job) == "failed: chief-0 exited with status 137"


def test_a_worker_goes_on_if_only_the_relay_was_killed(ts, node):
    job = detach(ts, *IMPATIENT, *TWO_SLEEPERS)
    chief, worker = running_pod(ts), running_pod(ts, "worker")
    eventually(lambda: watchers(chief) == 2)
    listening = subprocess.check_output(["ss", "--listening", "--tcp", "--processes", f"sport = {RELAY[1]}"], text=True)
    (relay,) = [process for process in ts.processes() if f"pid={process}," in listening]
    os.kill(relay, signal.SIGKILL)
    assert_outlasts_its_patience(node, worker)
    eventually(lambda: watchers(chief) == 2)
    ts("cancel", job)


def test_a_parameter_server_ends_after_its_chiefs_success_with_nobody_looking(ts):
    script = """case $TF_CONFIG in *'"type":"ps"'*) touch served; exec sleep 600;; esac
        touch up; until [ -e trained ]; do sleep 0.1; done"""
    job = detach(ts, *IMPATIENT, "--workers", "1", "--ps", "1", "--", "sh", "-c", script)
    chief = running_pod(ts)
    eventually(lambda: watchers(chief) == 3)
    ts.write({"trained": ""})
    assert outcome_unfollowed(ts, job) == ("succeeded", None) and (ts.folder / "served").exists()


def test_a_worker_whose_chief_gets_no_node_gives_up(ts, node):
    admit = node.admit
    node.admit = lambda name, pod: "chief" in name or admit(name, pod)
    job = detach(ts, *IMPATIENT, "--nodes", "2", "--", "sh", "-c", "exec sleep 600")
    eventually(lambda: any(map(has_ended, api("/apis/batch/v1/jobs")["items"])), 60)
    assert message_of(ts, job) == "failed: a pod of the role worker stopped itself, since its chief was not running"
    assert ts.json("status", job, "--json")["cause"] == "no_capacity"


# The kubelet's own words, from pkg/kubelet/eviction/helpers.go.
LOW_ON_DISK = "The node was low on resource: ephemeral-storage. Threshold quantity: 1Gi, available: 512Mi"
LOW_ON_MEMORY = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 64Mi"
OVER_ITS_LIMIT = "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi"
SLEEPS = ["--", "sh", "-c", "touch up; exec sleep 600"]


def next_pod(ts):
    """The Job controller's back-off is 10, 20 and then 40 seconds."""
    eventually((ts.folder / "up").exists, 90)
    pod = running_pod(ts)
    (ts.folder / "up").unlink()
    return pod


def test_a_pod_that_the_kubelet_always_evicts_is_replaced_3_times_and_the_reason_is_shown(ts, node):
    job = detach(ts, "--no-output", *SLEEPS)
    evicted = f"chief-0 was evicted by the kubelet: {LOW_ON_DISK}"
    node.evict_for_pressure(next_pod(ts), LOW_ON_DISK + ". ")
    eventually(lambda: message_of(ts, job) == f"running: {evicted}")
    for attempt in (2, 3, 4):
        pod = next_pod(ts)
        assert message_of(ts, job) == f"running (attempt {attempt}): it was started again because {evicted}"
        node.evict_for_pressure(pod, LOW_ON_DISK + ". ")
    wait_for_the_cluster()
    assert len(api("/api/v1/pods")["items"]) == 4
    assert message_of(ts, job) == f"failed (attempt 4): {evicted}"
    assert ts.json("status", job, "--json")["cause"] == "preempted"


def test_retries_bound_the_kubelets_evictions_and_the_reason_outlasts_the_evicted_pod(ts, node):
    job = detach(ts, "--no-output", "--nodes", "2", "--retries", "1", *SLEEPS)
    evicted = f"worker-0 was evicted by the kubelet: {LOW_ON_MEMORY}"
    first = running_pod(ts, "worker")
    node.evict_for_pressure(first, LOW_ON_MEMORY + ". ")
    eventually(lambda: f"run: wait {job}" in ts("status", job).err)
    eventually(lambda: ts("status", job) and not api("/apis/batch/v1/jobs")["items"])
    assert ts("status", job) and not api("/apis/batch/v1/jobs")["items"]  # Only wait makes them again.
    waiter = ts.start("wait", job)
    eventually(lambda: len(node.processes) >= 4)
    second = running_pod(ts, "worker")
    assert message_of(ts, job) == f"running (attempt 2): it was started again because {evicted}"
    node.evict_for_pressure(second, LOW_ON_MEMORY + ". ")
    assert waiter.communicate(timeout=120)[0].decode() == f"{job} failed (attempt 2): {evicted}\n"


def test_a_pod_that_is_killed_for_its_own_storage_limit_fails_with_the_kubelets_reason(ts, node):
    job = detach(ts, "--no-output", *SLEEPS)
    node.evict_for_pressure(next_pod(ts), OVER_ITS_LIMIT + ". ", has_condition=False)
    wait_for_the_cluster()
    assert message_of(ts, job) == f"failed: chief-0 was evicted by the kubelet: {OVER_ITS_LIMIT}"


@pytest.mark.parametrize("nodes, no_shell", [(1, []), (2, []), (2, ["env"])])
def test_an_abort_runs_once(ts, nodes, no_shell):
    script = "echo ${RANK:-0} >>runs; ulimit -c 0; sh -c 'kill -ABRT $$'; exit $?"
    job = detach(ts, "--no-output", "--nodes", str(nodes), "--", *no_shell, "sh", "-c", script)
    assert outcome_unfollowed(ts, job) == ("failed", "user_code") and runs(ts) == ["0", "1"][:nodes]
    assert message_of(ts, job).endswith(" exited with status 134")


# All ranks save and exit with 134 once any has had SIGTERM. The second attempt finishes at once.
SAVES_TOGETHER = """echo $RANK >>runs; [ -e saved-$RANK ] && exit
    trap 'touch stop' TERM; sleep 3; touch up; until [ -e stop ]; do sleep 0.1; done; touch saved-$RANK; exit 134"""


@pytest.mark.parametrize("role, take_away", [("chief", delete), ("worker", evict)])
def test_status_134_after_a_peers_stop_signal_starts_every_pod_again(ts, one_tool, role, take_away):
    job = detach(ts, "--no-output", "--nodes", "3", *one_tool, "--", "sh", "-c", SAVES_TOGETHER)
    take_away(running_pod(ts, role))
    assert outcome_unfollowed(ts, job) == ("succeeded", None) and runs(ts) == ["0", "0", "1", "1", "2", "2"]


def with_evaluator(ts, script, *flags):
    job = ts.job_file({"chief": CPU, "evaluator": CPU}, no_output=True)
    return ts(*RUN, job, *flags, "--", "sh", "-c", f"[ $RANK = 0 ] || {script}")


def test_an_evaluator_that_needs_9_seconds_gets_them_whatever_the_grace(ts):
    result = with_evaluator(ts, "{ sleep 9; echo scored; }", "--grace", "1s")
    assert result.out == "[evaluator-0] scored\n" and result.err.endswith(" succeeded\n")
    assert "waiting up to 5m for evaluator-0" in result.err


@pytest.mark.parametrize("limit", [["--wait-for-ranks", "2s"], ["--timeout", "8s"]])
def test_an_endless_evaluator_is_stopped_and_named_and_does_not_fail_the_job(ts, limit):
    error = with_evaluator(ts, "exec sleep 600", *limit).err
    assert error.endswith(" succeeded: evaluator-0 had to be stopped after the chief had finished\n")


def test_a_worker_beside_parameter_servers_is_stopped_and_named(ts):
    words = ["--no-output", "--workers", "1", "--ps", "1", "--", "sh", "-c", "[ $RANK = 0 ] || exec sleep 600"]
    assert ts(*RUN, *words).err.endswith(" succeeded: worker-0 had to be stopped after the chief had finished\n")


def test_a_job_set_that_has_completed_names_the_evaluator_that_it_stopped(ts):
    """JobSet's controller is not installed, so the test defines the kind and writes the status."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "jobset.x-k8s.io",
        "scope": "Namespaced",
        "names": {"plural": "jobsets", "kind": "JobSet"},
        "versions": [{"name": "v1alpha2", "served": True, "storage": True, "schema": schema}],
    }
    definition = {"metadata": {"name": "jobsets.jobset.x-k8s.io"}, "spec": spec}
    api("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "POST", definition)
    eventually(lambda: subprocess.run(["kubectl", "get", "jobsets"], capture_output=True).returncode == 0)
    file = ts.job_file({"chief": CPU, "workers": CPU, "evaluator": CPU}, job_set=True, no_output=True)
    job = detach(ts, file, "--", "python", "train.py")
    sets = "/apis/jobset.x-k8s.io/v1alpha2/namespaces/default/jobsets"
    completed = {"status": {"conditions": [{"type": "Completed", "status": "True"}]}}
    api(f"{sets}/{api(sets)['items'][0]['metadata']['name']}", "PATCH", completed)
    assert ts("wait", job).out == f"{job} succeeded: evaluator-0 had to be stopped after the chief had finished\n"


def test_python_finds_the_three_folders(ts):
    script = "import os; [open(v + 'f', 'w') for k, v in os.environ.items() if k.startswith('AIP_')]"
    ts(*RUN, *on_volume(ts), "--", sys.executable, "-c", script)
    assert sorted(path.parent.name for path in ts.folder.glob("out/*/f")) == ["checkpoints", "logs", "model"]


def test_placeholders_are_replaced_in_every_attempt(ts):
    script = "echo $ID >>{{output_dir}}/ids-$RANK; [ $TRAINSPEC_RESTART_COUNT = 1 ] && exit; [ $RANK = 0 ] || exit 1; sleep 600"
    ts(*RUN, *on_volume(ts), "--nodes", "2", "--retries", "1", "--env", "ID={{job_id}}", "--", "sh", "-c", script)
    assert (ts.folder / "out/ids-1").read_text().split() == [ts.json("list", "--json")[0]["id"]] * 2


def then_evicted(first, second):
    script = f"[ -e up ] && exec {second}; {first}; touch up; exec sleep 600"
    return ["--", "sh", "-c", script]


def steps_of(ts, job, name):
    return [one["step"] for one in ts.json("metrics", job, "--json") if one["name"] == name]


# The second pod resumes from step 1000.
REPORTS = then_evicted(f"{REPORTING} 1000", f"{REPORTING} 1200")


def test_the_values_that_a_detached_pod_reported_before_its_eviction_arrive(ts):
    job = detach(ts, *on_volume(ts), *REPORTS)
    evict(running_pod(ts))
    assert outcome_unfollowed(ts, job) == ("succeeded", None)
    assert steps_of(ts, job, "loss") == list(range(1, 1201)) and "@trainspec" not in ts("logs", job).out


def test_a_follower_gets_each_value_of_an_evicted_pod_once(ts):
    job = detach(ts, *on_volume(ts), "--retries", "1", *REPORTS)
    follower = ts.start("metrics", job, "--follow", "--json")
    assert any(b'"loss"' in line for line in follower.stdout)
    evict(running_pod(ts))
    ts("wait", job)
    assert follower.stdout.read().count(b'"loss"') == 1199 and steps_of(ts, job, "loss") == list(range(1, 1201))


def test_hypertunes_reports_of_an_evicted_pod_arrive(ts):
    report = f"{sys.executable} {ROOT}/tests/programs/hypertune_like.py"
    job = detach(ts, *on_volume(ts), *then_evicted(f"{report} 3 0", f"{report} 2 0"))
    evict(running_pod(ts))
    assert outcome_unfollowed(ts, job) == ("succeeded", None)
    assert steps_of(ts, job, "score") == [0, 1, 2, 0, 1] and ts("logs", job).out == ""
