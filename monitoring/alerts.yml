# Prometheus alert rules for the workers' /metrics. List this file under `rule_files`.
# docs/operations.md explains each metric.
groups:
  - name: fairstars
    rules:
      # With several installations in one Prometheus, repeat this rule with each one's job label.
      - alert: FairstarsNoWorker
        expr: absent(fairstars_events_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker answers, so no review is being scored.
          action: Run `fairstars status`, and read the workers' logs.

      - alert: FairstarsStalled
        expr: fairstars_lag > 0 and rate(fairstars_events_total[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize }} records waiting, and handles none."
          action: Run `fairstars status`, and read this worker's log.

      # A backlog that is shrinking, as after loading a history, needs no one.
      - alert: FairstarsFallingBehind
        expr: >-
          sum by (job) (fairstars_lag) > 10000
          and sum by (job) (deriv(fairstars_lag[10m])) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The workers are {{ $value | humanize }} records behind, and are not catching up."
          action: Add workers. If Redis is at a full core, move to a Cluster.

      - alert: FairstarsSlowScoring
        expr: >-
          histogram_quantile(0.99, sum by (job, le) (rate(fairstars_latency_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Reviews wait up to {{ $value | humanizeDuration }} for their scored events."
          action: Add workers. If Redis is at a full core, move to a Cluster.

      - alert: FairstarsSweepBehind
        expr: max by (job) (fairstars_oldest_dirty_user_seconds) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A changed bias has waited {{ $value | humanizeDuration }} to reach its ratings."
          action: Add workers. If Redis is at a full core, move to a Cluster.

      - alert: FairstarsDeadLetters
        expr: sum by (job) (increase(fairstars_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events are being refused.
          action: Run `fairstars dead list`.

      - alert: FairstarsStaleEvents
        expr: >-
          sum by (job) (rate(fairstars_stale_events_total[15m]))
          > 0.1 * sum by (job) (rate(fairstars_events_total[15m]))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the events are dropped as late copies of older versions.
          action: Check that edits carry `updated_at`.

      - alert: FairstarsOutage
        expr: rate(fairstars_retries_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps meeting an outage."
          action: This worker's log names the server.

      - alert: FairstarsRedisLostWrites
        expr: sum by (job) (increase(fairstars_replays_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Redis lost confirmed writes, which the workers replay.
          action: Check Redis's persistence.

      - alert: FairstarsModelDrift
        expr: abs(avg by (job) (fairstars_mean_residual)) > 0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Stars and predicted stars differ by {{ $value | humanize }} on average."
          action: Run `fairstars train` on your own reviews.

      - alert: FairstarsUnreadTexts
        expr: >-
          sum by (job) (rate(fairstars_unread_texts_total[1h]))
          > 0.2 * sum by (job) (rate(fairstars_texts_total[1h]))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model cannot read over a fifth of the texts.
          action: Run `fairstars train` on reviews in your site's languages.
