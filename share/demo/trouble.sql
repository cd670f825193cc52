-- What tools/demo adds to the shop, so that each screen of the dashboard has something to show.
SET NAMES utf8mb4;
CREATE VIEW demo.numbers AS
  SELECT 10000 * a.n + 1000 * b.n + 100 * c.n + 10 * d.n + e.n AS n
  FROM demo.digits a, demo.digits b, demo.digits c, demo.digits d, demo.digits e;

-- A skewed key: ids that run densely, thin out, and end in one far away.
CREATE TABLE shop.events (id BIGINT PRIMARY KEY, kind VARCHAR(12) NOT NULL, customer_id INT);
INSERT INTO shop.events
  SELECT n, ELT(1 + n % 3, 'view', 'search', 'basket'), n % 10000 FROM demo.numbers;
INSERT INTO shop.events
  SELECT 4000000 + n * n DIV 160, 'import', n % 10000 FROM demo.numbers WHERE n >= 100 AND n % 2 = 0;
INSERT INTO shop.events VALUES (100000000, 'test', NULL);

-- One seller has most of the invoices, and so of one bucket. Only the lake stores their bytes.
CREATE TABLE shop.invoices (
  seller INT,
  id INT,
  pdf MEDIUMTEXT CHARACTER SET ascii AS (REPEAT(CONCAT(LPAD(id, 15, '0'), ' '), 4096)) VIRTUAL,
  PRIMARY KEY (seller, id)
);
SET sql_log_bin = 0;
INSERT INTO shop.invoices (seller, id)
  SELECT IF(n % 5 = 0, n % 97, 1), n FROM demo.numbers WHERE n < @invoices;
SET sql_log_bin = 1;

CREATE TABLE shop.`退货记录` (id INT PRIMARY KEY, reason VARCHAR(20));
INSERT INTO shop.`退货记录` SELECT n, '尺寸不合' FROM demo.numbers WHERE n < 2000;

ANALYZE TABLE shop.events, shop.invoices, shop.orders, shop.customers, shop.`退货记录`;

-- Changes columns, and then copies a table slowly, under the name that gh-ost would give the copy.
DELIMITER //
CREATE PROCEDURE demo.migrate()
BEGIN
  DECLARE copied INT DEFAULT 0;

  ALTER TABLE shop.products ADD COLUMN stock INT NOT NULL DEFAULT 0;
  ALTER TABLE shop.products MODIFY price DECIMAL(12, 2) NOT NULL;
  CREATE TABLE shop._customers_gho LIKE shop.customers;
  ALTER TABLE shop._customers_gho ADD COLUMN email VARCHAR(120);
  WHILE copied < 9000 AND EXISTS (SELECT * FROM demo.running) DO
    INSERT INTO shop._customers_gho (id, name, city, spent)
      SELECT id, name, city, spent FROM shop.customers WHERE id >= copied AND id < copied + 50;
    SET copied = copied + 50;
    DO SLEEP(1);
  END WHILE;
END //
