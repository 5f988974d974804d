"""GitHub's own descriptions of its API, to which each request and each answer is held."""

import functools
import json
import re
from pathlib import Path

import graphql

FOLDER = Path(__file__).parents[3] / ".tools/github"
_TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "boolean": bool,
    "number": int | float,
}


def is_installed():
    return (FOLDER / "schema.graphql").exists()


@functools.cache
def graphql_schema():
    return graphql.build_schema((FOLDER / "schema.graphql").read_text(), assume_valid=True, no_location=True)


@functools.cache
def _openapi():
    return json.loads((FOLDER / "api.github.com.json").read_bytes())


def faults_of_request(method, route, query, body):
    operation = _openapi()["paths"][route][method.lower()]
    known = {each["name"]: each for each in map(_resolved, operation.get("parameters", ()))}
    for name, value in query.items():
        if name not in known:
            yield f"{route} takes no {name}"
        else:
            yield from _faults(int(value) if name.endswith("page") else value, known[name]["schema"], name)
    if body is not None:
        schema = _resolved(operation["requestBody"]["content"]["application/json"]["schema"])
        yield from (f"{name} is missing" for name in schema.get("required", ()) if name not in body)
        yield from _faults(body, schema, "body")


def faults_of_answer(method, route, status, body):
    """An answer may leave fields out, which the product then cannot use. It may invent none."""
    answers = _openapi()["paths"][route][method.lower()]["responses"]
    if str(status) not in answers:
        return [f"{method} {route} never answers {status}"]
    content = _resolved(answers[str(status)]).get("content")
    return [*_faults(body, content["application/json"]["schema"], route)] if content else []


def _resolved(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"].split("/")[1:], _openapi())
    return node


def _faults(value, schema, place):
    schema = _resolved(schema)
    if value is None and schema.get("nullable"):
        return
    if options := schema.get("anyOf") or schema.get("oneOf"):
        yield from min(([*_faults(value, option, place)] for option in options), key=len)
    elif not isinstance(value, _TYPES[schema.get("type", "object")]) or value not in schema.get(
        "enum", [value]
    ):
        yield f"{place} cannot be {value!r}"
    elif schema.get("format") == "date-time" and not re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", value):
        yield f"{place} is no time"
    elif isinstance(value, list):
        for item in value:
            yield from _faults(item, schema["items"], f"{place}[]")
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in schema["properties"]:
                yield from _faults(item, schema["properties"][name], f"{place}.{name}")
            else:
                yield f"{place} has no {name}"
