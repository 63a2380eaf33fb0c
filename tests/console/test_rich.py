import json

from pilothouse.console.kit.rich import exact_json


def test_arguments_to_approve_hide_nothing():
    arguments = {"to": "张三 \u202e1234\u200b"}
    assert '"张三 \\u202e1234\\u200b"' in exact_json(arguments)
    assert json.loads(exact_json(arguments)) == arguments
