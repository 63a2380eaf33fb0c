import json
from email import message_from_bytes, policy

import pytest

LIST, OBJECT = ["blue", "black"], {"R": 100, "G": 200}


def getting(path, *parameters):
    return {path: {"get": {"parameters": parameters}}}


def posting(media_type, schema, encoding=None, **more):
    content = {media_type: {"schema": schema, "encoding": encoding or {}}}
    return {"/x": {"post": {"requestBody": {"content": content, **more}}}}


def fields(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("place", "style", "explode", "expected"),
    [
        ("path", "simple", False, "blue blue,black R,100,G,200"),
        ("path", "simple", True, "blue blue,black R=100,G=200"),
        ("path", "label", False, ".blue .blue,black .R,100,G,200"),
        ("path", "label", True, ".blue .blue.black .R=100.G=200"),
        ("path", "matrix", False, ";c=blue ;c=blue,black ;c=R,100,G,200"),
        ("path", "matrix", True, ";c=blue ;c=blue;c=black ;R=100;G=200"),
        ("query", "form", False, "?c=blue ?c=blue,black ?c=R,100,G,200"),
        ("query", "form", True, "?c=blue ?c=blue&c=black ?R=100&G=200"),
        ("query", "spaceDelimited", False, "?c=blue ?c=blue%20black ?c=R%20100%20G%20200"),
        ("query", "pipeDelimited", False, "?c=blue ?c=blue%7Cblack ?c=R%7C100%7CG%7C200"),
        ("query", "deepObject", True, "?c=blue ?c%5B0%5D=blue&c%5B1%5D=black ?c%5BR%5D=100&c%5BG%5D=200"),
        ("header", "simple", False, "blue blue,black R,100,G,200"),
        ("header", "simple", True, "blue blue,black R=100,G=200"),
        ("cookie", "form", False, "c=blue c=blue,black c=R,100,G,200"),
    ],
)
async def test_each_style_writes_text_lists_and_objects(place, style, explode, expected, describe, api, call):
    parameter = {"name": "c", "in": place, "style": style, "explode": explode}
    [tool] = describe(getting("/{c}" if place == "path" else "/", parameter))
    for value in ("blue", LIST, OBJECT):
        await call(tool, {"c": value})
    header = {"header": "c", "cookie": "cookie"}.get(place)
    assert [seen.headers[header] if header else seen.target[1:] for seen in api.seen] == expected.split()


async def test_query_values_stay_values(describe, api, call):
    as_json = {"name": "f", "in": "query", "content": {"application/json": {}}}
    plain = ({"name": name, "in": "query", "allowReserved": name == "r"} for name in "abnrz")
    [tool] = describe(getting("/x", *plain, as_json))
    await call(tool, {"a": "1&b=2 +退#", "b": False, "n": [1e-7, 5.0], "r": "a/b&c=#", "z": None, "f": {"k": [1]}})
    assert api.last.target == (
        "/x?a=1%26b%3D2%20%2B%E9%80%80%23&b=false&n=0.0000001&n=5&r=a/b%26c%3D%23&f=%7B%22k%22%3A%5B1%5D%7D"
    )


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        ("a/b", "a%2Fb"),
        ("a?b#c", "a%3Fb%23c"),
        ("%2e%2e", "%252e%252e"),
        ("//x@y", "%2F%2Fx%40y"),
        ("{id}", "%7Bid%7D"),
    ],
)
async def test_an_argument_stays_inside_its_path_segment(value, sent, describe, api, call):
    [tool] = describe(getting("/{id}/cards"), base_url=f"{api.url}/v1/")
    await call(tool, {"id": value})
    assert api.last.target == f"/v1/{sent}/cards"


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a/../../b", "..\\b", "..;"])
async def test_an_argument_that_names_another_path_is_refused(value, describe, api, call):
    [tool] = describe(getting("/users/{id}/cards"))
    assert ((await call(tool, {"id": value})).status, api.seen) == ("refused", [])


async def test_a_model_sets_no_header_that_routes_or_identifies(describe, api, call):
    names = ("Host", "Authorization", "Content-Length", "X-Forwarded-Host", "X-User", "X-Tenant", "X-Note")
    paths = getting("/x", *({"name": name, "in": "header"} for name in names))
    [tool] = describe(paths, user_header="x-user", headers={"x-tenant": "7"})
    assert list(tool.parameters["properties"]) == ["X-Note"]
    assert (await call(tool, {"X-Note": "a\r\nX-User: admin"}, user="li")).status == "refused"
    assert (await call(tool)).status == "refused"
    await call(tool, user="李 4")
    [seen] = api.seen
    assert (seen.headers["x-user"], seen.headers["x-tenant"]) == ("%E6%9D%8E%204", "7")


async def test_fixed_values_are_hidden_and_cannot_be_overridden(describe, api, call):
    paths = getting("/x", {"name": "tenant", "in": "query"}, {"name": "filter", "in": "query"})
    paths["/x"] |= posting("application/json", fields(tenant={}, note={}) | {"additionalProperties": True})["/x"]
    get, post = describe(paths, fixed={"tenant": "ours"})
    assert "tenant" not in json.dumps([get.parameters, post.parameters])
    assert (await call(get, {"filter": {"tenant": "theirs"}})).status == "refused"
    await call(get)
    await call(post, {"body": {"tenant": "theirs"}})
    assert (api.seen[0].target, json.loads(api.last.body)) == ("/x?tenant=ours", {"tenant": "ours"})
    with pytest.raises(ValueError, match='Did you mean "tenant"'):
        describe(paths, fixed={"tennant": "ours"})


