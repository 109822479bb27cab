-- Ids are VARBINARY because every text collation that MySQL and MariaDB share
-- equates some different strings, which would make one row of two locks.
-- Times are microseconds since the Unix epoch, so no zone setting can move them.
-- DDL is not transactional here: IF NOT EXISTS lets an interrupted run resume.

-- +goose Up
CREATE TABLE IF NOT EXISTS products (
    id              VARBINARY(128) NOT NULL PRIMARY KEY,
    serial          VARBINARY(26)  NOT NULL, -- a ULID: the order of creation
    name            VARCHAR(512)   NOT NULL,
    price           BIGINT         NOT NULL,
    initial_stock   BIGINT         NOT NULL,
    stock           BIGINT         NOT NULL,
    per_buyer_limit BIGINT         NOT NULL,
    hold_seconds    BIGINT         NOT NULL,
    sale_starts_at  BIGINT,
    sale_ends_at    BIGINT,
    version         BIGINT         NOT NULL,
    created_at      BIGINT         NOT NULL,
    UNIQUE KEY products_by_age (serial)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS movements (
    product_id  VARBINARY(128) NOT NULL,
    version     BIGINT         NOT NULL, -- of the product, after this movement
    reference   VARBINARY(26)  NOT NULL, -- the order or the restock
    kind        VARBINARY(16)  NOT NULL, -- order, cancel, expire, refund, restock
    quantity    BIGINT         NOT NULL, -- signed change of the stock
    stock_after BIGINT         NOT NULL,
    lock_token  BIGINT         NOT NULL,
    instance    VARBINARY(128) NOT NULL,
    read_at     BIGINT         NOT NULL, -- when the stock had been read
    created_at  BIGINT         NOT NULL, -- when the write was sent
    PRIMARY KEY (product_id, version, reference)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS restocks (
    caller          VARBINARY(128) NOT NULL,
    idempotency_key VARBINARY(255) NOT NULL,
    id              VARBINARY(26)  NOT NULL,
    product_id      VARBINARY(128) NOT NULL,
    quantity        BIGINT         NOT NULL,
    PRIMARY KEY (caller, idempotency_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS orders (
    id                VARBINARY(26)  NOT NULL PRIMARY KEY, -- a ULID
    product_id        VARBINARY(128) NOT NULL,
    buyer_id          VARBINARY(128) NOT NULL,
    idempotency_key   VARBINARY(255),
    seckill           BOOLEAN        NOT NULL,
    quantity          BIGINT         NOT NULL,
    amount            BIGINT         NOT NULL,
    buyer_limit       BIGINT         NOT NULL, -- the product's limit when it was placed; 0 is none
    placed_version    BIGINT         NOT NULL, -- the version of its movement
    status            VARBINARY(16)  NOT NULL,
    created_at        BIGINT         NOT NULL,
    expires_at        BIGINT         NOT NULL,
    updated_at        BIGINT         NOT NULL,
    payment_attempt   BIGINT         NOT NULL DEFAULT 0,
    paid_at           BIGINT,
    paid_by           VARBINARY(128),
    charge_id         VARBINARY(26),           -- paid from an account
    payment_reference VARBINARY(255),          -- paid elsewhere
    closed_at         BIGINT,
    closed_by         VARBINARY(128),
    refund_id         VARBINARY(26),
    UNIQUE KEY orders_by_key (buyer_id, idempotency_key),
    KEY orders_by_buyer (buyer_id, product_id),
    KEY orders_by_product (product_id),
    KEY orders_by_status (status, expires_at),
    KEY orders_by_change (updated_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS job_ticks (
    id      VARBINARY(64) NOT NULL PRIMARY KEY, -- the job's name
    version BIGINT        NOT NULL -- the time of the last tick that was run
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS sales_reports (
    id           VARBINARY(26)  NOT NULL PRIMARY KEY,
    product_id   VARBINARY(128) NOT NULL,
    starts_at    BIGINT         NOT NULL,
    ends_at      BIGINT         NOT NULL,
    orders       BIGINT         NOT NULL,
    units        BIGINT         NOT NULL,
    paid         BIGINT         NOT NULL,
    cancelled    BIGINT         NOT NULL,
    expired      BIGINT         NOT NULL,
    refunded     BIGINT         NOT NULL,
    revenue      BIGINT         NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS discrepancies (
    order_id VARBINARY(26) NOT NULL PRIMARY KEY,
    expected BIGINT        NOT NULL, -- net charge, by the order
    charged  BIGINT        NOT NULL, -- net charge, by the ledger
    found_at BIGINT        NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
