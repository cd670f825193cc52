"""Reads a table with pypaimon, in pypaimon's own environment: one JSON request a line.

The answer is an Arrow stream in base64.
"""

import base64
import json
import sys
import traceback

import pyarrow as pa
from pypaimon import CatalogFactory
from pypaimon.common.identifier import Identifier


def read(warehouse, database, table, options, storage=None):
    catalog = CatalogFactory.create({"warehouse": warehouse} | (storage or {}))
    builder = catalog.get_table(Identifier(database, table)).copy(options).new_read_builder()
    rows = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_table(rows)
    return base64.b64encode(stream.getvalue()).decode()


def main():
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            answer = {"result": read(**json.loads(line))}
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
