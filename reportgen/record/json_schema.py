"""The record's JSON Schema. Run this module to print `docs/record.schema.json`."""

import json

from reportgen.record.schema import Record


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= Record.model_json_schema()
    return json.dumps(schema, indent=1, sort_keys=True) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
