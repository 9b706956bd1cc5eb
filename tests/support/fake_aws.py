"""A strict stand-in for the parts of AWS that trainspec calls. It checks each signature, and each request against its model."""

import base64
import datetime
import hashlib
import hmac
import json
import re
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aws_model import model, request_violations
from fake_training import TrainingJob

ACCOUNT = "123456789012"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/training"
REGISTRY = f"{ACCOUNT}.dkr.ecr.us-east-1.amazonaws.com"
IMAGE = f"{REGISTRY}/team/trainer:1"
JOB = ["--machine", "ml.m5.xlarge", "--image", IMAGE, "--role", ROLE]
SECRET = "made-up-secret-key"


class Refusal(Exception):
    def __init__(self, code, message="", status=400):
        self.code, self.message, self.status = code, message, status


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.fake.lock:
            answer = self.server.fake.answer(self)
        if answer is None:
            self.close_connection = True
            return
        status, body, headers = answer
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_POST = do_PUT = serve


class FakeAws:
    def __init__(self, ts):
        self.ts, self.lock = ts, threading.RLock()
        self.keys = {"AKIAUSER": None}  # Each key's session token. All have the same secret.
        self.accounts = {}  # Of the keys that belong to another account.
        self.expired, self.calls, self.complaints = set(), [], []
        self.jobs, self.streams, self.objects, self.buckets = {}, {}, {}, {"my-bucket"}
        self.repositories, self.secrets = {}, {}
        self.quotas, self.default_quotas, self.prices = {}, {}, {}
        self.script, self.reason, self.lifetime = None, None, 3600
        self.fault = lambda operation: None  # It may give a Refusal, "lose the request" or "lose the answer".
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.fake, self.server.handle_error = self, lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        ts.env.update(AWS_ENDPOINT_URL=self.url, AWS_ACCESS_KEY_ID="AKIAUSER", AWS_SECRET_ACCESS_KEY=SECRET)
        ts.env.setdefault("TRAINSPEC_POLL_INTERVAL", "1ms")

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def count(self, operation):
        return [call[0] for call in self.calls].count(operation)

    def check_signature(self, request):
        """Returns the key, the region and the service. It is worked out from the bytes that arrived."""
        form = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\d{8}/([\w-]+)/(\w+)/aws4_request), SignedHeaders=(\S+), Signature=(\w+)"
        key, scope, region, service, names, signature = re.fullmatch(form, request.headers["Authorization"]).groups()
        if key not in self.keys:
            raise Refusal("UnrecognizedClientException", "The security token included in the request is invalid.")
        assert request.headers["X-Amz-Security-Token"] == self.keys[key]
        assert {"host", "x-amz-date"} <= set(names.split(";"))
        path, _, query = request.path.partition("?")
        lines = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
        body_hash = hashlib.sha256(request.body).hexdigest()
        assert service != "s3" or request.headers["X-Amz-Content-Sha256"] == body_hash
        canonical = "\n".join([request.command, path, "&".join(sorted(query.split("&"))), lines, names, body_hash])
        secret = b"AWS4" + SECRET.encode()
        for part in [
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}",
        ]:
            secret = hmac.digest(secret, part.encode(), "sha256")
        if secret.hex() != signature:
            raise Refusal(
                "InvalidSignatureException", f"The signature does not match.\n\nThe canonical string was\n{canonical}"
            )
        if key in self.expired:
            raise Refusal("ExpiredTokenException", "The security token included in the request is expired")
        return key, region, service

    def answer(self, request):
        try:
            if request.path.startswith(("/latest/", "/container")):
                return self.agent(request)
            form = dict(urllib.parse.parse_qsl(request.body.decode())) if request.body.startswith(b"Action=") else {}
            is_unsigned = form.get("Action") == "AssumeRoleWithWebIdentity"
            key, region, service = (None, None, "sts") if is_unsigned else self.check_signature(request)
            target, _, operation = request.headers.get("X-Amz-Target", "").rpartition(".")
            operation = operation or form.get("Action") or request.command
            self.calls.append((operation, key, region, form))
            fault = self.fault(operation)
            if isinstance(fault, Refusal):
                raise fault
            if fault == "lose the request":
                return None
            answer = (
                self.s3(request)
                if service == "s3"
                else self.sts(form, key)
                if form
                else self.json(service, target, operation, request)
            )
            return None if fault else answer
        except Refusal as refusal:
            return (
                refusal.status,
                json.dumps({"__type": f"com.amazon#{refusal.code}", "message": refusal.message}).encode(),
                {},
            )
        except Exception as error:
            self.complaints.append(repr(error))
            return 400, b"{}", {}

    def json(self, service, target, operation, request):
        body, service = json.loads(request.body), service.replace("servicequotas", "service-quotas")
        assert (target, request.headers["Content-Type"]) == (
            model(service)["metadata"]["targetPrefix"],
            "application/x-amz-json-1.1",
        )
        assert (found := request_violations(service, operation, body)) == [], found
        return 200, json.dumps(getattr(self, operation)(body)).encode(), {}

    def temporary_keys(self):
        key = f"ASIA{len(self.keys)}"
        self.keys[key] = f"made-up-token-{key}"
        end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=self.lifetime)
        return {
            "AccessKeyId": key,
            "SecretAccessKey": SECRET,
            "SessionToken": self.keys[key],
            "Expiration": end.isoformat(),
        }

    def agent(self, request):
        """The container's agent and the instance's metadata service."""
        self.calls.append((request.path, request.headers["Authorization"], None, {}))
        if request.path == "/latest/api/token":
            assert request.command == "PUT" and request.headers["X-aws-ec2-metadata-token-ttl-seconds"]
            return 200, b"session", {}
        assert request.path == "/container" or request.headers["X-aws-ec2-metadata-token"] == "session"
        if request.path.endswith("/"):
            return 200, b"my-role", {}
        keys = self.temporary_keys()
        keys["Token"] = keys.pop("SessionToken")
        return 200, json.dumps(keys).encode(), {}

    def sts(self, form, key):
        fields = {
            name: int(value) if name == "DurationSeconds" else value
            for name, value in form.items()
            if name not in ("Action", "Version")
        }
        assert (found := request_violations("sts", form["Action"], fields)) == [], found
        if form["Action"] == "GetCallerIdentity":
            return 200, f"<Response><Account>{self.accounts.get(key, ACCOUNT)}</Account></Response>".encode(), {}
        keys = "".join(f"<{name}>{value}</{name}>" for name, value in self.temporary_keys().items())
        return 200, f"<Response><Credentials>{keys}</Credentials></Response>".encode(), {}

    def s3(self, request):
        """Enough for small objects. MinIO is the judge of the rest."""
        path, _, query = request.path.partition("?")
        key = urllib.parse.unquote(path[1:])
        if "/" not in key and not query:
            if request.command == "PUT":
                self.buckets.add(key)
            return 200 if key in self.buckets else 404, b"", {}
        if query:
            bucket, prefix = key.strip("/") + "/", dict(urllib.parse.parse_qsl(query)).get("prefix", "")
            rows = [
                f"<Contents><Key>{urllib.parse.quote_plus(name.removeprefix(bucket))}</Key><Size>{len(data)}</Size></Contents>"
                for name, (data, _) in self.objects.items()
                if name.startswith(bucket + prefix)
            ]
            return (
                200,
                f"<ListBucketResult><IsTruncated>false</IsTruncated>{''.join(rows)}</ListBucketResult>".encode(),
                {},
            )
        if request.command == "PUT":
            self.objects[key] = request.body, {"x-amz-meta-sha256": request.headers["x-amz-meta-sha256"]}
        if key not in self.objects:
            return 404, b"", {}
        data, metadata = self.objects[key]
        return (
            200,
            b"" if request.command == "PUT" else data,
            {"ETag": f'"{hashlib.md5(data).hexdigest()}"', **metadata},
        )

    def job(self, body):
        if body["TrainingJobName"] not in self.jobs:
            raise Refusal("ValidationException", "Requested resource not found.")
        return self.jobs[body["TrainingJobName"]]

    def CreateTrainingJob(self, body):
        if body["TrainingJobName"] in self.jobs:
            raise Refusal("ResourceInUse", "Training job names must be unique")
        assert ("InstanceGroups" in body["ResourceConfig"]) != ("InstanceType" in body["ResourceConfig"])
        assert body["OutputDataConfig"]["S3OutputPath"].split("/")[2] in self.buckets
        job = self.jobs[body["TrainingJobName"]] = TrainingJob(self, body)
        return {"TrainingJobArn": job.summary()["TrainingJobArn"]}

    def DescribeTrainingJob(self, body):
        self.job(body).advance()
        return self.job(body).description()

    def ListTrainingJobs(self, body):
        """One job to a page, after a page that is empty."""
        jobs = [job for job in self.jobs.values() if job.created > body["CreationTimeAfter"]]
        at = int(body.get("NextToken", 0))
        page = jobs[max(at - 1, 0) : at]
        for job in page:
            job.advance()
        return {
            "TrainingJobSummaries": [job.summary() for job in page],
            **({"NextToken": str(at + 1)} if at < len(jobs) else {}),
        }

    def StopTrainingJob(self, body):
        if (job := self.job(body)).status != "InProgress":
            raise Refusal(
                "ValidationException", f"The request was rejected because the training job is in status {job.status}."
            )
        job.stop()
        return {}

    def DescribeLogStreams(self, body):
        """Two streams to a page."""
        if not self.streams:
            raise Refusal("ResourceNotFoundException", "The specified log group does not exist.")
        names = sorted(
            name
            for name in list(self.streams)
            if name.startswith(body["logStreamNamePrefix"]) and name > body.get("nextToken", "")
        )
        return {
            "logStreams": [{"logStreamName": name} for name in names[:2]],
            **({"nextToken": names[1]} if names[2:] else {}),
        }

    def GetLogEvents(self, body):
        """Three events to a page, and a stream's first page is empty."""
        assert body["startFromHead"] is True
        if "nextToken" not in body:
            return {"events": [], "nextForwardToken": "f/0"}
        at = int(body["nextToken"][2:])
        lines = self.streams[body["logStreamName"]][at : at + 3]
        return {"events": [{"message": line} for line in lines], "nextForwardToken": f"f/{at + len(lines)}"}

    def GetSecretValue(self, body):
        return {"SecretString": self.secrets[body["SecretId"]]}

    def GetAuthorizationToken(self, _):
        return {"authorizationData": [{"authorizationToken": base64.b64encode(b"AWS:made-up-password").decode()}]}

    def CreateRepository(self, body):
        self.repositories[body["repositoryName"]] = None
        return {}

    def DescribeImages(self, body):
        if body["repositoryName"] not in self.repositories:
            raise Refusal("RepositoryNotFoundException")
        if not (digest := self.repositories[body["repositoryName"]]):
            raise Refusal("ImageNotFoundException")
        return {"imageDetails": [{"imageDigest": digest}]}

    @staticmethod
    def page(key, items, body):
        """One item to a page."""
        at = len(body.get("NextToken", ""))
        return {key: items[at : at + 1], **({"NextToken": "a" * (at + 1)} if items[at + 1 :] else {})}

    def ListServiceQuotas(self, body, quotas=None):
        assert body["ServiceCode"] == "sagemaker"
        rows = [
            {"QuotaName": name, "Value": float(value)}
            for name, value in (self.quotas if quotas is None else quotas).items()
        ]
        return self.page("Quotas", rows, body)

    def ListAWSDefaultServiceQuotas(self, body):
        return self.ListServiceQuotas(body, self.default_quotas)

    def GetProducts(self, body):
        assert body["ServiceCode"] == "AmazonSageMaker"
        assert {one["Field"]: one["Value"] for one in body["Filters"]} == {
            "regionCode": "us-west-2",
            "component": "Training",
        }
        products = [
            {
                "product": {"attributes": {"usagetype": usage}},
                "terms": {
                    "OnDemand": {"A.B": {"priceDimensions": {"A.B.C": {"unit": "Hrs", "pricePerUnit": {"USD": usd}}}}}
                },
            }
            for usage, usd in self.prices.items()
        ]
        return self.page("PriceList", [json.dumps(product) for product in products], body)
