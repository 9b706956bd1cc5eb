"""A whole submit to SageMaker as a new process, beside its Python SDK. Both talk to one small server on this machine."""

import json
import os
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import Row, Setting, Words, race

IMAGE = "123456789012.dkr.ecr.us-east-1.amazonaws.com/trainer:1"
ROLE = "arn:aws:iam::123456789012:role/training"


class TakesEveryJob(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200 if self.headers["X-Amz-Target"] == "SageMaker.CreateTrainingJob" else 400)
        self.end_headers()
        self.wfile.write(b'{"TrainingJobArn": "arn:aws:sagemaker:us-east-1:123456789012:training-job/job"}')

    def log_message(self, *_: object) -> None:
        pass


def sagemaker(setting: Setting) -> Iterator[Row]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), TakesEveryJob)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Path("sdk.yaml").write_text("SchemaVersion: '1.0'\nSageMaker: {PythonSDK: {Modules: {TelemetryOptOut: true}}}\n")
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.server_port}",
        AWS_ACCESS_KEY_ID="key",
        AWS_SECRET_ACCESS_KEY="secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        SAGEMAKER_USER_CONFIG_OVERRIDE="sdk.yaml",
    )
    job = f"--machine ml.g5.12xlarge --nodes 4 --image {IMAGE} --role {ROLE} --output-dir s3://my-bucket/run -- train"
    # An output folder has one owner at a time, so each submit has records of its own.
    alone = ["sh", "-c", 'TRAINSPEC_STATE_DIR=state-$$ exec "$@"', "sh"]
    ours: Words = [*alone, setting.trainspec, "run", "--on", "sagemaker", "--detach", *job.split()]
    same = {
        "name": "job",
        "instance_type": "ml.g5.12xlarge",
        "instance_count": 4,
        "image_uri": IMAGE,
        "role": ROLE,
        "output_path": "s3://my-bucket/run",
        "container_entry_point": ["train"],
    }
    script = Path(__file__).resolve().parent.parent / "tests/programs/sagemaker_sdk.py"
    theirs: Words = [setting.peers / "sagemaker/bin/python", script, json.dumps(same)]
    yield Row("Submit a job to SageMaker, as a new process", "SageMaker's Python SDK", race(ours, theirs, 9), 1 / 10)
    server.shutdown()
