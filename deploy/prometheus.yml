# prometheus --config.file deploy/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: frameloom # FrameloomDown in alerts.yml looks for this name
    static_configs:
      - targets: ["127.0.0.1:8420"]
    # For a service that has a token:
    # authorization: {credentials_file: /etc/frameloom/token}
