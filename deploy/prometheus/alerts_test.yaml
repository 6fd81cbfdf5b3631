# For `promtool test rules`. Each alert stays quiet through what is harmless, and then fires.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'govern_database_up{instance="a"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GovernNotScraped, eval_time: 10m}
      - alertname: GovernNotScraped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Govern process is being scraped, so no other alert can fire.

  - interval: 1m
    input_series:
      - {series: 'govern_database_up{instance="a"}', values: 1x5 0 1x5 0x10}
      - {series: 'govern_database_up{instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: GovernDatabaseUnreachable, eval_time: 7m}
      - alertname: GovernDatabaseUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: A process cannot read the database. Run `govern doctor`.

  - interval: 1m
    input_series:
      - {series: 'govern_workers{instance="a"}', values: 2x5 0 2x5 0x10}
      - {series: 'govern_workers{instance="b"}', values: 2x5 0 2x5 0x10}
    alert_rule_test:
      - {alertname: GovernNoWorkers, eval_time: 7m}
      - alertname: GovernNoWorkers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is alive, so nothing is delivered. Start one.

  - interval: 1m
    input_series:
      - {series: 'govern_http_requests_total{code="201"}', values: 0+100x60}
      - {series: 'govern_http_requests_total{code="502"}', values: 0+50x60}
      - {series: 'govern_http_requests_total{code="503"}', values: 0x30 10+10x30}
    alert_rule_test:
      - {alertname: GovernRequestsFailing, eval_time: 30m}
      - alertname: GovernRequestsFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 1% of requests get a 500 or 503. Run `govern doctor`.

  - interval: 1m
    input_series:
      - {series: 'govern_hosts_down{instance="a"}', values: 1x2 0x5 1x20}
    alert_rule_test:
      - {alertname: GovernHostDown, eval_time: 2m}
      - alertname: GovernHostDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A host is down. `govern status` says which, and why.

  - interval: 1m
    input_series:
      - {series: 'govern_troubles{instance="a",state="held"}', values: 1x2 0x5 1x20}
      - {series: 'govern_troubles{instance="a",state="rejecting"}', values: 0x28}
    alert_rule_test:
      - {alertname: GovernHostPartlyFailing, eval_time: 7m}
      - alertname: GovernHostPartlyFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A host takes nothing for some tenant, kind or sink. `govern status` says which, and why.

  - interval: 1m
    input_series:
      - {series: 'govern_backlog_oldest_age_seconds{host_state="down"}', values: 9000x40}
      - {series: 'govern_backlog_oldest_age_seconds{host_state="up"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: GovernBacklogOld, eval_time: 14m}
      - alertname: GovernBacklogOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A proposal has waited over 10 minutes for a host that is not down. Run `govern status`.

  - interval: 1m
    input_series:
      - {series: 'govern_facts_total{status="executed"}', values: 0+9x30}
      - {series: 'govern_facts_total{status="failed"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: GovernDeliveriesGivenUp, eval_time: 10m}
      - alertname: GovernDeliveriesGivenUp
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Govern gave up on a delivery. Mend the host, then run `govern redeliver`.

  - interval: 1m
    input_series:
      - {series: 'govern_open_discrepancies{instance="a"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: GovernDiscrepanciesOpen, eval_time: 10m}
      - alertname: GovernDiscrepanciesOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The record holds something that a person should look at. Run `govern discrepancies list`.

  - interval: 1m
    input_series:
      - {series: 'govern_feed_lag_seconds{instance="a"}', values: 2x10 60+60x20}
    alert_rule_test:
      - {alertname: GovernFeedLagging, eval_time: 10m}
      - alertname: GovernFeedLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A long transaction holds the feed back. `govern doctor` names it.

  - interval: 1m
    input_series:
      - {series: 'govern_pool_wait_seconds_total{pool="hot"}', values: 0+6x20 300+180x30}
    alert_rule_test:
      - {alertname: GovernPoolExhausted, eval_time: 20m}
      - alertname: GovernPoolExhausted
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, pool: hot}
            exp_annotations:
              summary: Work is queueing for database connections. Look for slow statements.
