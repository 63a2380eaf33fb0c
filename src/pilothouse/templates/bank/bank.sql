-- The bank, its customers and their orders are all invented.

CREATE TABLE customers (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT NOT NULL,
    phone TEXT NOT NULL,
    currency TEXT NOT NULL
);

CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer TEXT NOT NULL REFERENCES customers,
    date TEXT NOT NULL,
    item TEXT NOT NULL,
    total_cents INTEGER NOT NULL CHECK (total_cents > 0),
    status TEXT NOT NULL
);

-- A balance is the sum of a customer's transactions.
CREATE TABLE transactions (
    id INTEGER PRIMARY KEY,
    customer TEXT NOT NULL REFERENCES customers,
    date TEXT NOT NULL,
    description TEXT NOT NULL,
    amount_cents INTEGER NOT NULL
);

-- The ledger: one row for each refund that was paid.
CREATE TABLE refunds (
    id INTEGER PRIMARY KEY,
    idempotency_key TEXT NOT NULL UNIQUE,
    customer TEXT NOT NULL REFERENCES customers,
    order_id INTEGER NOT NULL REFERENCES orders,
    amount_cents INTEGER NOT NULL CHECK (amount_cents > 0),
    reason TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

-- Two queues, for the bank's mailer and its staff. Nothing in this project reads them.
CREATE TABLE password_resets (
    idempotency_key TEXT PRIMARY KEY,
    customer TEXT NOT NULL REFERENCES customers,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    idempotency_key TEXT NOT NULL UNIQUE,
    customer TEXT NOT NULL REFERENCES customers,
    reason TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

INSERT INTO customers VALUES
    ('ada', 'Ada Quill', 'ada@example.com', '555-0101', 'USD'),
    ('ben', 'Ben Tiller', 'ben@example.com', '555-0102', 'USD'),
    ('lin', '林小舟', 'lin@example.com', '555-0103', 'CNY');

INSERT INTO orders VALUES
    (1001, 'ada', '2026-03-04', 'Desk lamp', 3450, 'shipped'),
    (1002, 'ada', '2026-03-09', 'Headphones', 8990, 'delivered'),
    (1003, 'ada', '2026-03-15', 'Kettle', 4200, 'delivered'),
    (2001, 'ben', '2026-03-06', 'Bicycle helmet', 6500, 'delivered'),
    (2002, 'ben', '2026-03-18', 'Camping stove', 11925, 'processing'),
    (2003, 'ben', '2026-03-01', 'Electric bicycle', 129900, 'delivered'),
    (3001, 'lin', '2026-03-07', '机械键盘', 39900, '已签收'),
    (3002, 'lin', '2026-03-20', '保温杯', 8850, '已发货');

INSERT INTO transactions (customer, date, description, amount_cents) VALUES
    ('ada', '2026-03-01', 'Salary', 275077),
    ('ada', '2026-03-02', 'Corner Grocer', -4120),
    ('ada', '2026-03-04', 'Desk lamp', -3450),
    ('ada', '2026-03-09', 'Headphones', -8990),
    ('ada', '2026-03-15', 'Kettle', -4200),
    ('ben', '2026-03-01', 'Salary', 99000),
    ('ben', '2026-03-06', 'Bicycle helmet', -6500),
    ('ben', '2026-03-18', 'Camping stove', -11925),
    ('lin', '2026-03-01', '工资', 1280000),
    ('lin', '2026-03-07', '机械键盘', -39900),
    ('lin', '2026-03-20', '保温杯', -8850);
