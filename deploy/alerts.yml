# docs/operations.md says what each alert means and what to do about it.
groups:
  - name: seckill
    rules:
      - alert: SeckillInstanceDown
        expr: up{job="seckill"} == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}

      - alert: SeckillDatabaseDown
        expr: seckill_database_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach the database."}

      - alert: SeckillDegraded
        expr: seckill_degraded == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is working without its lock store."}

      - alert: SeckillLockStoreDown
        expr: seckill_lock_store_up == 0 unless seckill_degraded == 1
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} refuses writes until its lock store is back."}

      - alert: SeckillLocksLost
        expr: increase(lockkit_losses_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} lost a lock while it held it."}

      # In degraded mode, refusals are the fence doing the lock's job.
      - alert: SeckillFenceRefusing
        expr: sum(rate(seckill_fence_refusals_total[2m])) > 1 unless sum(seckill_degraded) > 0
        for: 3m
        labels: {severity: warning}
        annotations: {summary: "Writers of one row are not excluding each other."}

      - alert: SeckillTurningRequestsAway
        expr: sum(rate(seckill_requests_total{status="503"}[1m])) / sum(rate(seckill_requests_total[1m])) > 0.01
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of requests get 503."}

      # The gateway's refusals are in no metric. Seconds spent in each second are the number that wait.
      - alert: SeckillPurchasesPilingUp
        expr: sum(rate(seckill_request_duration_seconds_sum{route=~"POST /v1/orders|POST /v1/seckill/:id"}[1m])) > 2000
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanize }} purchases wait, which is near the gateway's limit."}

      # The series appears with the first error, which increase alone would not count.
      - alert: SeckillInternalErrors
        expr: |
          increase(seckill_requests_total{status="500"}[5m]) > 0
            or (seckill_requests_total{status="500"} unless seckill_requests_total offset 5m)
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} answered {{ $labels.route }} with 500."}

      - alert: SeckillSlowPurchases
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(seckill_request_duration_seconds_bucket{route=~"POST /v1/orders|POST /v1/seckill/:id"}[2m])
          )) > 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "One purchase in a hundred takes over a second."}

      - alert: SeckillJobFailing
        expr: sum by (task) (rate(seckill_job_runs_total{outcome="failed"}[1m])) > 0
        for: 3m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.task }} job keeps failing."}

      - alert: SeckillExpiryStalled
        expr: absent(sum(rate(seckill_job_runs_total{task="expiry", outcome="ok"}[1m])) > 0)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Unpaid orders are not being expired."}

      - alert: SeckillLedgerDiscrepancy
        expr: increase(seckill_discrepancies_total[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "An order and the ledger disagree."}
