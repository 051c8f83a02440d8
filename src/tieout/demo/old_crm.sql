CREATE TABLE Customers (CustomerID INTEGER PRIMARY KEY, FullName TEXT NOT NULL, Email TEXT);
CREATE TABLE Invoices (InvoiceID INTEGER PRIMARY KEY, CustomerID INTEGER NOT NULL, Amount DECIMAL(9, 2) NOT NULL);
CREATE TABLE CreditNotes (NoteID INTEGER PRIMARY KEY, InvoiceID INTEGER NOT NULL, Amount DECIMAL(9, 2) NOT NULL);
CREATE TABLE tmp_import (Line TEXT);

WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 900)
INSERT INTO Invoices SELECT n, 1 + n % 120, (1200 + n * 3701 % 9000) / 100.0 FROM numbers;
INSERT INTO Customers SELECT DISTINCT CustomerID, 'Customer ' || CustomerID, 'buyer' || CustomerID || '@example.com' FROM Invoices;
INSERT INTO CreditNotes SELECT InvoiceID / 100, InvoiceID, Amount FROM Invoices WHERE InvoiceID % 100 = 0;
