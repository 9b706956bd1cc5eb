"""Plays a node for a Kubernetes control plane that has none, with plain processes or with Podman's containers."""

import contextlib
import datetime
import functools
import itertools
import json
import os
import re
import signal
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.request

KUBECTL = """#!/bin/sh
# The API server would ask a kubelet for a log.
[ "$1" = logs ] || exec {real} "$@"
cat "{folder}/$2" 2>/dev/null || true
"""


@functools.cache
def opener():
    context = ssl.create_default_context(cafile=os.environ["TESTBED_DIR"] + "/certs/apiserver.crt")
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))


def api(path, method="GET", body=None):
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": "Bearer testtoken", "Content-Type": kind}
    request = urllib.request.Request(
        "https://127.0.0.1:6443" + path, body and json.dumps(body).encode(), headers, method=method
    )
    with opener().open(request) as answer:
        return json.load(answer)


def now():
    return datetime.datetime.utcnow().isoformat(timespec="microseconds") + "Z"


def set_status(pod, phase, state=None, **more):
    status = {"phase": phase, **more}
    if state:
        status["containerStatuses"] = [
            {
                "name": "trainer",
                "image": "i",
                "imageID": "",
                "ready": False,
                "restartCount": 0,
                "state": {"running": None, "waiting": None, **state},
            }
        ]
    try:
        api("/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"]), "PATCH", {"status": status})
    except urllib.error.HTTPError as error:
        assert error.code == 404, error.read()


def end_pod(pod, code, reason="Error", message=""):
    set_status(
        pod,
        "Failed" if code else "Succeeded",
        {"terminated": {"exitCode": code, "reason": reason, "message": message, "finishedAt": now()}},
    )


# The kubelet's own words, from pkg/kubelet/cm/devicemanager/manager.go and pkg/kubelet/cm/admission/errors.go.
UNHEALTHY_GPU = (
    "Allocate failed due to no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu, "
    "which is unexpected"
)


def reject(pod, message, was_running=False):
    """As the kubelet's rejectPod does, which sets no condition. After a restart, a kubelet admits its running pods again,
    and TerminatePod gives the containers of a rejected one a made-up status."""
    state = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}} if was_running else None
    set_status(pod, "Failed", state, reason="UnexpectedAdmissionError", message="Pod was rejected: " + message)


def add_node(name, labels, taints=None, devices=None):
    """A node that is ready, as its kubelet would register it."""
    resources = {"cpu": "224", "memory": "2Ti", "pods": "110", **(devices or {})}
    ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now()}
    status = {"capacity": resources, "allocatable": resources, "conditions": [ready]}
    api("/api/v1/nodes", "POST", {"metadata": {"name": name, "labels": labels}, "status": status})
    # This also removes the taint not-ready, which the node controller would take some seconds over.
    spec = {"taints": [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in (taints or {}).items()]}
    api("/api/v1/nodes/" + name, "PATCH", {"spec": spec})


