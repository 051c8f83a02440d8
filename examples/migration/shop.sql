-- A small shop in MariaDB, for docs/how-to/verify-a-migration.md.
CREATE TABLE Customers (
    CustomerID INT AUTO_INCREMENT PRIMARY KEY,
    FullName VARCHAR(60) NOT NULL,
    Email VARCHAR(80) UNIQUE,
    IsActive TINYINT(1) NOT NULL DEFAULT 1,
    LastSeen DATETIME
);
INSERT INTO Customers
SELECT seq, CONCAT(ELT(1 + seq % 3, 'Zoë', 'Jan', '美玲'), ' ', seq), CONCAT('buyer', seq, '@example.com'), seq % 7 > 0,
    '2026-05-01' + INTERVAL seq HOUR
FROM seq_1_to_200;
UPDATE Customers SET LastSeen = '0000-00-00 00:00:00' WHERE CustomerID IN (17, 140);

CREATE TABLE Products (ProductID INT PRIMARY KEY, Title VARCHAR(60) NOT NULL, WeightKg FLOAT);
INSERT INTO Products VALUES (1, 'Kettle', 1.25), (2, 'Piano', 312.4375), (3, 'Lamp', 0.5);

CREATE TABLE Orders (
    OrderID INT AUTO_INCREMENT PRIMARY KEY,
    CustomerID INT NOT NULL,
    Status VARCHAR(8) NOT NULL DEFAULT 'new',
    Amount DECIMAL(9, 2) NOT NULL,
    FOREIGN KEY (CustomerID) REFERENCES Customers (CustomerID)
);
INSERT INTO Orders
SELECT seq, 1 + seq % 200, ELT(1 + seq % 3, 'new', 'paid', 'sent'), 5 + seq * 37 % 9000 / 100 FROM seq_1_to_1000;

CREATE TABLE Refunds (RefundID INT PRIMARY KEY, Amount DECIMAL(9, 2) NOT NULL, PaidOn DATE NOT NULL);
INSERT INTO Refunds VALUES (1, 12.50, '2026-05-03'), (2, 8.00, '0000-00-00'), (3, 30.25, '2026-05-09');

CREATE TABLE tmp_import (Line TEXT);
CREATE VIEW OpenOrders AS SELECT * FROM Orders WHERE Status = 'new';
