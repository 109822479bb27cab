openapi: 3.0.3
info:
  title: seckill
  version: "1"
  license: {name: MIT}
  description: >-
    The order, inventory and payment services of a flash sale. An operation's tag names the service that serves it.
    A 2xx means committed. Money is a whole number of minor units. Statuses, kinds and error codes are open sets,
    and replies may gain fields. Unknown fields and parameters in a request are refused. A body has at most 64 KiB.
servers:
  - url: /
tags:
  - {name: inventory, description: Products and their stock.}
  - {name: order, description: "Buying, and the life of an order."}
  - {name: payment, description: Accounts and the ledger.}
  - {name: operations, description: Served by every instance of every service.}
security:
  - buyer: []
  - admin: []

paths:
  /v1/products:
    post:
      tags: [inventory]
      operationId: createProduct
      summary: Put a product on sale
      security: [{admin: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewProduct"}}}
      responses:
        "201": {$ref: "#/components/responses/Product"}
        "409":
          description: "`already_exists`."
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [inventory]
      operationId: listProducts
      summary: List the products
      security: []
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/Cursor"}]
      responses:
        "200":
          description: A page, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/ProductPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/products/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [inventory]
      operationId: getProduct
      summary: Get a product
      security: []
      responses:
        "200": {$ref: "#/components/responses/Product"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      tags: [inventory]
      operationId: editProduct
      summary: Change a product's terms
      description: A merge patch, in which null restores a default. Existing orders keep their terms.
      security: [{admin: []}]
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/ProductPatch"}}
          application/merge-patch+json: {schema: {$ref: "#/components/schemas/ProductPatch"}}
      responses:
        "200": {$ref: "#/components/responses/Product"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/products/{id}/restock:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [inventory]
      operationId: restock
      summary: Add stock, or take some back
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/RequiredKey"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Restock"}}}
      responses:
        "200": {$ref: "#/components/responses/Product"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/products/{id}/movements:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [inventory]
      operationId: listMovements
      summary: List the changes to a product's stock
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/Cursor"}]
      responses:
        "200":
          description: A page, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/MovementPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/seckill/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [order]
      operationId: seckill
      summary: Buy one unit of the product with this id
      description: For a buyer who has no live order of the product.
      parameters: [{$ref: "#/components/parameters/Key"}]
      responses:
        "201": {$ref: "#/components/responses/Order"}
        "409":
          description: "The first that applies of `already_ordered` (with `order_id`), `sale_not_open`, `sale_ended` and `sold_out`."
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders:
    post:
      tags: [order]
      operationId: placeOrder
      summary: Buy some units of a product
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewOrder"}}}
      responses:
        "201": {$ref: "#/components/responses/Order"}
        "409":
          description: "The first that applies of `sale_not_open`, `sale_ended`, `limit_reached` and `sold_out`."
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [order]
      operationId: listOrders
      summary: List one's own orders or, as an admin, everyone's
      parameters:
        - {name: product_id, in: query, schema: {type: string}}
        - {name: buyer_id, in: query, schema: {type: string}, description: Only an admin may name another buyer.}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/OrderStatus"}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/OrderPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [order]
      operationId: getOrder
      summary: Get an order
      responses:
        "200": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}/pay:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [order]
      operationId: payOrder
      summary: Pay an order from its buyer's account
      description: Safe to repeat. After `outcome_unknown` the order settles by itself, as paid or as pending.
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "409":
          description: "`insufficient_funds`, which leaves the order payable, or `order_closed`."
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [order]
      operationId: cancelOrder
      summary: Cancel an unpaid order and return its stock
      description: Safe to repeat.
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "409": {$ref: "#/components/responses/WrongStatus"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}/confirm:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [order]
      operationId: confirmOrder
      summary: Mark an order as paid elsewhere
      description: Safe to repeat with the same reference.
      security: [{admin: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Confirmation"}}}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "409": {$ref: "#/components/responses/WrongStatus"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/orders/{id}/refund:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [order]
      operationId: refundOrder
      summary: Return a paid order's stock, and whatever was charged to an account for it
      description: Safe to repeat. After `outcome_unknown` the refund finishes by itself.
      security: [{admin: []}]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "409": {$ref: "#/components/responses/WrongStatus"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reports:
    get:
      tags: [order]
      operationId: listReports
      summary: List the sales reports
      description: One for each product and period in which something happened, written 20 s after the period ends.
      security: [{admin: []}]
      parameters:
        - {name: product_id, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}, description: Only periods that end after it.}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReportPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/discrepancies:
    get:
      tags: [order]
      operationId: listDiscrepancies
      summary: List the orders that disagree with the ledger
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/Cursor"}]
      responses:
        "200":
          description: A page, oldest order first.
          content: {application/json: {schema: {$ref: "#/components/schemas/DiscrepancyPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/accounts:
    post:
      tags: [payment]
      operationId: openAccount
      summary: Open an account
      security: [{admin: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewAccount"}}}
      responses:
        "201": {$ref: "#/components/responses/Account"}
        "409":
          description: "`already_exists`."
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/accounts/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [payment]
      operationId: getAccount
      summary: Get an account
      description: The shop's own accounts are `shop/funding` and `shop/sales`; write the slash as `%2F`.
      responses:
        "200": {$ref: "#/components/responses/Account"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/accounts/{id}/deposits:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [payment]
      operationId: deposit
      summary: Bring money into an account from outside the ledger
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/RequiredKey"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Deposit"}}}
      responses:
        "201": {$ref: "#/components/responses/Transfer"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/accounts/{id}/entries:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [payment]
      operationId: listEntries
      summary: List an account's statement
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/Cursor"}]
      responses:
        "200":
          description: A page, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/EntryPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/transfers:
    post:
      tags: [payment]
      operationId: transfer
      summary: Move money from one's own account to another
      parameters: [{$ref: "#/components/parameters/RequiredKey"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewTransfer"}}}
      responses:
        "201": {$ref: "#/components/responses/Transfer"}
        "409":
          description: "`insufficient_funds`."
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/charges:
    post:
      tags: [payment]
      operationId: charge
      summary: Make one attempt to charge for an order
      description: Each attempt has one outcome for ever. A declined one is also a 201, with that status.
      security: [{orderService: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewCharge"}}}
      responses:
        "201": {$ref: "#/components/responses/Transfer"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [payment]
      operationId: listCharges
      summary: List the completed charges and refunds
      security: [{orderService: []}]
      parameters:
        - {name: order_id, in: query, schema: {type: array, items: {type: string}}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}, description: Inclusive.}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Time"}, description: Exclusive.}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/TransferPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/charges/{id}/refund:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [payment]
      operationId: refundCharge
      summary: Give a completed charge back, at most once
      security: [{orderService: []}]
      responses:
        "201": {$ref: "#/components/responses/Transfer"}
        default: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      tags: [operations]
      operationId: health
      summary: Whether the process is alive
      security: []
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}
  /readyz:
    get:
      tags: [operations]
      operationId: readiness
      summary: Whether the instance can take writes
      security: []
      responses:
        "200":
          description: It can, if need be in degraded mode.
          content: {application/json: {schema: {$ref: "#/components/schemas/Readiness"}}}
        "503":
          description: It cannot.
          content: {application/json: {schema: {$ref: "#/components/schemas/Readiness"}}}
  /metrics:
    get:
      tags: [operations]
      operationId: metrics
      summary: Prometheus metrics
      security: []
      responses:
        "200": {description: The text format., content: {text/plain: {schema: {type: string}}}}
  /openapi.json:
    get:
      tags: [operations]
      operationId: openAPI
      summary: This document
      security: []
      responses:
        "200": {description: OpenAPI 3., content: {application/json: {schema: {type: object}}}}

components:
  securitySchemes:
    buyer:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: >-
        HS256, with `sub`, `exp` and `"aud": "seckill"`. It reaches the orders and the account of its `sub`;
        anyone else's are `not_found`.
    admin: {type: http, scheme: bearer, bearerFormat: JWT, description: 'The same, with `"role": "admin"`.'}
    orderService: {type: http, scheme: bearer, bearerFormat: JWT, description: The token that the order service signs for itself.}

  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, schema: {type: string}, description: The `next_cursor` of the page before.}
    Key: {name: Idempotency-Key, in: header, schema: {$ref: "#/components/schemas/IdempotencyKey"}}
    RequiredKey: {name: Idempotency-Key, in: header, required: true, schema: {$ref: "#/components/schemas/IdempotencyKey"}}

  headers:
    Replayed: {description: Present if an earlier request with this key did the work., schema: {type: string, enum: ["true"]}}
    RequestID:
      required: true
      description: The request's own X-Request-Id, if it had one of up to 64 visible ASCII characters; otherwise a new one.
      schema: {type: string}

  responses:
    Product:
      description: The product as it is now.
      headers: {Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}, X-Request-Id: {$ref: "#/components/headers/RequestID"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}
    Order:
      description: The order as it is now.
      headers: {Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}, X-Request-Id: {$ref: "#/components/headers/RequestID"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Transfer:
      description: The transfer.
      headers: {Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}, X-Request-Id: {$ref: "#/components/headers/RequestID"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Transfer"}}}
    Account:
      description: The account.
      headers: {X-Request-Id: {$ref: "#/components/headers/RequestID"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
    WrongStatus:
      description: "`order_closed`: the order's status rules this out. `payment_in_progress`: try again in a few seconds."
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Problem:
      description: |
        - 400, 405, 413, 422: `invalid_request`
        - 401: `unauthorized`
        - 403: `forbidden`
        - 404: `not_found`
        - 422: `idempotency_mismatch`
        - 429: `rate_limited`
        - 500: `internal`
        - 503: `busy` (nothing was done), `outcome_unknown` (repeat it with the same key)
      headers:
        Retry-After: {description: "Seconds, with 429 and 503.", schema: {type: integer, minimum: 1}}
        X-Request-Id: {$ref: "#/components/headers/RequestID"}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    ID:
      type: string
      minLength: 1
      maxLength: 128
      description: Case-sensitive; up to 128 bytes of UTF-8 without control characters, slashes or surrounding space; not `.` or `..`.
    IdempotencyKey:
      type: string
      description: Up to 255 bytes, bare or quoted. It is scoped to the caller and kept as long as what it made. A refusal is not remembered.
    Money: {type: integer, format: int64, minimum: 0, maximum: 1000000000000000}
    Amount: {type: integer, format: int64, minimum: 1, maximum: 1000000000000000}
    Units: {type: integer, format: int64, minimum: 0, maximum: 1000000000000}
    Count: {type: integer, format: int64, minimum: 0}
    Name: {type: string, minLength: 1, maxLength: 512, description: One line of up to 512 bytes.}
    Time: {type: string, format: date-time, description: "RFC 3339 with an offset, kept to the microsecond. Replies are in UTC."}
    NextCursor: {type: string, minLength: 1, description: Absent on the last page.}

    NewProduct:
      type: object
      additionalProperties: false
      required: [id, name, price, stock]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        price: {$ref: "#/components/schemas/Money"}
        stock: {$ref: "#/components/schemas/Units"}
        per_buyer_limit: {$ref: "#/components/schemas/BuyerLimit"}
        hold_seconds: {$ref: "#/components/schemas/HoldSeconds"}
        sale_starts_at: {$ref: "#/components/schemas/SaleTime"}
        sale_ends_at: {$ref: "#/components/schemas/SaleTime"}
    ProductPatch:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: "#/components/schemas/Name"}
        price: {$ref: "#/components/schemas/Money"}
        per_buyer_limit: {$ref: "#/components/schemas/BuyerLimit"}
        hold_seconds: {$ref: "#/components/schemas/HoldSeconds"}
        sale_starts_at: {$ref: "#/components/schemas/SaleTime"}
        sale_ends_at: {$ref: "#/components/schemas/SaleTime"}
    BuyerLimit:
      {type: integer, format: int64, nullable: true, minimum: 0, maximum: 1000000000000, default: 1,
       description: The most units in one buyer's live orders; 0 is no limit.}
    HoldSeconds:
      {type: integer, nullable: true, minimum: 1, maximum: 31536000, default: 900, description: How long an unpaid order keeps its stock.}
    SaleTime:
      {type: string, format: date-time, nullable: true, description: The sale includes its start and excludes its end. Null is no bound.}
    Restock:
      type: object
      additionalProperties: false
      required: [quantity]
      properties:
        quantity:
          {type: integer, format: int64, minimum: -1000000000000, maximum: 1000000000000,
           description: Not 0. A negative one may take the stock down to zero.}
    Product:
      type: object
      required: [id, name, price, stock, per_buyer_limit, hold_seconds, created_at]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        price: {$ref: "#/components/schemas/Money"}
        stock: {type: integer, format: int64, minimum: 0, description: What can still be bought.}
        per_buyer_limit: {$ref: "#/components/schemas/Units"}
        hold_seconds: {type: integer, minimum: 1}
        sale_starts_at: {$ref: "#/components/schemas/Time"}
        sale_ends_at: {$ref: "#/components/schemas/Time"}
        created_at: {$ref: "#/components/schemas/Time"}
    Movement:
      type: object
      required: [kind, reference, quantity, stock_after, version, lock_token, instance, created_at]
      properties:
        kind: {type: string, x-extensible-enum: [order, cancel, expire, refund, restock]}
        reference: {type: string, description: The id of the order or the restock.}
        quantity: {type: integer, format: int64, description: Negative when stock left.}
        stock_after: {$ref: "#/components/schemas/Count"}
        version: {type: integer, format: int64, description: The product's version after this.}
        lock_token:
          {type: string, pattern: "^[0-9]+$", description: 'The writer''s fencing token, too large for a JSON number; "0" without the lock store.'}
        instance: {type: string, description: The writer.}
        created_at: {$ref: "#/components/schemas/Time"}

    NewOrder:
      type: object
      additionalProperties: false
      required: [product_id, quantity]
      properties:
        product_id: {$ref: "#/components/schemas/ID"}
        quantity: {type: integer, format: int64, minimum: 1, maximum: 1000000000000}
    Confirmation:
      type: object
      additionalProperties: false
      required: [reference]
      properties:
        reference: {type: string, minLength: 1, maxLength: 255, description: "The outside payment's id, in up to 255 bytes."}
    OrderStatus:
      type: string
      description: An order is live, and holds its stock, while pending, paying or paid.
      x-extensible-enum: [pending, paying, paid, cancelled, expired, refunding, refunded]
    Order:
      type: object
      required: [id, product_id, buyer_id, quantity, amount, status, created_at, expires_at]
      properties:
        id: {type: string}
        product_id: {$ref: "#/components/schemas/ID"}
        buyer_id: {$ref: "#/components/schemas/ID"}
        quantity: {$ref: "#/components/schemas/Units"}
        amount: {$ref: "#/components/schemas/Money"}
        status: {$ref: "#/components/schemas/OrderStatus"}
        created_at: {$ref: "#/components/schemas/Time"}
        expires_at: {$ref: "#/components/schemas/Time"}
        paid_at: {$ref: "#/components/schemas/Time"}
        paid_by: {type: string, description: Who paid or confirmed it.}
        charge_id: {type: string, description: "The transfer, if it was paid from an account."}
        reference: {type: string, description: "The outside payment, if it was confirmed."}
        closed_at: {$ref: "#/components/schemas/Time"}
        closed_by: {type: string, description: "Who cancelled or refunded it, or `shop/expiry`."}
        refund_id: {type: string, description: The transfer that gave the charge back.}
    Report:
      type: object
      required: [product_id, starts_at, ends_at, orders, units, paid, cancelled, expired, refunded, revenue]
      description: Each event counts in the period in which it happened.
      properties:
        product_id: {$ref: "#/components/schemas/ID"}
        starts_at: {$ref: "#/components/schemas/Time"}
        ends_at: {$ref: "#/components/schemas/Time"}
        orders: {$ref: "#/components/schemas/Count"}
        units: {$ref: "#/components/schemas/Count"}
        paid: {$ref: "#/components/schemas/Count"}
        cancelled: {$ref: "#/components/schemas/Count"}
        expired: {$ref: "#/components/schemas/Count"}
        refunded: {$ref: "#/components/schemas/Count"}
        revenue: {type: integer, format: int64, description: Paid less refunded.}
    Discrepancy:
      type: object
      required: [order_id, expected, charged, found_at]
      properties:
        order_id: {type: string}
        expected: {type: integer, format: int64, description: The net charge that the order calls for.}
        charged: {type: integer, format: int64, description: The net charge in the ledger.}
        found_at: {$ref: "#/components/schemas/Time"}

    NewAccount:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        balance: {$ref: "#/components/schemas/Money"}
    Deposit:
      type: object
      additionalProperties: false
      required: [amount]
      properties:
        amount: {$ref: "#/components/schemas/Amount"}
    NewTransfer:
      type: object
      additionalProperties: false
      required: [from, to, amount]
      properties:
        from: {$ref: "#/components/schemas/ID"}
        to: {$ref: "#/components/schemas/ID"}
        amount: {$ref: "#/components/schemas/Amount"}
    NewCharge:
      type: object
      additionalProperties: false
      required: [order_id, attempt, from, amount]
      properties:
        order_id: {type: string, minLength: 1, maxLength: 26}
        attempt: {type: integer, format: int64, minimum: 1}
        from: {$ref: "#/components/schemas/ID"}
        amount: {$ref: "#/components/schemas/Amount"}
    Account:
      type: object
      required: [id, balance]
      properties:
        id: {type: string}
        balance: {type: integer, format: int64, description: Negative only for `shop/funding`.}
    TransferKind: {type: string, x-extensible-enum: [opening, deposit, transfer, charge, refund]}
    Transfer:
      type: object
      required: [id, kind, status, from, to, amount, created_at]
      properties:
        id: {type: string}
        kind: {$ref: "#/components/schemas/TransferKind"}
        status: {type: string, x-extensible-enum: [completed, declined], description: Only a charge can be declined.}
        from: {type: string}
        to: {type: string}
        amount: {$ref: "#/components/schemas/Amount"}
        order_id: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
    Entry:
      type: object
      required: [transfer_id, kind, amount, counterparty, created_at]
      properties:
        transfer_id: {type: string}
        kind: {$ref: "#/components/schemas/TransferKind"}
        amount: {type: integer, format: int64, description: Negative for a debit.}
        counterparty: {type: string}
        order_id: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}

    Readiness:
      type: object
      required: [status, database, lock_store]
      properties:
        status: {type: string, x-extensible-enum: [ready, degraded, unavailable]}
        database: {type: string, enum: [up, down]}
        lock_store: {type: string, enum: [up, down]}
    Problem:
      type: object
      description: RFC 9457.
      required: [type, title, status, code, detail, request_id]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          x-extensible-enum:
            [invalid_request, idempotency_mismatch, unauthorized, forbidden, not_found, already_exists, already_ordered, sale_not_open,
             sale_ended, limit_reached, sold_out, order_closed, payment_in_progress, insufficient_funds, rate_limited, busy,
             outcome_unknown, internal]
        detail: {type: string, minLength: 1, description: Names the field or the cause.}
        order_id: {type: string, description: "With `already_ordered`, the buyer's live order."}
        request_id: {type: string}
    ProductPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Product"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
    MovementPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Movement"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
    OrderPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Order"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
    ReportPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Report"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
    DiscrepancyPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Discrepancy"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
    TransferPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Transfer"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
    EntryPage:
      type: object
      required: [items]
      properties:
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Entry"}}
        next_cursor: {$ref: "#/components/schemas/NextCursor"}
