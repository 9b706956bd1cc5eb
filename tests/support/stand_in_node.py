"""Plays a node for a Kubernetes control plane that has none. No container runs."""

import datetime
import json
import os
import re
import signal
import ssl
import subprocess
import threading
import urllib.error
import urllib.request

KUBECTL = """#!/bin/sh
# The API server would ask a kubelet for a log.
[ "$1" = logs ] || exec {real} "$@"
cat "{folder}/$2" 2>/dev/null || true
"""


def api(path, method="GET", body=None):
    context = ssl.create_default_context(cafile=os.environ["TESTBED_DIR"] + "/certs/apiserver.crt")
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": "Bearer testtoken", "Content-Type": kind}
    request = urllib.request.Request(
        "https://127.0.0.1:6443" + path, body and json.dumps(body).encode(), headers, method=method
    )
    with urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    ).open(request) as answer:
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
            variables[variable["name"]] = pod["metadata"][kind][key]
        else:
            variables[variable["name"]] = expand(variable.get("value", ""), variables)
    return [expand(word, variables) for word in container.get("command", []) + container.get("args", [])], variables


class StandInNode:
    """Runs each pod's command as a plain process, and writes the pod's status and log."""

    def __init__(self, ts, real_kubectl):
        self.ts, self.processes, self.stopped = ts, {}, threading.Event()
        ts.write({"node/kubectl": KUBECTL.format(real=real_kubectl, folder=ts.folder / "node")})
        ts.env["PATH"] = f"{ts.folder}/node:{ts.env['PATH']}"
        self.thread = threading.Thread(target=self.watch)
        self.thread.start()

    def close(self):
        self.stopped.set()
        self.thread.join()

    def watch(self):
        while not self.stopped.wait(0.1):
            pods = {
                pod["metadata"]["name"]: pod
                for pod in api("/api/v1/pods")["items"]
                if "deletionTimestamp" not in pod["metadata"]
            }
            for name in pods.keys() - self.processes.keys():
                words, variables = what_runs(pods[name])
                variables.update(PATH=os.environ["PATH"], TEST_MARKER=self.ts.marker)
                for key in [key for key, value in variables.items() if value == "/dev/termination-log"]:
                    variables[key] = str(self.last_words(pods[name]))
                self.last_words(pods[name]).touch()
                self.processes[name] = subprocess.Popen(
                    words,
                    env=variables,
                    cwd=self.ts.folder,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
                threading.Thread(target=self.attend, args=(pods[name], self.processes[name]), daemon=True).start()
            for name, process in self.processes.items():
                if name not in pods and process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def last_words(self, pod):
        return self.ts.folder / "node" / f"{pod['metadata']['name']}.termination"

    def attend(self, pod, process):
        set_status(pod, "Running", {"running": {}})
        with (self.ts.folder / "node" / pod["metadata"]["name"]).open("ab", buffering=0) as log:
            for line in process.stdout:
                log.write(now().encode() + b" " + line)
        end_pod(pod, process.wait() % 256, message=self.last_words(pod).read_text())
