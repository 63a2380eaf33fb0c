"""Every operation of three public descriptions, judged by openapi-core."""

import json
import re
from dataclasses import replace
from urllib.parse import parse_qsl, unquote

import jsonschema_rs
import pytest
import yaml
from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator, V31RequestValidator
from openapi_core.testing import MockRequest

from pilothouse.connectors import openapi_tools
from pilothouse.models.presets import presets
from pilothouse.models.protocols import gemini, schemas
from tests.connectors.openapi.samples import arguments_for

DESCRIPTIONS = {
    "adyen_checkout_v71.json": (28, {"ApiKeyAuth": "key"}),
    "twilio_api_v2010.json": (197, "account:token"),
    "xero_accounting.yaml": (235, "token"),
}


def judge(document, route, method, seen):
    """The validator's objections. It is given one path, as its search among hundreds is slow."""
    item = {key: value for key, value in document["paths"][route].items() if key != "servers"}
    spec = SchemaPath.from_dict(document | {"servers": [{"url": "http://api"}], "paths": {route: item}})
    path, _, query = seen.target.partition("?")
    pairs = parse_qsl(query, keep_blank_values=True)
    kind = seen.headers.get("content-type", "")
    request = MockRequest(
        "http://api", method, unquote(path), args=pairs, headers=dict(seen.headers), data=seen.body, content_type=kind
    )
    validator = V31RequestValidator if document["openapi"].startswith("3.1") else V30RequestValidator
    as_text = {"application/octet-stream": lambda body, **_: body.decode()}  # or it refuses every `format: byte` body
    errors = validator(spec, extra_media_type_deserializers=as_text).iter_errors(request)
    return [f"{error!r} {error.__cause__}"[:400] for error in errors]


@pytest.mark.parametrize("name", DESCRIPTIONS)
@pytest.mark.filterwarnings("ignore:Unsupported scheme type")  # the validator does not check OAuth
async def test_every_operation_makes_requests_that_an_independent_validator_passes(name, shared_data, api, call):
    path, (count, auth) = shared_data / "openapi" / name, DESCRIPTIONS[name]
    document = (
        json.loads(path.read_bytes()) if name.endswith("json") else yaml.load(path.read_bytes(), yaml.CSafeLoader)
    )
    places = {
        operation["operationId"]: (route, method)
        for route, item in document["paths"].items()
        for method, operation in item.items()
        if isinstance(operation, dict) and "operationId" in operation
    }
    tools, objections = openapi_tools(path, base_url=api.url, auth=auth, approval=False), {}
    assert (len(tools), tools.skipped) == (count, {})
    for tool in tools:
        for optional in (0, 0.7):
            assert (await call(tool, arguments_for(tool, optional))).ok
            if found := judge(document, *places[tool.name], api.last):
                objections[tool.name, optional] = found
    assert objections == {}
    assert judge(document, *places[tool.name], replace(api.last, headers={}))  # the validator can object


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_schemas_keep_to_what_every_provider_accepts(name, shared_data):
    def check(node):
        assert node.keys().isdisjoint({"allOf", "nullable", "discriminator", "xml", "example", *refused})
        assert "$ref" not in node or (len(node) == 1 and node["$ref"].removeprefix("#/$defs/") in schema["$defs"])
        assert "items" in node or "array" not in node.get("type", ())
        return node

    tools = openapi_tools(shared_data / "openapi" / name)
    for refused in {gemini._REFUSED_KEYWORDS, *(preset.quirks.refused_keywords for preset in presets().values())}:
        for tool in tools:
            declared = schemas.declaration(tool.spec, "parameters", refused)
            schema = schemas.rewritten(schema := declared["parameters"], check)
            assert jsonschema_rs.meta.is_valid(schema)
            assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", declared["name"])
            assert len(json.dumps(tool.parameters, separators=(",", ":"))) < 65_000
            assert 0 < len(declared["description"]) <= 1024
            assert all(re.fullmatch(r"[\w.-]{1,64}", argument, re.ASCII) for argument in schema["properties"])
