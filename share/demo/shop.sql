-- The database and the workload of tools/demo, for MySQL and MariaDB alike.
SET NAMES utf8mb4;
CREATE DATABASE shop;
CREATE DATABASE demo;

CREATE TABLE shop.customers (
  id INT PRIMARY KEY,
  name VARCHAR(80) NOT NULL,
  city VARCHAR(40) NOT NULL,
  spent DECIMAL(12, 2) NOT NULL DEFAULT 0
);

CREATE TABLE shop.products (
  sku CHAR(8) PRIMARY KEY,
  price DECIMAL(8, 2) NOT NULL,
  details JSON
);

CREATE TABLE shop.orders (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id INT NOT NULL,
  sku CHAR(8) NOT NULL,
  amount DECIMAL(10, 2) NOT NULL,
  status ENUM('new', 'paid', 'shipped') NOT NULL,
  created_at DATETIME(3) NOT NULL
);

CREATE VIEW demo.digits AS
  SELECT 0 AS n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4
  UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9;

INSERT INTO shop.products
  SELECT CONCAT('SKU-', a.n, b.n), 4.99 + 10 * a.n + b.n, JSON_OBJECT('grams', 50 * (b.n + 1))
  FROM demo.digits a, demo.digits b;

INSERT INTO shop.customers (id, name, city)
  SELECT 1000 * a.n + 100 * b.n + 10 * c.n + d.n, CONCAT('Customer ', a.n, b.n, c.n, d.n),
         ELT(1 + d.n % 5, 'Lagos', 'São Paulo', '杭州', 'Kraków', 'Pune')
  FROM demo.digits a, demo.digits b, demo.digits c, demo.digits d;

INSERT INTO shop.orders (customer_id, sku, amount, status, created_at)
  SELECT c.id, p.sku, p.price, 'paid', NOW(3) - INTERVAL FLOOR(RAND() * 500 * 86400) SECOND
  FROM shop.customers c, shop.products p
  WHERE p.sku < 'SKU-30';

CREATE TABLE demo.running (yes BOOL PRIMARY KEY);
INSERT INTO demo.running VALUES (TRUE);

-- Places, ships and cancels orders until demo.running is emptied, or for 20 minutes, which bounds
-- the disk that a forgotten demo takes.
DELIMITER //
CREATE PROCEDURE demo.trade()
BEGIN
  DECLARE customer, shipped, cancelled INT;
  DECLARE product CHAR(8);
  DECLARE cost DECIMAL(8, 2);
  DECLARE closing DATETIME DEFAULT NOW() + INTERVAL 20 MINUTE;

  WHILE EXISTS (SELECT * FROM demo.running) AND NOW() < closing DO
    SET customer = FLOOR(RAND() * 10000), product = CONCAT('SKU-', FLOOR(10 + RAND() * 90)),
        shipped = FLOOR(RAND() * 300000), cancelled = FLOOR(RAND() * 300000);
    START TRANSACTION;
    SELECT price INTO cost FROM shop.products WHERE sku = product;
    INSERT INTO shop.orders (customer_id, sku, amount, status, created_at)
      VALUES (customer, product, cost, 'new', NOW(3));
    UPDATE shop.customers SET spent = spent + cost WHERE id = customer;
    UPDATE shop.orders SET status = 'shipped' WHERE id = shipped;
    DELETE FROM shop.orders WHERE id = cancelled AND customer % 10 = 0;
    COMMIT;
    DO SLEEP(0.004 + 0.003 * SIN(UNIX_TIMESTAMP() / 3)); -- Trade comes in waves.
  END WHILE;
END //
