"""Holds a request against Google's discovery documents, more strictly than the service does."""

import functools
import json
import re

from harness import shared

VERTEX_JOB = ("aiplatform.v1", "GoogleCloudAiplatformV1CustomJob")
TUNING_JOB = ("aiplatform.v1", "GoogleCloudAiplatformV1HyperparameterTuningJob")
LEGACY_JOB = ("ml.v1", "GoogleCloudMlV1__Job")

# Marked as required, yet Google's own text lets a custom container do without them.
NOT_FOR_CONTAINERS = {"packageUris", "pythonModule"}
STRING_FORMATS = {"int64": r"-?\d+", "uint64": r"\d+", "google-duration": r"\d+(\.\d{1,9})?s"}


@functools.cache
def schemas(api):
    return json.loads(shared(f"google/api/{api}.json").read_text())["schemas"]


@functools.cache
def methods():
    def walk(resource):
        yield from resource.get("methods", {}).values()
        for child in resource.get("resources", {}).values():
            yield from walk(child)

    found = []
    for api in ("aiplatform.v1", "logging.v2", "cloudbuild.v1", "storage.v1"):
        document = json.loads(shared(f"google/api/{api}.json").read_text())
        for method in walk(document):
            path = "/" + document["servicePath"] + method.get("flatPath", method["path"])
            path = method["mediaUpload"]["protocols"]["simple"]["path"] if "mediaUpload" in method else path
            found.append((api, method, re.compile(re.sub(r"{\w+}", "[^/:]+", path))))
    return found


def find_method(verb, path):
    """The API and the method that Google serves at this path."""
    return next(((api, m) for api, m, form in methods() if m["httpMethod"] == verb and form.fullmatch(path)), None)


def violations(value, api, name, request=True):
    """Unknown, output-only and missing fields, wrong types and formats, and values outside an enumeration."""

    def walk(value, schema, path):
        schema = schemas(api)[schema["$ref"]] if "$ref" in schema else schema
        kind = schema["type"]
        types = {
            "object": (dict,),
            "array": (list,),
            "string": (str,),
            "integer": (int,),
            "number": (int, float),
            "boolean": (bool,),
            "any": (type(value),),
        }[kind]
        if type(value) not in types:
            yield f"{path} is not of type {kind}"
        elif kind == "array":
            for index, item in enumerate(value):
                yield from walk(item, schema["items"], f"{path}[{index}]")
        elif kind == "object":
            yield from walk_object(value, schema, path)
        elif "enum" in schema and value not in schema["enum"]:
            yield f"{path} cannot be {value}"
        elif kind == "string" and not re.fullmatch(STRING_FORMATS.get(schema.get("format"), "(?s).*"), value):
            yield f"{path} is not in the format {schema['format']}"

    def walk_object(value, schema, path):
        fields = schema.get("properties", {})
        for key, item in value.items():
            field = fields.get(key, schema.get("additionalProperties"))
            if field is None:
                yield f"{path}.{key} is unknown"
            elif request and (field.get("readOnly") or field.get("description", "").startswith("Output only")):
                yield f"{path}.{key} is output only"
            else:
                yield from walk(item, field, f"{path}.{key}")
        for key, field in fields.items():
            required = field.get("description", "").startswith("Required.") and key not in NOT_FOR_CONTAINERS
            if request and required and value.get(key) in (None, "", []):
                yield f"{path}.{key} is required"

    return list(walk(value, {"$ref": name}, ""))


def conforms(request, kind):
    assert violations(request, *kind) == []
    return request
