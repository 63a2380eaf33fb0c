"""Seeded values that fit a JSON Schema, made from the schema alone, as a model would."""

import random
import uuid

from rstr.xeger import Xeger

FORMATS = {
    "date": "2026-03-01",
    "date-time": "2026-03-01T10:20:30Z",
    "uri": "https://example.com/a?b=c&d",
    "byte": "YWJj",
}
FORMATS |= {"email": "a@example.com", "uuid": str(uuid.UUID(int=7, version=4))}
DEEPEST = 3


class Sampler:
    def __init__(self, root, seed, optional):
        self.root, self.random, self.optional = root, random.Random(seed), optional

    def value(self, schema, depth=0):
        if "$ref" in schema:
            return self.value(self.root["$defs"][schema["$ref"].rpartition("/")[2]], depth)
        if "enum" in schema:
            return self.random.choice([one for one in schema["enum"] if one is not None])
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            return self.value(self.random.choice(choices), depth)
        kind = schema.get("type", "string")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                return {
                    name: self.value(one, depth + 1)
                    for name, one in schema.get("properties", {}).items()
                    if name in schema.get("required", ()) or (depth < DEEPEST and self.random.random() < self.optional)
                }
            case "array":
                count = max(schema.get("minItems", 0), min(schema.get("maxItems", 2), 2))
                return [self.value(schema.get("items", {}), depth + 1) for _ in range(count)]
            case "integer" | "number":
                return schema.get("minimum", min(schema.get("maximum", 3), 3))
            case "boolean":
                return self.random.random() < 0.5
        return self.text(schema)

    def text(self, schema):
        if schema.get("format") in FORMATS:
            return FORMATS[schema["format"]]
        if "pattern" in schema:
            return Xeger(self.random).xeger(schema["pattern"])
        return "a&b=c+d e".ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]


def arguments_for(tool, optional):
    """`optional` is the chance that a field which is not required is given."""
    for seed in range(50):  # a sample may happen to fit two members of a oneOf
        arguments = Sampler(tool.parameters, seed, optional).value(tool.parameters)
        try:
            return dict(tool.check(arguments))
        except ValueError as error:
            problem = error
    raise problem
