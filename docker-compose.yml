# The whole shop on one machine, behind http://127.0.0.1:8080. See docs/operations.md.
name: seckill

x-seckill: &seckill
  build: .
  # The password is read at start, so it is in neither this file nor `docker inspect`.
  entrypoint:
    - sh
    - -ec
    - |
      password=$$(cat /secrets/mysql-password)
      export SECKILL_DB="mysql://seckill:$$password@mysql:3306/seckill"
      exec seckill "$$@"
    - seckill
  volumes: ["secrets:/secrets:ro"]
  read_only: true
  cap_drop: [ALL]

x-service: &service
  <<: *seckill
  expose: ["8080"]
  restart: unless-stopped
  stop_grace_period: 50s # a drain waits up to 46 s for the requests that were accepted
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 5s
    timeout: 3s
    start_period: 60s

x-order: &order
  <<: *service
  command: [serve, order]
  depends_on: &mysql-and-redis
    mysql: {condition: service_healthy}
    redis: {condition: service_healthy}

# Order and inventory write the same products, so they must use the same lock store.
x-shop-environment: &shop
  SECKILL_LISTEN: 0.0.0.0:8080
  SECKILL_SECRET_FILE: /secrets/signing-key
  SECKILL_LOCK: redis://redis:6379

x-order-environment: &order-environment
  <<: *shop
  SECKILL_PAYMENT: http://gateway:8090

x-payment: &payment
  <<: *service
  command: [serve, payment]
  depends_on:
    mysql: {condition: service_healthy}
    zookeeper: {condition: service_healthy}

x-payment-environment: &payment-environment
  SECKILL_LISTEN: 0.0.0.0:8080
  SECKILL_SECRET_FILE: /secrets/signing-key
  SECKILL_LOCK: zk://zookeeper:2181/seckill

services:
  gateway:
    image: nginx:1.28-alpine
    entrypoint: [nginx, -e, stderr, -c, /etc/nginx/nginx.conf]
    user: nginx
    ports: ["127.0.0.1:${SECKILL_PORT:-8080}:8080"]
    expose: ["8080", "8090"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    ulimits: {nofile: 33000}
    cpu_shares: 8192 # on a busy host, about as much as the whole shop, so that refusals stay quick
    restart: unless-stopped
    stop_grace_period: 50s
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 5s
      timeout: 3s
    depends_on:
      # nginx looks names up once, so it restarts when an instance is replaced.
      order-1: &upstream {condition: service_healthy, restart: true}
      order-2: *upstream
      order-3: *upstream
      inventory: *upstream
      payment-1: *upstream
      payment-2: *upstream

  order-1:
    <<: *order
    environment: {<<: *order-environment, SECKILL_INSTANCE: order-1}
  order-2:
    <<: *order
    environment: {<<: *order-environment, SECKILL_INSTANCE: order-2}
  order-3:
    <<: *order
    environment: {<<: *order-environment, SECKILL_INSTANCE: order-3}

  inventory:
    <<: *service
    command: [serve, inventory]
    environment: {<<: *shop, SECKILL_INSTANCE: inventory}
    depends_on: *mysql-and-redis

  payment-1:
    <<: *payment
    environment: {<<: *payment-environment, SECKILL_INSTANCE: payment-1}
  payment-2:
    <<: *payment
    environment: {<<: *payment-environment, SECKILL_INSTANCE: payment-2}

  # Runs only on request: docker compose run --rm --build audit
  audit:
    <<: *seckill
    command: [audit]
    profiles: [tools]

  # Makes each secret on the first start, and keeps it ever after.
  secrets:
    image: alpine:3.23
    network_mode: none
    volumes: ["secrets:/secrets"]
    entrypoint:
      - sh
      - -ec
      - |
        generate() {
          [ -s "/secrets/$$1" ] && return
          od -An -tx1 -N32 /dev/urandom | tr -d ' \n' > /secrets/draft
          chmod "$$2" /secrets/draft
          mv /secrets/draft "/secrets/$$1"
        }
        generate signing-key 644
        generate mysql-password 644
        generate mysql-root-password 600

  mysql:
    image: mysql:8.4
    command: [--innodb-buffer-pool-size=512M, --max-connections=500]
    environment:
      MYSQL_DATABASE: seckill
      MYSQL_USER: seckill
      MYSQL_PASSWORD_FILE: /secrets/mysql-password
      MYSQL_ROOT_PASSWORD_FILE: /secrets/mysql-root-password
      MYSQL_ROOT_HOST: localhost
    expose: ["3306"]
    volumes: ["mysql:/var/lib/mysql", "secrets:/secrets:ro"]
    restart: unless-stopped
    stop_grace_period: 60s
    healthcheck:
      # Over TCP, which the image's temporary first-start server does not listen on.
      test: [CMD, mysqladmin, --no-defaults, --host=127.0.0.1, --port=3306, ping]
      interval: 5s
      timeout: 3s
      start_period: 3m
    depends_on:
      secrets: {condition: service_completed_successfully}

  redis:
    image: redis:7.4-alpine
    # Eviction would delete held locks.
    command: [--appendonly, "yes", --maxmemory-policy, noeviction]
    expose: ["6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, -e, -h, 127.0.0.1, -p, "6379", ping]
      interval: 5s
      timeout: 3s
      start_period: 30s

  zookeeper:
    image: zookeeper:3.9
    environment:
      ZOO_ADMINSERVER_ENABLED: "false"
      ZOO_AUTOPURGE_PURGEINTERVAL: "1" # hours; by default its logs grow for ever
    expose: ["2181"]
    volumes: ["zookeeper-data:/data", "zookeeper-log:/datalog"]
    restart: unless-stopped
    healthcheck:
      # The port opens before the server serves; only then does it name its mode.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/2181 && echo srvr >&3 && grep -q ^Mode: <&3"]
      interval: 5s
      timeout: 3s
      start_period: 60s

volumes:
  secrets:
  mysql:
  redis:
  zookeeper-data:
  zookeeper-log:
