# For `promtool test rules`. Each case states every alert that fires.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy worker, with one brief outage
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_lag, values: 500x70}
      - {series: 'fairstars_latency_seconds_bucket{le="5.0"}', values: 0+100x70}
      - {series: 'fairstars_latency_seconds_bucket{le="30.0"}', values: 0+100x70}
      - {series: 'fairstars_latency_seconds_bucket{le="+Inf"}', values: 0+100x70}
      - {series: fairstars_oldest_dirty_user_seconds, values: 2x70}
      - {series: fairstars_dead_letters_total, values: 7x70}
      - {series: fairstars_stale_events_total, values: 0+6x70}
      - {series: fairstars_retries_total, values: 0x68 5 5}
      - {series: fairstars_replays_total, values: 1x70}
      - {series: fairstars_mean_residual, values: -0.05x70}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples: []

  - name: an idle worker
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 9x70}
      - {series: fairstars_lag, values: 0x70}
      - {series: 'fairstars_latency_seconds_bucket{le="5.0"}', values: 0+0x70}
      - {series: 'fairstars_latency_seconds_bucket{le="30.0"}', values: 0+0x70}
      - {series: 'fairstars_latency_seconds_bucket{le="+Inf"}', values: 0+0x70}
      - {series: fairstars_stale_events_total, values: 3x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples: []

  - name: a backlog that shrinks
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_lag, values: 900000-600x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: the last worker goes
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x5 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="FairstarsNoWorker"}', value: 1}]

  - name: records wait and none is handled
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 89x70}
      - {series: fairstars_lag, values: 3000x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="FairstarsStalled"}', value: 1}]

  - name: a backlog that grows
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_lag, values: 20000+600x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="FairstarsFallingBehind"}', value: 1}]

  - name: a tenth of the reviews are slow
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: 'fairstars_latency_seconds_bucket{le="5.0"}', values: 0+90x70}
      - {series: 'fairstars_latency_seconds_bucket{le="30.0"}', values: 0+100x70}
      - {series: 'fairstars_latency_seconds_bucket{le="+Inf"}', values: 0+100x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="FairstarsSlowScoring"}', value: 1}]

  - name: the sweep waits
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_oldest_dirty_user_seconds, values: 90x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="FairstarsSweepBehind"}', value: 1}]

  - name: one event is refused
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_dead_letters_total, values: 0x5 1x64}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="FairstarsDeadLetters"}', value: 1}]

  - name: a fifth of the events are stale
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_stale_events_total, values: 0+120x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="FairstarsStaleEvents"}', value: 1}]

  - name: an outage lasts
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_retries_total, values: 0+30x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="FairstarsOutage"}', value: 1}]

  - name: Redis loses writes once
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_replays_total, values: 0x5 1x64}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="FairstarsRedisLostWrites"}', value: 1}]

  - name: the model predicts too many stars
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_mean_residual, values: -0.2x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples: [{labels: '{alertname="FairstarsModelDrift"}', value: 1}]

  - name: half of the texts are in another language
    interval: 1m
    input_series:
      - {series: fairstars_events_total, values: 0+600x70}
      - {series: fairstars_texts_total, values: 0+600x70}
      - {series: fairstars_unread_texts_total, values: 0+300x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples: [{labels: '{alertname="FairstarsUnreadTexts"}', value: 1}]
