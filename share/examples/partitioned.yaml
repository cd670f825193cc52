# A busy server, loaded gently, into partitioned tables in a SQLite catalog that pyiceberg opens:
#
#   load_catalog("shop", uri="sqlite:////srv/lake/catalog.db").load_table("shop.orders")
source:
  type: mysql
  hostname: db.example.com
  username: cdc
  password: "${env:MYSQL_PWD}"
  # Encrypted, or not at all. To check who answers too, use verify-identity and set ssl-ca.
  ssl-mode: required
  tables: shop.*, billing.invoice_.*
  tables.exclude: shop.tmp_.*
  scan.snapshot.max-rows-per-second: 200000

sink:
  type: iceberg
  catalog.properties.type: jdbc
  catalog.properties.name: shop
  catalog.properties.uri: jdbc:sqlite:/srv/lake/catalog.db
  catalog.properties.warehouse: /srv/lake
  partition.key:
    - shop.orders:day(created_at)
    - shop.order_items:bucket[16](order_id)
  table.properties:
    write.target-file-size-bytes: 268435456

pipeline:
  name: shop
  parallelism: 4
  checkpoint.interval: 5min
  memory-limit: 1GiB
