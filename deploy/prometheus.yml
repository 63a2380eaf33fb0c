global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  # Workers execute the runs, so they have the counters. The name has an address for each one.
  - job_name: pilothouse
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464}
