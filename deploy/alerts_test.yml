# For `promtool test rules`. An entry without exp_alerts expects silence.
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: an instance stops answering
    interval: 15s
    input_series:
      - {series: 'up{job="seckill", instance="order-1"}', values: 1x8 0x20}
    alert_rule_test:
      - {alertname: SeckillInstanceDown, eval_time: 3m}
      - alertname: SeckillInstanceDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, severity: warning}
            exp_annotations: {summary: "order-1 does not answer."}

  - name: the database blinks, and later goes away
    interval: 15s
    input_series:
      - {series: 'seckill_database_up{job="seckill", instance="order-1"}', values: 1 0 1x6 0x20}
    alert_rule_test:
      - {alertname: SeckillDatabaseDown, eval_time: 15s}
      - alertname: SeckillDatabaseDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, severity: critical}
            exp_annotations: {summary: "order-1 cannot reach the database."}

  - name: degraded mode is one warning, not three alerts
    interval: 15s
    input_series:
      - {series: 'seckill_lock_store_up{job="seckill", instance="order-1"}', values: 1x4 0x40}
      - {series: 'seckill_degraded{job="seckill", instance="order-1"}', values: 0x4 1x40}
      - {series: 'seckill_fence_refusals_total{job="seckill", instance="order-1"}', values: 0+300x44}
    alert_rule_test:
      - {alertname: SeckillDegraded, eval_time: 2m}
      - alertname: SeckillDegraded
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, severity: warning}
            exp_annotations: {summary: "order-1 is working without its lock store."}
      - {alertname: SeckillLockStoreDown, eval_time: 8m}
      - {alertname: SeckillFenceRefusing, eval_time: 8m}

  - name: an instance that may not degrade loses its lock store
    interval: 15s
    input_series:
      - {series: 'seckill_lock_store_up{job="seckill", instance="order-1"}', values: 1x4 0x20}
      - {series: 'seckill_degraded{job="seckill", instance="order-1"}', values: 0x24}
    alert_rule_test:
      - alertname: SeckillLockStoreDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, severity: critical}
            exp_annotations: {summary: "order-1 refuses writes until its lock store is back."}
      - {alertname: SeckillDegraded, eval_time: 5m}

  - name: one lock is lost
    interval: 15s
    input_series:
      - {series: 'lockkit_losses_total{job="seckill", instance="order-1"}', values: 0x4 1x40}
    alert_rule_test:
      - {alertname: SeckillLocksLost, eval_time: 1m}
      - alertname: SeckillLocksLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, severity: warning}
            exp_annotations: {summary: "order-1 lost a lock while it held it."}
      - {alertname: SeckillLocksLost, eval_time: 8m}

  - name: the fence refuses although the lock store is up
    interval: 15s
    input_series:
      - {series: 'seckill_degraded{job="seckill", instance="order-1"}', values: 0x60}
      - {series: 'seckill_fence_refusals_total{job="seckill", instance="order-1"}', values: 0+1x20 20+300x40}
    alert_rule_test:
      - {alertname: SeckillFenceRefusing, eval_time: 5m}
      - alertname: SeckillFenceRefusing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Writers of one row are not excluding each other."}

  - name: selling out is not an overload
    interval: 15s
    input_series:
      - {series: 'seckill_requests_total{job="seckill", instance="order-1", status="409"}', values: 0+900x40}
      - {series: 'seckill_requests_total{job="seckill", instance="order-1", status="503"}', values: 0+1x20 120+100x19}
    alert_rule_test:
      - {alertname: SeckillTurningRequestsAway, eval_time: 5m}
      - alertname: SeckillTurningRequestsAway
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "10% of requests get 503."}

  - name: purchases pile up on all instances together
    interval: 15s
    input_series:
      - {series: 'seckill_request_duration_seconds_sum{job="seckill", instance="order-1", route="POST /v1/orders"}', values: 0+22500x40}
      - {series: 'seckill_request_duration_seconds_sum{job="seckill", instance="order-2", route="POST /v1/seckill/:id"}', values: 0x20 0+18000x19}
    alert_rule_test:
      - {alertname: SeckillPurchasesPilingUp, eval_time: 5m}
      - alertname: SeckillPurchasesPilingUp
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "2.7k purchases wait, which is near the gateway's limit."}

  - name: the first internal error counts, and so does a later one
    interval: 15s
    input_series:
      - {series: 'seckill_requests_total{job="seckill", instance="order-1", route="POST /v1/orders", status="500"}', values: _x8 1x40 2x20}
    alert_rule_test:
      - alertname: SeckillInternalErrors
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, route: POST /v1/orders, status: "500", severity: warning}
            exp_annotations: {summary: "order-1 answered POST /v1/orders with 500."}
      - {alertname: SeckillInternalErrors, eval_time: 10m}
      - alertname: SeckillInternalErrors
        eval_time: 13m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, route: POST /v1/orders, status: "500", severity: warning}
            exp_annotations: {summary: "order-1 answered POST /v1/orders with 500."}

  - name: purchases become slow
    interval: 15s
    input_series:
      - {series: 'seckill_request_duration_seconds_bucket{job="seckill", instance="order-1", route="POST /v1/seckill/:id", le="0.512"}', values: 0+100x20 2090+90x30}
      - {series: 'seckill_request_duration_seconds_bucket{job="seckill", instance="order-1", route="POST /v1/seckill/:id", le="2.048"}', values: 0+100x51}
      - {series: 'seckill_request_duration_seconds_bucket{job="seckill", instance="order-1", route="POST /v1/seckill/:id", le="+Inf"}', values: 0+100x51}
    alert_rule_test:
      - {alertname: SeckillSlowPurchases, eval_time: 5m}
      - alertname: SeckillSlowPurchases
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One purchase in a hundred takes over a second."}

  - name: a job fails once, and later keeps failing
    interval: 15s
    input_series:
      - {series: 'seckill_job_runs_total{job="seckill", instance="order-1", task="settlement", outcome="failed"}', values: 0 1x19 16+15x30}
    alert_rule_test:
      - {alertname: SeckillJobFailing, eval_time: 4m}
      - alertname: SeckillJobFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {task: settlement, severity: warning}
            exp_annotations: {summary: "The settlement job keeps failing."}

  - name: expiry stops, and then its series goes too
    interval: 15s
    input_series:
      - {series: 'seckill_job_runs_total{job="seckill", instance="order-1", task="expiry", outcome="ok"}', values: 0+15x20 300x20}
    alert_rule_test:
      - {alertname: SeckillExpiryStalled, eval_time: 5m}
      - alertname: SeckillExpiryStalled
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Unpaid orders are not being expired."}
      - alertname: SeckillExpiryStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Unpaid orders are not being expired."}

  - name: reconciliation finds a discrepancy
    interval: 15s
    input_series:
      - {series: 'seckill_discrepancies_total{job="seckill", instance="order-1"}', values: 0x4 1x200}
    alert_rule_test:
      - {alertname: SeckillLedgerDiscrepancy, eval_time: 1m}
      - alertname: SeckillLedgerDiscrepancy
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: seckill, instance: order-1, severity: critical}
            exp_annotations: {summary: "An order and the ledger disagree."}
