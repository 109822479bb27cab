-- The same tables as for MySQL, where the columns are explained.

-- +goose Up
CREATE TABLE accounts (
    id         TEXT    NOT NULL PRIMARY KEY,
    balance    INTEGER NOT NULL,
    version    INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE transfers (
    id              TEXT    NOT NULL PRIMARY KEY,
    kind            TEXT    NOT NULL,
    status          TEXT    NOT NULL,
    caller          TEXT    NOT NULL,
    idempotency_key TEXT    NOT NULL,
    from_id         TEXT    NOT NULL,
    to_id           TEXT    NOT NULL,
    amount          INTEGER NOT NULL,
    order_id        TEXT,
    lock_token      INTEGER NOT NULL,
    created_at      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX transfers_by_key ON transfers (caller, idempotency_key);
CREATE INDEX transfers_by_order ON transfers (order_id);

CREATE TABLE entries (
    account_id  TEXT    NOT NULL,
    transfer_id TEXT    NOT NULL,
    amount      INTEGER NOT NULL,
    PRIMARY KEY (account_id, transfer_id)
) STRICT, WITHOUT ROWID;

INSERT INTO accounts VALUES ('shop/funding', 0, 0, 0), ('shop/sales', 0, 0, 0);