def expand(text, variables):
    """As the API's description of a container's command and variables has it."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)", lambda found: "$" if found[0] == "$$" else variables.get(found[1], found[0]), text
    )


def what_runs(pod):
    """The words and the variables that a kubelet would give the container."""
    (container,), variables = pod["spec"]["containers"], {}
    for variable in container["env"]:
        if field := variable.get("valueFrom", {}).get("fieldRef"):
            kind, key = re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", field["fieldPath"]).groups()
            variables[variable["name"]] = pod["metadata"][kind].get(key, "")
        else:
            variables[variable["name"]] = expand(variable.get("value", ""), variables)
    return [expand(word, variables) for word in container.get("command", []) + container.get("args", [])], variables


def evict(pod):
    """As `kubectl drain` does."""
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
    api("/api/v1/namespaces/{namespace}/pods/{name}/eviction".format(**pod["metadata"]), "POST", body)


def delete(pod):
    """As `kubectl delete pod` does, which sets no condition."""
    api("/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"]), "DELETE")


def unless_gone(*call):
    try:
        api(*call)
    except urllib.error.HTTPError as error:
        assert error.code in (404, 409), error.read()


class FakeNode:
    """Takes every pod, runs its command as a plain process, and writes its status and log. A deleted pod gets SIGTERM
    and its grace period, as from a kubelet."""

    NAME = "fake"

    def __init__(self, ts, real_kubectl):
        self.ts, self.processes, self.stopped = ts, {}, threading.Event()
        self.attendants, self.deadlines, self.lost, self.evictions = {}, {}, set(), {}
        ts.write({"node/kubectl": KUBECTL.format(real=real_kubectl, folder=ts.folder / "node")})
        ts.env["PATH"] = f"{ts.folder}/node:{ts.env['PATH']}"
        api("/api/v1/nodes", "POST", {"metadata": {"name": self.NAME}})
        self.thread = threading.Thread(target=self.watch)
        self.thread.start()

    def close(self):
        self.stopped.set()
        self.thread.join()
        for name in self.processes:
            self.signal(name, signal.SIGKILL)
        api("/api/v1/nodes/" + self.NAME, "DELETE")

    def lose(self, pod):
        """The pod dies with its machine, and nobody ever reports that."""
        self.lost.add(pod["metadata"]["name"])
        self.signal(pod["metadata"]["name"], signal.SIGKILL)

    def evict_for_pressure(self, pod, message, has_condition=True):
        """As the kubelet's eviction manager does: the pod is killed and marked as failed, but not deleted. It sets the
        condition for a node's pressure, and none for a pod that has passed its own storage limit."""
        condition = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet", "message": message}
        status = {"reason": "Evicted", "message": message, "conditions": [condition] if has_condition else []}
        self.evictions[pod["metadata"]["name"]] = status
        self.signal(pod["metadata"]["name"], signal.SIGKILL)

    def watch(self):
        for tick in itertools.count():
            if self.stopped.wait(0.2):
                return
            if tick % 25 == 0:
                ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now()}
                api(f"/api/v1/nodes/{self.NAME}/status", "PATCH", {"status": {"conditions": [ready]}})
            pods = {pod["metadata"]["name"]: pod for pod in api("/api/v1/pods")["items"]}
            for name in pods.keys() - self.lost:
                if "deletionTimestamp" in pods[name]["metadata"]:
                    self.terminate(name, pods[name])
                elif name not in self.processes:
                    self.admit(name, pods[name])
            for name in self.processes.keys() - pods.keys():
                self.signal(name, signal.SIGKILL)

    def admit(self, name, pod):
        binding = {"metadata": {"name": name}, "target": {"name": self.NAME}}
        unless_gone("/api/v1/namespaces/{namespace}/pods/{name}/binding".format(**pod["metadata"]), "POST", binding)
        involved = {"kind": "Pod", "name": name, "namespace": pod["metadata"]["namespace"]}
        event = {"metadata": {"generateName": "scheduled-"}, "involvedObject": involved, "reason": "Scheduled"}
        api("/api/v1/namespaces/{namespace}/events".format(**involved), "POST", event)
        self.last_words(pod).touch()
        self.processes[name] = self.start(pod, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
        self.attendants[name] = threading.Thread(target=self.attend, args=(pod, self.processes[name]), daemon=True)
        self.attendants[name].start()

    def terminate(self, name, pod):
        if name not in self.attendants or not self.attendants[name].is_alive():
            unless_gone(
                "/api/v1/namespaces/{namespace}/pods/{name}?gracePeriodSeconds=0".format(**pod["metadata"]), "DELETE"
            )
        elif name not in self.deadlines:
            self.deadlines[name] = time.monotonic() + pod["metadata"]["deletionGracePeriodSeconds"]
            self.signal(name, signal.SIGTERM)
        elif time.monotonic() > self.deadlines[name]:
            self.signal(name, signal.SIGKILL)

    def name_host(self, pod, address):
        """Fakes the cluster's name server."""
        with open(os.environ["TESTBED_DIR"] + "/hosts", "a") as hosts:
            hosts.write("{0} {hostname}.{subdomain} {hostname}\n".format(address, **pod["spec"]))

    def drop_host(self, pod):
        """A Service may drop an ended pod late or never, so a test says when. Other processes read the file, so the line
        becomes a comment in place."""
        with open(os.environ["TESTBED_DIR"] + "/hosts", "r+b") as hosts:
            line = re.search(r"(?m)^[\d.]+ {hostname}\.".format(**pod["spec"]).encode(), hosts.read())
            hosts.seek(line.start())
            hosts.write(b"#")

    def start(self, pod, **streams):
        self.name_host(pod, "127.0.0.1")
        words, variables = what_runs(pod)
        variables.setdefault("PATH", os.environ["PATH"])
        variables.update(TEST_MARKER=self.ts.marker)
        for key in [key for key, value in variables.items() if value == "/dev/termination-log"]:
            variables[key] = str(self.last_words(pod))
        return subprocess.Popen(words, env=variables, cwd=self.ts.cwd or self.ts.folder, **streams)

    def signal(self, name, number):
        """A kubelet signals only the container's first process."""
        self.processes[name].send_signal(number)

    def last_words(self, pod):
        return self.ts.folder / "node" / f"{pod['metadata']['name']}.termination"

    @staticmethod
    def end_with_first_process(process):
        process.wait()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def attend(self, pod, process):
        threading.Thread(target=self.end_with_first_process, args=(process,), daemon=True).start()
        set_status(pod, "Running", {"running": {}})
        with (self.ts.folder / "node" / pod["metadata"]["name"]).open("ab", buffering=0) as log:
            for line in process.stdout:
                log.write(now().encode() + b" " + line)
        status = process.wait()
        code = status if status >= 0 else 128 - status
        if eviction := self.evictions.get(pod["metadata"]["name"]):
            set_status(pod, "Failed", {"terminated": {"exitCode": code, "finishedAt": now()}}, **eviction)
        elif pod["metadata"]["name"] not in self.lost:
            end_pod(pod, code, message=self.last_words(pod).read_text())


class PodmanNode(FakeNode):
    """Runs each pod as a real container with an address of its own. A claim is the folder of its name under `claims`."""

    def __init__(self, ts, real_kubectl):
        self.addresses = {}
        subprocess.run(
            ["podman", "network", "create", "--subnet=10.77.0.0/24", "pods"], check=True, capture_output=True
        )
        super().__init__(ts, real_kubectl)

    def close(self):
        super().close()
        subprocess.run(["podman", "network", "rm", "--force", "--time=0", "pods"], check=True, capture_output=True)

    def mount(self, pod, mount):
        (volume,) = [volume for volume in pod["spec"]["volumes"] if volume["name"] == mount["name"]]
        if "emptyDir" in volume or "projected" in volume:
            return f"--tmpfs={mount['mountPath']}"
        if "hostPath" in volume:
            source = volume["hostPath"]["path"]
        else:
            source = self.ts.folder / "claims" / volume["persistentVolumeClaim"]["claimName"]
        return f"--volume={source}:{mount['mountPath']}"

    def start(self, pod, **streams):
        host, (container,) = pod["spec"]["hostname"], pod["spec"]["containers"]
        if host not in self.addresses:
            self.addresses[host] = f"10.77.0.{len(self.addresses) + 2}"
            self.name_host(pod, self.addresses[host])
        words, variables = what_runs(pod)
        flags = [
            "--rm",
            "--name",
            pod["metadata"]["name"],
            "--hostname",
            host,
            "--network=pods",
            "--ip",
            self.addresses[host],
        ]
        flags += [
            "--no-hosts",
            f"--volume={os.environ['TESTBED_DIR']}/hosts:/etc/hosts",
            "--http-proxy=false",
            "--quiet",
        ]
        flags += [f"--env={name}={value}" for name, value in variables.items()]
        flags += [self.mount(pod, mount) for mount in container["volumeMounts"]]
        flags += ["--entrypoint", words.pop(0)] if "command" in container else []
        return subprocess.Popen(["podman", "run", *flags, container["image"], *words], **streams)

    def signal(self, name, number):
        if self.processes[name].poll() is None:
            subprocess.run(["podman", "kill", f"--signal={int(number)}", name], capture_output=True)
