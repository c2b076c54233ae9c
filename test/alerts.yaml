# For `promtool test rules`.
rule_files: [../deploy/alerts.yaml]
tests:
  - name: two Temporal workers that report the same stuck operations raise one alert, which clears when they end
    interval: 1m
    input_series:
      - { series: 'dogwatch_operations{status="error", instance="a"}', values: '0 2 2 0' }
      - { series: 'dogwatch_operations{status="error", instance="b"}', values: '0 2 2 0' }
    alert_rule_test:
      - { eval_time: 0m, alertname: DogwatchError }
      - eval_time: 2m
        alertname: DogwatchError
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 'Operations whose time ran out: 2', runbook: 'docs/operating/runbook.md#error' }
      - { eval_time: 3m, alertname: DogwatchError }
      - { eval_time: 3m, alertname: DogwatchBlind }
  - name: a cluster that stays missing raises one alert, which clears when the cluster is found or deleted
    interval: 1m
    input_series:
      - { series: 'dogwatch_clusters{health="missing", instance="a"}', values: '0 1+0x19 0' }
      - { series: 'dogwatch_clusters{health="missing", instance="b"}', values: '0 1+0x19 0' }
    alert_rule_test:
      - { eval_time: 15m, alertname: DogwatchClusterMissing }
      - eval_time: 16m
        alertname: DogwatchClusterMissing
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'Clusters that have a record, and that their core does not have: 1'
              runbook: docs/operating/runbook.md#missing
      - { eval_time: 21m, alertname: DogwatchClusterMissing }
  - name: a brief absence, or any other health, raises no alert
    interval: 1m
    input_series:
      - { series: 'dogwatch_clusters{health="missing"}', values: '1+0x9 0 1+0x10' }
      - { series: 'dogwatch_clusters{health="degraded"}', values: '3+0x21' }
      - { series: 'dogwatch_clusters{health="unknown"}', values: '3+0x21' }
    alert_rule_test:
      - { eval_time: 20m, alertname: DogwatchClusterMissing }
  - name: a single refused retry raises an alert
    interval: 1m
    input_series:
      - { series: 'dogwatch_retries_total{core="main", kind="scale", outcome="retry-refused"}', values: '0 0 1+0x20' }
    alert_rule_test:
      - eval_time: 3m
        alertname: DogwatchRetryRefused
        exp_alerts:
          - exp_labels: { severity: warning, core: main }
            exp_annotations:
              { summary: A retry on core main was refused, runbook: 'docs/operating/runbook.md#retry-refused' }
      - { eval_time: 20m, alertname: DogwatchRetryRefused }
  - name: refused retries of an upgrade and of a scale on one core raise one alert
    interval: 1m
    input_series:
      - { series: 'dogwatch_retries_total{core="main", kind="upgrade", outcome="retry-refused"}', values: '0 1+0x10' }
      - { series: 'dogwatch_retries_total{core="main", kind="scale", outcome="retry-refused"}', values: '0+0x4 1+0x6' }
    alert_rule_test:
      - eval_time: 2m
        alertname: DogwatchRetryRefused
        exp_alerts: &refused
          - exp_labels: { severity: warning, core: main }
            exp_annotations:
              { summary: A retry on core main was refused, runbook: 'docs/operating/runbook.md#retry-refused' }
      - { eval_time: 8m, alertname: DogwatchRetryRefused, exp_alerts: *refused }
  - name: missing metrics raise an alert
    interval: 1m
    input_series:
      - { series: 'dogwatch_operations{status="error"}', values: '0 stale' }
    alert_rule_test:
      - eval_time: 5m
        alertname: DogwatchBlind
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No Temporal worker is running and connected to Temporal, so statuses are not changing
              runbook: docs/operating/runbook.md#dogwatch-itself
