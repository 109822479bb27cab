# For a Prometheus on the network of docker-compose.yml. The rules expect this job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: seckill
    static_configs:
      - targets: ["order-1:8080", "order-2:8080", "order-3:8080", "inventory:8080", "payment-1:8080", "payment-2:8080"]
