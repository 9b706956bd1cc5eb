"""Four local replicas of `true` through TorchX's Python API, to the end."""

import sys

from torchx import specs  # type: ignore[import]
from torchx.runner import get_runner  # type: ignore[import]

with get_runner() as runner:
    app = specs.AppDef("true", [specs.Role("worker", image="", entrypoint="true", num_replicas=4)])
    # By default it would look only every 10 seconds.
    status = runner.wait(runner.run(app, "local_cwd"), wait_interval=0.001)
sys.exit(0 if status.state == specs.AppState.SUCCEEDED else 1)
