"""The record's JSON Schema. Run this module to print `docs/record.schema.json`."""

import json

from reportgen.record.schema import Document


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(schema | Document.model_json_schema(), indent=1, sort_keys=True) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
