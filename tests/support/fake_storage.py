"""A bucket, with resumable uploads as Google documents them."""

import base64
import re

import crcmod.predefined

from fake_replies import Raw, Refusal

QUANTUM = 256 * 1024
crc32c = crcmod.predefined.mkCrcFun("crc-32c")


def checksum(data):
    return base64.b64encode(crc32c(bytes(data)).to_bytes(4, "big")).decode()


class FakeStorage:
    """Its own faults are "cut" (the connection breaks after half the bytes), "short" (only half are kept) and "flip"."""

    def __init__(self, bucket="my-bucket"):
        self.bucket = bucket
        self.objects, self.sessions, self.generation, self.received, self.host = {}, {}, 0, 0, None

    def store(self, name, data):
        self.generation += 1
        self.objects[name] = {"bytes": bytes(data), "generation": str(self.generation)}
        return self.resource(name)

    def resource(self, name):
        if name not in self.objects:
            raise Refusal(404, "No such object")
        data, generation = self.objects[name]["bytes"], self.objects[name]["generation"]
        return {
            "bucket": self.bucket,
            "name": name,
            "generation": generation,
            "size": str(len(data)),
            "crc32c": checksum(data),
        }

    def get(self, name, query, headers, _request, fault):
        resource = self.resource(name)
        if query.get("alt") != "media":
            return resource
        if query["generation"] != resource["generation"]:
            raise Refusal(404, "No such object")
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", headers["Range"]).groups())
        data = self.objects[name]["bytes"][first : last + 1]
        sent = {"cut": data[: len(data) // 2], "flip": b"?" + data[1:]}.get(fault, data)
        return Raw(206, {"Content-Length": len(data)}, sent)

    def list(self, _name, query, _headers, _request, _fault):
        names = sorted(name for name in self.objects if name.startswith(query.get("prefix", "")))
        start = int(query.get("pageToken", 0))
        more = {"nextPageToken": str(start + 2)} if names[start + 2 :] else {}
        return {"items": [self.resource(name) for name in names[start : start + 2]], **more}

    def delete(self, name, query, _headers, _request, _fault):
        assert self.resource(name)["generation"] == query["generation"]
        del self.objects[name]
        return Raw(204)

    def insert(self, _name, query, headers, request, _fault):
        assert query["uploadType"] == "resumable"
        key = f"secret-session-{len(self.sessions)}"
        size = int(headers["X-Upload-Content-Length"])
        self.sessions[key] = {**query, **request, "size": size, "data": bytearray()}
        return Raw(200, {"Location": f"http://{self.host}/upload/storage/v1/b/{self.bucket}/o?upload_id={key}"})

    def put(self, query, headers, body, fault):
        session = self.sessions[query["upload_id"]]
        data = session["data"]
        first, last, size = re.fullmatch(r"bytes (?:\*|(\d+)-(\d+))/(\d+)", headers["Content-Range"]).groups()
        assert int(size) == session["size"] and bool(body) == bool(first)
        if body:
            assert int(first) == len(data) and int(last) + 1 == len(data) + len(body)
            assert len(body) % QUANTUM == 0 or int(last) + 1 == session["size"]
            self.received += len(body)
            half = body[: len(body) // 2 // QUANTUM * QUANTUM]
            data += {"cut": half, "short": half, "flip": b"?" + body[1:]}.get(fault, body)
        if fault == "cut":
            return None
        if len(data) < session["size"]:
            return Raw(308, {"Range": f"bytes=0-{len(data) - 1}"} if data else {})
        if "made" not in session:
            if checksum(data) != session["crc32c"]:
                raise Refusal(400, "Provided CRC32C doesn't match calculated CRC32C")
            if self.objects.get(session["name"], {"generation": "0"})["generation"] != session["ifGenerationMatch"]:
                raise Refusal(412)
            session["made"] = self.store(session["name"], data)
        return session["made"]
