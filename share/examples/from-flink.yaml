# A job as Flink CDC takes it, but for the last key of the sink. `cdclake validate` lists the keys
# that have no effect here.
source:
  type: mysql
  name: Trade shards
  hostname: 127.0.0.1
  port: 3306
  username: cdc
  password: "${env:MYSQL_PWD}"
  tables: 'trade_[0-9]+.orders_\.*'  # In Flink's dialect, \. is any character.
  server-id: 5400-5408
  server-time-zone: Asia/Shanghai
  scan.startup.mode: initial
  scan.incremental.snapshot.chunk.size: 8096
  scan.snapshot.fetch.size: 1024
  treat-tinyint1-as-boolean.enabled: true
  jdbc.properties.sslMode: REQUIRED

sink:
  type: iceberg
  catalog.properties.type: hadoop
  catalog.properties.warehouse: file:///srv/warehouse
  table.properties.format-version: 2
  # Flink's kind of delete: cheaper to write, slower to read, and pyiceberg refuses it.
  delete-mode: equality

pipeline:
  name: trade
  parallelism: 4
  schema.change.behavior: lenient
