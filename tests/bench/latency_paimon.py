"""In pypaimon's own environment: prints the keys above KEY in one snapshot of a table.

The arguments are TABLE_FOLDER SNAPSHOT KEY.
"""

import json
import sys
from pathlib import Path

from pypaimon import CatalogFactory


def main() -> None:
    folder, snapshot, key = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    catalog = CatalogFactory.create({"warehouse": str(folder.parents[1])})
    table = catalog.get_table(f"{folder.parent.stem}.{folder.name}")
    builder = table.copy({"scan.snapshot-id": snapshot}).new_read_builder()
    builder = builder.with_filter(builder.new_predicate_builder().greater_than("id", key))
    rows = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    print(json.dumps(rows["id"].to_pylist()))


if __name__ == "__main__":
    main()
