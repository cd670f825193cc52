-- A Flink SQL script: paid orders, partitioned by the day on which they were placed.
-- Run it with: MYSQL_PWD=... cdclake run orders-by-day.sql
SET 'pipeline.name' = 'orders-by-day';
SET 'execution.checkpointing.interval' = '30s';

CREATE TEMPORARY TABLE mysql_orders (
  id BIGINT,
  customer_id BIGINT,
  total DECIMAL(12, 2),
  status STRING,
  placed_at TIMESTAMP(3),
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'mysql-cdc',
  'hostname' = '127.0.0.1',
  'port' = '3306',
  'username' = 'cdc',
  'password' = '${MYSQL_PWD}',
  'database-name' = 'shop',
  'table-name' = 'orders'
);

-- For Paimon: 'type' = 'paimon', and no 'catalog-type'.
CREATE CATALOG lake WITH ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = './lake');
CREATE DATABASE IF NOT EXISTS lake.sales;

CREATE TABLE IF NOT EXISTS lake.sales.orders_by_day (
  id BIGINT,
  customer_id BIGINT,
  total DECIMAL(12, 2),
  status STRING,
  placed_at TIMESTAMP(3),
  placed_on DATE,
  PRIMARY KEY (id, placed_on) NOT ENFORCED
) PARTITIONED BY (placed_on);

INSERT INTO lake.sales.orders_by_day
SELECT id, customer_id, total, status, placed_at, CAST(placed_at AS DATE)
FROM mysql_orders
WHERE status <> 'cancelled';
