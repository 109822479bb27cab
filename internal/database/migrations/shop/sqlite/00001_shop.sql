-- The same tables as for MySQL, where the columns are explained.

-- +goose Up
CREATE TABLE products (
    id              TEXT    NOT NULL PRIMARY KEY,
    serial          TEXT    NOT NULL,
    name            TEXT    NOT NULL,
    price           INTEGER NOT NULL,
    initial_stock   INTEGER NOT NULL,
    stock           INTEGER NOT NULL,
    per_buyer_limit INTEGER NOT NULL,
    hold_seconds    INTEGER NOT NULL,
    sale_starts_at  INTEGER,
    sale_ends_at    INTEGER,
    version         INTEGER NOT NULL,
    created_at      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX products_by_age ON products (serial);

CREATE TABLE movements (
    product_id  TEXT    NOT NULL,
    version     INTEGER NOT NULL,
    reference   TEXT    NOT NULL,
    kind        TEXT    NOT NULL,
    quantity    INTEGER NOT NULL,
    stock_after INTEGER NOT NULL,
    lock_token  INTEGER NOT NULL,
    instance    TEXT    NOT NULL,
    read_at     INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    PRIMARY KEY (product_id, version, reference)
) STRICT, WITHOUT ROWID;

CREATE TABLE restocks (
    caller          TEXT    NOT NULL,
    idempotency_key TEXT    NOT NULL,
    id              TEXT    NOT NULL,
    product_id      TEXT    NOT NULL,
    quantity        INTEGER NOT NULL,
    PRIMARY KEY (caller, idempotency_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE orders (
    id                TEXT    NOT NULL PRIMARY KEY,
    product_id        TEXT    NOT NULL,
    buyer_id          TEXT    NOT NULL,
    idempotency_key   TEXT,
    seckill           INTEGER NOT NULL,
    quantity          INTEGER NOT NULL,
    amount            INTEGER NOT NULL,
    buyer_limit       INTEGER NOT NULL,
    placed_version    INTEGER NOT NULL,
    status            TEXT    NOT NULL,
    created_at        INTEGER NOT NULL,
    expires_at        INTEGER NOT NULL,
    updated_at        INTEGER NOT NULL,
    payment_attempt   INTEGER NOT NULL DEFAULT 0,
    paid_at           INTEGER,
    paid_by           TEXT,
    charge_id         TEXT,
    payment_reference TEXT,
    closed_at         INTEGER,
    closed_by         TEXT,
    refund_id         TEXT
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX orders_by_key ON orders (buyer_id, idempotency_key);
CREATE INDEX orders_by_buyer ON orders (buyer_id, product_id);
CREATE INDEX orders_by_product ON orders (product_id);
CREATE INDEX orders_by_status ON orders (status, expires_at);
CREATE INDEX orders_by_change ON orders (updated_at);

CREATE TABLE job_ticks (
    id      TEXT    NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sales_reports (
    id           TEXT    NOT NULL PRIMARY KEY,
    product_id   TEXT    NOT NULL,
    starts_at    INTEGER NOT NULL,
    ends_at      INTEGER NOT NULL,
    orders       INTEGER NOT NULL,
    units        INTEGER NOT NULL,
    paid         INTEGER NOT NULL,
    cancelled    INTEGER NOT NULL,
    expired      INTEGER NOT NULL,
    refunded     INTEGER NOT NULL,
    revenue      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE discrepancies (
    order_id TEXT    NOT NULL PRIMARY KEY,
    expected INTEGER NOT NULL,
    charged  INTEGER NOT NULL,
    found_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
