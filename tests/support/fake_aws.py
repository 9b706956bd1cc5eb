"""A strict stand-in for the parts of AWS that trainspec calls. It checks each signature, and each request against its model."""

import base64
import datetime
import hashlib
import hmac
import html
import json
import re
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aws_model import model, request_violations
from fake_training import TrainingJob
from harness import shared

ACCOUNT = "123456789012"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/training"
REGISTRY = f"{ACCOUNT}.dkr.ecr.us-east-1.amazonaws.com"
IMAGE = f"{REGISTRY}/team/trainer:1"
JOB = ["--machine", "ml.m5.xlarge", "--image", IMAGE, "--role", ROLE]
SECRET = "made-up-secret-key"
# From "Amazon SageMaker AI endpoints and quotas" in AWS's General Reference, and from Service Quotas' listings.
DEFAULT_QUOTAS = {
    "Longest run time for a training job": 432_000,
    "Maximum number of instances per training job": 20,
    "Maximum number of instances per spot training job": 20,
    "Number of instances across all training jobs": 4,
    "Number of instances across all spot training jobs": 4,
    "Size of EBS volume for a training job instance": 1024,
}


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
        shared("aws/api")  # A server's thread could not skip the test for want of it.
        self.ts, self.lock = ts, threading.RLock()
        self.keys = {"AKIAUSER": None}  # Each key's session token. All have the same secret.
        self.accounts = {}  # Of the keys that belong to another account.
        self.expired, self.calls, self.complaints = set(), [], []
        self.jobs, self.streams, self.objects, self.buckets = {}, {}, {}, {"my-bucket"}
        self.repositories, self.secrets = {}, {}
        self.bucket_regions, self.private_buckets = {}, set()  # The user may not read those, but a job's role may.
        self.origins = {}  # How each temporary key was obtained.
        self.day = 0  # A token for log events is good only on the day when it was made.
        self.has_imds_v2 = True
        self.quotas, self.default_quotas, self.prices = {}, dict(DEFAULT_QUOTAS), {}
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
            if request.path.startswith("/federation/credentials?"):
                return self.sso(request)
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
                self.s3(request, region)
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

    def temporary_keys(self, origin):
        key = f"ASIA{len(self.keys)}"
        self.origins[key] = origin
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
            return (200, b"session", {}) if self.has_imds_v2 else (404, b"", {})
        token = request.headers["X-aws-ec2-metadata-token"]
        assert request.path == "/container" or token == ("session" if self.has_imds_v2 else None)
        if request.path.endswith("/"):
            return 200, b"my-role", {}
        keys = self.temporary_keys([request.path, request.headers["Authorization"]])
        keys["Token"] = keys.pop("SessionToken")
        return 200, json.dumps(keys).encode(), {}

    def sso(self, request):
        keys = self.temporary_keys([request.path, request.headers["x-amz-sso_bearer_token"]])
        keys["Expiration"] = int(datetime.datetime.fromisoformat(keys["Expiration"]).timestamp() * 1000)
        fields = {name[0].lower() + name[1:]: value for name, value in keys.items()}
        return 200, json.dumps({"roleCredentials": fields}).encode(), {}

    def sts(self, form, key):
        fields = {
            name: int(value) if name == "DurationSeconds" else value
            for name, value in form.items()
            if name not in ("Action", "Version")
        }
        assert (found := request_violations("sts", form["Action"], fields)) == [], found
        if form["Action"] == "GetCallerIdentity":
            return 200, f"<Response><Account>{self.accounts.get(key, ACCOUNT)}</Account></Response>".encode(), {}
        # Each client has a default session name of its own.
        origin = {name: value for name, value in form.items() if not value.startswith(("botocore-", "trainspec"))}
        keys = self.temporary_keys([origin, self.origins.get(key, key)])
        xml, result = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items()), form["Action"] + "Result"
        return 200, f"<Response><{result}><Credentials>{xml}</Credentials></{result}></Response>".encode(), {}

    def s3(self, request, region):
        """Enough for small objects. MinIO is the judge of the rest."""
        path, _, query = request.path.partition("?")
        key, query = urllib.parse.unquote(path[1:]), dict(urllib.parse.parse_qsl(query))
        bucket = key.split("/")[0]
        located = {"x-amz-bucket-region": self.bucket_regions.get(bucket, region)}
        if located["x-amz-bucket-region"] != region or bucket in self.private_buckets:
            return 403 if located["x-amz-bucket-region"] == region else 301, b"", located
        if "/" not in key and not query:
            if request.command == "PUT":
                self.buckets.add(key)
            return (200, b"", located) if key in self.buckets else (404, b"", {})
        if query:
            encode = urllib.parse.quote_plus if query.get("encoding-type") == "url" else html.escape
            rows = [
                f"<Contents><Key>{encode(name.removeprefix(bucket + '/'))}</Key><Size>{len(data)}</Size></Contents>"
                for name, (data, _) in sorted(self.objects.items())
                if name.startswith(f"{bucket}/{query.get('prefix', '')}")
            ]
            page = rows[: int(query.get("max-keys", len(rows)))]
            is_truncated = f"<IsTruncated>{str(page != rows).lower()}</IsTruncated>"
            return 200, f"<ListBucketResult>{is_truncated}{''.join(page)}</ListBucketResult>".encode(), {}
        if request.command == "PUT":
            metadata = {name: value for name, value in request.headers.items() if name.startswith("x-amz-meta-")}
            self.objects[key] = request.body, metadata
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

    def under(self, uri):
        """SageMaker takes every key that starts with the URI. They are named from the URI's last folder on."""
        prefix = uri.removeprefix("s3://")
        return {
            key[prefix.rfind("/") + 1 :]: data
            for key, (data, _) in list(self.objects.items())
            if key.startswith(prefix)
        }

    def channel_files(self, channel):
        source = channel["DataSource"]["S3DataSource"]
        if source["S3DataType"] == "S3Prefix":
            return self.under(source["S3Uri"])
        head, *names = json.loads(self.objects[source["S3Uri"].removeprefix("s3://")][0])
        return {name: self.objects[head["prefix"].removeprefix("s3://") + name][0] for name in names}

    def CreateTrainingJob(self, body):
        channels = body.get("InputDataConfig", [])
        if len({"InstanceGroupNames" in channel["DataSource"]["S3DataSource"] for channel in channels}) == 2:
            raise Refusal("ValidationException", "Some channels have assigned instance groups while others not")
        if not all(map(self.channel_files, channels)):
            raise Refusal("ValidationException", "No S3 objects found under S3 URL given in input data source.")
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
        """Three events to a page, and the first page is empty. Each two events share a timestamp."""
        assert body["startFromHead"] is True
        name = body["logStreamName"]
        start = int(name.rpartition("-")[2]) * 1000
        events = [{"message": line, "timestamp": start + at // 2} for at, line in enumerate(self.streams[name])]
        if "nextToken" not in body:
            earlier = sum(event["timestamp"] < body.get("startTime", 0) for event in events)
            return {"events": [], "nextForwardToken": f"f/{earlier}/{self.day}"}
        at, day = map(int, body["nextToken"].split("/")[1:])
        if day != self.day:
            raise Refusal("InvalidParameterException", "The specified nextToken is invalid.")
        page = events[at : at + 3]
        return {"events": page, "nextForwardToken": f"f/{at + len(page)}/{day}"}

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
