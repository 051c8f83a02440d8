-- The same rows as in old_crm.sql, as a careless migration left them: a key is lost, and so are the last credit notes.
CREATE TABLE clients (customer_id BIGINT PRIMARY KEY, full_name TEXT NOT NULL, email TEXT);
CREATE TABLE invoices (invoice_id BIGINT NOT NULL, customer_id BIGINT NOT NULL, amount DECIMAL(9, 2) NOT NULL);
CREATE TABLE credit_notes (note_id BIGINT PRIMARY KEY, invoice_id BIGINT NOT NULL, amount DECIMAL(9, 2) NOT NULL);

INSERT INTO invoices SELECT n, 1 + n % 120, (1200 + n * 3701 % 9000) / 100 FROM range(1, 901) numbers(n);
INSERT INTO clients SELECT DISTINCT customer_id, 'Customer ' || customer_id, 'buyer' || customer_id || '@example.com' FROM invoices;
INSERT INTO credit_notes SELECT invoice_id // 100, invoice_id, amount FROM invoices WHERE invoice_id % 100 = 0 AND invoice_id < 800;
