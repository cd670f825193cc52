"""Files and folders are synced before the commit that names them."""

import re

from harness.durability import History, read_calls, tracer
from harness.lakes import lakes
from harness.shards import Shards
from harness.workload import change_every_way

# The judge must notice if the syncs of any one of these are missing from the trace.
SYNCS = {
    "iceberg": [r"\.parquet$", r"\.avro$", r"\.tmp$", r"/metadata$", r"/data$", "/part=1$", "/t$"],
    "paimon": [r"\.parquet$", r"/manifest/", r"\.tmp$", "/snapshot$", "/bucket-0$", "/part=9$"],
    "jdbc": [r"/catalog\.db$", "/lake$"],
    "dynamic": ["/index/", "/index$"],
}


@lakes("iceberg jdbc", "paimon dynamic", slow=["iceberg", "iceberg equality", "paimon fixed"])
def test_a_power_cut_leaves_no_commit_without_its_files(db, pipeline, lake_kind):
    db.sql("CREATE TABLE t (id INT, part INT, v INT, PRIMARY KEY (id, part))")
    db.fill("t", 30, "n, n % 3, n")
    for name in ("s_0", "s_1"):
        db.create(name, 20)
    Shards(pipeline)
    pipeline.configure(sink={"partition.key": f"{db.name}.t:part"})
    trace = pipeline.folder / "trace"
    wrapper = tracer(trace)

    pipeline.sync(wrapper=wrapper)
    change_every_way(db, "s_0")
    db.script("UPDATE t SET part = 9 WHERE id < 5", "UPDATE t SET v = 0 WHERE id > 20")
    db.script("ALTER TABLE t ADD w INT DEFAULT 3", "DELETE FROM t WHERE id = 10", "TRUNCATE s_1")
    pipeline.sync(wrapper=wrapper)
    pipeline.launch("compact", "--full", wrapper=wrapper).wait()

    calls = read_calls(trace)
    history = History(calls, pipeline.lake.warehouse)
    assert not list(history.faults())
    named = set().union(*map(history.named_by, history.commits))
    assert named >= {str(path) for path in pipeline.lake.warehouse.rglob("*.parquet")}
    assert any(snapshot.is_upkeep for snapshot in pipeline.table("t").snapshots())
    for pattern in [pattern for word in lake_kind.split() for pattern in SYNCS.get(word, [])]:
        rest = [
            call
            for call in calls
            if "sync" not in call.name
            or (call.name != "syncfs" and not re.search(pattern, call.paths[0]))
        ]
        assert any(History(rest, pipeline.lake.warehouse).faults()), pattern
