"""Generate the JSON Schema of the rules files, for editors."""

import json

import msgspec

from interlinked_harness.core.config.schema import Settings


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Settings)}
    return json.dumps(schema, indent=2)
