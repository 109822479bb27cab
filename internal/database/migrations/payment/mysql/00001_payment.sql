-- Ids and times follow the shop's tables: exact bytes, and Unix microseconds.

-- +goose Up
CREATE TABLE IF NOT EXISTS accounts (
    id         VARBINARY(128) NOT NULL PRIMARY KEY,
    balance    BIGINT         NOT NULL,
    version    BIGINT         NOT NULL, -- raised by debits only
    created_at BIGINT         NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS transfers (
    id              VARBINARY(26)  NOT NULL PRIMARY KEY, -- a ULID
    kind            VARBINARY(16)  NOT NULL, -- opening, deposit, transfer, charge, refund
    status          VARBINARY(16)  NOT NULL, -- completed; a charge may be declined, and then has no entries
    caller          VARBINARY(128) NOT NULL,
    idempotency_key VARBINARY(255) NOT NULL,
    from_id         VARBINARY(128) NOT NULL,
    to_id           VARBINARY(128) NOT NULL,
    amount          BIGINT         NOT NULL,
    order_id        VARBINARY(26),           -- of a charge or a refund
    lock_token      BIGINT         NOT NULL,
    created_at      BIGINT         NOT NULL,
    UNIQUE KEY transfers_by_key (caller, idempotency_key),
    KEY transfers_by_order (order_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS entries (
    account_id  VARBINARY(128) NOT NULL,
    transfer_id VARBINARY(26)  NOT NULL,
    amount      BIGINT         NOT NULL, -- negative for a debit
    PRIMARY KEY (account_id, transfer_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

INSERT IGNORE INTO accounts VALUES ('shop/funding', 0, 0, 0), ('shop/sales', 0, 0, 0);
