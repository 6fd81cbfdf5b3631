# Alerts for one installation. docs/operations.md has a section for each.
# Every process reports the same installation-wide gauges, hence max().
groups:
  - name: govern
    rules:
      - alert: GovernNotScraped
        expr: absent(govern_database_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Govern process is being scraped, so no other alert can fire.

      - alert: GovernDatabaseUnreachable
        expr: govern_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A process cannot read the database. Run `govern doctor`.

      - alert: GovernNoWorkers
        expr: max(govern_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is alive, so nothing is delivered. Start one.

      - alert: GovernRequestsFailing
        # A 502 or 504 is a host's tool failing, not Govern.
        expr: sum(rate(govern_http_requests_total{code=~"500|503"}[5m])) / sum(rate(govern_http_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests get a 500 or 503. Run `govern doctor`.

      - alert: GovernHostDown
        expr: max(govern_hosts_down) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A host is down. `govern status` says which, and why.

      - alert: GovernHostPartlyFailing
        expr: sum(max by (state) (govern_troubles)) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A host takes nothing for some tenant, kind or sink. `govern status` says which, and why.

      - alert: GovernBacklogOld
        expr: max(govern_backlog_oldest_age_seconds{host_state="up"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A proposal has waited over 10 minutes for a host that is not down. Run `govern status`.

      - alert: GovernDeliveriesGivenUp
        expr: sum(increase(govern_facts_total{status="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Govern gave up on a delivery. Mend the host, then run `govern redeliver`.

      - alert: GovernDiscrepanciesOpen
        expr: max(govern_open_discrepancies) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The record holds something that a person should look at. Run `govern discrepancies list`.

      - alert: GovernFeedLagging
        expr: max(govern_feed_lag_seconds) > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A long transaction holds the feed back. `govern doctor` names it.

      - alert: GovernPoolExhausted
        expr: rate(govern_pool_wait_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work is queueing for database connections. Look for slow statements.
