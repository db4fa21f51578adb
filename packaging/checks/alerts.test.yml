rule_files: [../alerts.yml]
tests:
  - name: a healthy server with an occasional unknown item raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="chatspool"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="upstream_failing"}', values: 0x50 1 1 1 0x7 }
      - { series: 'chatspool_problem{problem="overloaded"}', values: 0x50 1 0x9 }
      - { series: chatspool_messages_total, values: 0+1000x60 }
      - { series: chatspool_unknown_items_total, values: 0+1x60 }
      - { series: chatspool_gaps_total, values: 0x30 1x30 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: [] }

  - name: every trouble raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="chatspool"}', values: 0x60 }
      - { series: 'chatspool_problem{problem="storage_failing"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="storage_low"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="storage_damaged"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="upstream_failing"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="upstream_rate_limited"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="overloaded"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="follows_failing"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="output_failing"}', values: 1x60 }
      - { series: 'chatspool_problem{problem="sign_in_expired"}', values: 1x60 }
      - { series: 'chatspool_rate_limited_total{direction="received"}', values: 0+1x60 }
      - { series: chatspool_messages_total, values: 0+1000x60 }
      - { series: chatspool_unknown_items_total, values: 0+50x60 }
      - { series: chatspool_gaps_total, values: 0+1x60 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 1h, exp_samples: [{ labels: "{}", value: 13 }] }