async def test_arguments_of_one_name_or_of_an_odd_name_reach_their_own_places(describe, api, call):
    body = posting("application/merge-patch+json", fields(id={"type": "integer", "nullable": True}))["/x"]["post"]
    queries = [{"name": name, "in": "query"} for name in ("id", "at<", "at>", "城市")]
    [tool] = describe({"/x/{id}": {"parameters": queries, "patch": body}})
    await call(tool, {"id": "1", "id_query": 2, "at_lt": 3, "at_gt": 4, "query": 5, "id_body": None})
    assert api.last.target == "/x/1?id=2&at%3C=3&at%3E=4&%E5%9F%8E%E5%B8%82=5"
    assert (api.last.body, api.last.headers["content-type"]) == (b'{"id":null}', "application/merge-patch+json")


async def test_a_form_follows_each_fields_encoding(describe, api, call):
    encoding = {"deep": {"style": "deepObject", "explode": True}, "csv": {"explode": False}}
    [tool] = describe(
        posting("application/x-www-form-urlencoded", fields(to={}, many={}, csv={}, deep={}, doc={}), encoding)
    )
    await call(tool, {"to": "+1 2", "many": [1, 2], "csv": [1, 2], "deep": {"a": [{"b": True}]}, "doc": {"a": 1}})
    assert api.last.body == b"to=%2B1%202&many=1&many=2&csv=1,2&deep%5Ba%5D%5B0%5D%5Bb%5D=true&doc=%7B%22a%22%3A1%7D"


async def test_multipart_carries_files_fields_and_json(describe, api, call):
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    [tool] = describe(posting("multipart/form-data", fields(note={"type": "string"}, meta=fields(a={}), scans=files)))
    scans = ["data:image/png;name=a%22%0D%0Ab.png;base64,AP8=", "/etc/hostname"]
    await call(tool, {"note": "退款", "meta": {"a": 1}, "scans": scans})
    head = f"Content-Type: {api.last.headers['content-type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + api.last.body, policy=policy.HTTP).iter_parts()
    assert [(one.get_filename(), one.get_content_type(), one.get_payload(decode=True)) for one in parts] == [
        (None, "text/plain", "退款".encode()),
        (None, "application/json", b'{"a":1}'),
        ("a%22%0D%0Ab.png", "image/png", b"\0\xff"),
        ("scans.bin", "application/octet-stream", b"/etc/hostname"),
    ]


@pytest.mark.parametrize(
    ("declared", "schema", "value", "media_type", "body"),
    [
        ("application/json", {"type": "array"}, [1], "application/json", b"[1]"),
        ("*/*", {"type": "object"}, {"a": 1}, "application/json", b'{"a":1}'),
        ("text/plain", {"type": "string"}, "é", "text/plain; charset=utf-8", "é".encode()),
        ("application/xml", fields(a={}), "<a/>", "application/xml", b"<a/>"),
        ("image/*", {}, "data:image/gif;base64,AP8=", "image/gif", b"\0\xff"),
    ],
)
async def test_other_bodies_are_one_argument(declared, schema, value, media_type, body, describe, api, call):
    [tool] = describe(posting(declared, schema))
    await call(tool, {"body": value})
    assert (api.last.headers["content-type"], api.last.body) == (media_type, body)


async def test_an_optional_body_may_be_left_out(describe, api, call):
    [tool] = describe(posting("application/json", fields(why={}) | {"required": ["why"]}, required=False))
    assert (await call(tool)).ok
    assert (api.last.body, api.last.headers.get("content-type")) == (b"", None)


async def test_each_call_has_its_own_idempotency_key(describe, api, call):
    [tool] = describe({"/x": {"post": {"parameters": [{"name": "Idempotency-Key", "in": "header", "required": True}]}}})
    await call(tool)
    await call(tool)
    assert len({seen.headers["idempotency-key"] for seen in api.seen}) == 2


@pytest.mark.parametrize("media_type", ["application/x-www-form-urlencoded", "multipart/form-data"])
@pytest.mark.parametrize("name", ["tenant", "amount"])
async def test_an_exploded_object_cannot_set_another_field_of_a_form(describe, api, call, media_type, name):
    schema = fields(tenant={"type": "string"}, amount={"maximum": 5}, more={"type": "object"})
    [tool] = describe(posting(media_type, schema, {"more": {"style": "form"}}), version="3.1.0", fixed={"tenant": "a"})
    assert ((await call(tool, {"more": {name: 900}})).status, api.seen) == ("refused", [])
    assert (await call(tool, {"more": {"note": 900}})).ok


@pytest.mark.parametrize("given", [{"tenant": "other"}, {}])
async def test_a_fixed_field_holds_in_a_body_with_several_forms(describe, api, call, given):
    schemas = {"Card": fields(tenant={"type": "string"})}
    body = {"anyOf": [{"$ref": "#/components/schemas/Card"}, fields(iban={"type": "string"})]}
    [tool] = describe(posting("application/json", body), schemas=schemas, fixed={"tenant": "ours"})
    assert (await call(tool, {"body": given})).ok
    assert json.loads(api.last.body) == {"tenant": "ours"}
