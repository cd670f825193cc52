# Every table of the database `shop`, into Paimon tables whose bucket counts follow their sizes.
source:
  type: mysql
  hostname: 127.0.0.1
  username: cdc
  password: "${env:MYSQL_PWD}"
  tables: shop.*

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./lake  # shop.orders lands in ./lake/shop.db/orders
  table.properties.snapshot.time-retained: 24h

pipeline:
  name: shop
