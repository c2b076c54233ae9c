# Prometheus alert rules. docs/operating/runbook.md explains each alert.
groups:
  - name: dogwatch
    rules:
      - alert: DogwatchSlowing
        expr: max(dogwatch_operations{status="slowing"}) > 0
        for: 5m
        labels: { severity: info }
        annotations:
          summary: 'Operations past their first deadline: {{ $value }}'
          runbook: docs/operating/runbook.md#slowing
      - alert: DogwatchPending
        expr: max(dogwatch_operations{status="pending"}) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Operations in their last phase: {{ $value }}'
          runbook: docs/operating/runbook.md#pending
      - alert: DogwatchError
        expr: max(dogwatch_operations{status="error"}) > 0
        labels: { severity: critical }
        annotations:
          summary: 'Operations whose time ran out: {{ $value }}'
          runbook: docs/operating/runbook.md#error
      - alert: DogwatchFailed
        expr: max(dogwatch_operations{status="failed"}) > 0
        labels: { severity: critical }
        annotations:
          summary: 'Operations that their core reports as failed: {{ $value }}'
          runbook: docs/operating/runbook.md#failed
      - alert: DogwatchClusterMissing
        expr: max(dogwatch_clusters{health="missing"}) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: 'Clusters that have a record, and that their core does not have: {{ $value }}'
          runbook: docs/operating/runbook.md#missing
      - alert: DogwatchRetryRefused
        expr: sum by (core) (increase(dogwatch_retries_total{outcome="retry-refused"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A retry on core {{ $labels.core }} was refused'
          runbook: docs/operating/runbook.md#retry-refused
      - alert: DogwatchCoreErrors
        expr: |
          sum by (core) (rate(dogwatch_core_calls_total{outcome="error"}[5m]))
            / sum by (core) (rate(dogwatch_core_calls_total[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Most calls to core {{ $labels.core }} are failing'
          runbook: docs/operating/runbook.md#dogwatch-itself
      - alert: DogwatchTimersLate
        expr: histogram_quantile(0.99, sum by (le) (rate(dogwatch_timer_lateness_seconds_bucket[10m]))) > 30
        labels: { severity: warning }
        annotations:
          summary: Statuses are changing more than 30 s after their deadlines
          runbook: docs/operating/runbook.md#dogwatch-itself
      - alert: DogwatchWebhooksFailing
        expr: |
          sum by (origin) (rate(dogwatch_webhook_posts_total{outcome="error"}[90m]))
            / sum by (origin) (rate(dogwatch_webhook_posts_total[90m])) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.origin }} is not accepting webhooks'
          runbook: docs/operating/runbook.md#dogwatch-itself
      - alert: DogwatchBlind
        expr: absent(dogwatch_operations)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No Temporal worker is running and connected to Temporal, so statuses are not changing
          runbook: docs/operating/runbook.md#dogwatch-itself
