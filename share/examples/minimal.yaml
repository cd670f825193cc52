# Every table of the database `shop`, into Iceberg tables in a folder beside this file.
#
#   export MYSQL_PWD=...
#   cdclake validate minimal.yaml
#   cdclake run minimal.yaml
#
# The user needs SELECT, REPLICATION SLAVE and REPLICATION CLIENT. See cdclake.yaml(5).
source:
  type: mysql
  hostname: 127.0.0.1
  port: 3306
  username: cdc
  password: "${env:MYSQL_PWD}"
  tables: shop.*

sink:
  type: iceberg
  catalog.properties.warehouse: ./lake  # shop.orders lands in ./lake/shop/orders

pipeline:
  name: shop
