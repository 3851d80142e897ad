# Alert rules for Manifold, scraped as the job "manifold". docs/reference/metrics.md describes the metrics.
groups:
  - name: manifold
    rules:
      - alert: ManifoldDown
        expr: up{job="manifold"} == 0 or absent(up{job="manifold"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The gateway cannot be scraped. Check that it runs and that the key is in auth.scrapers.

      - alert: ManifoldAuditLogFailing
        expr: >-
          manifold_audit_log_failing == 1
          or sum without (server, outcome) (increase(manifold_server_calls_total{outcome="audit_failed"}[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: Calls are refused because the audit log cannot be written. Check its disk.

      - alert: ManifoldAuditExportFailing
        expr: manifold_audit_export_failing == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Audit records wait on disk because audit.otlp does not take them. The gateway's log says why.

      - alert: ManifoldRedisDown
        expr: manifold_redis_down == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Redis cannot be reached, so calls that need a rate limit or an approval are refused.

      # A server that keeps failing passes through "starting" at each attempt, which must not reset the clock.
      - alert: ManifoldServerDown
        expr: >-
          max without (state) (manifold_server_state{state=~"failed|restarting|starting"}) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Server {{ $labels.server }} is down. "manifold doctor" says why.

      - alert: ManifoldServerRestarting
        expr: increase(manifold_server_restarts_total[15m]) > 3
        labels: { severity: warning }
        annotations:
          summary: Server {{ $labels.server }} keeps restarting. Its last output is in the gateway's log.

      - alert: ManifoldCallsFailing
        expr: >-
          sum without (outcome)
          (rate(manifold_server_calls_total{outcome=~"unavailable|timeout|crashed|bad_reply|internal"}[10m]))
          / sum without (outcome) (rate(manifold_server_calls_total[10m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of calls to {{ $labels.server }} get no usable answer. "manifold audit query" lists them.

      - alert: ManifoldReloadRefused
        expr: manifold_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The edited config was refused, and the old one is in force. Run "manifold check".

      - alert: ManifoldConfigsDiffer
        expr: manifold_config_differs == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Replicas run different configs. "manifold status" on one names the others.

      - alert: ManifoldApprovalWaiting
        expr: manifold_approval_oldest_age_seconds > 120
        labels: { severity: warning }
        annotations:
          summary: A call has waited over two minutes for an admin. Run "manifold approvals list".

      - alert: ManifoldToolsHeldBack
        expr: manifold_tools_held > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Server {{ $labels.server }} differs from gateway.lock. Run "manifold lock --check".

      - alert: ManifoldRestrictionUnmatched
        expr: manifold_restrictions_unmatched > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A deny list, rule or rate limit names a tool that no server has. Run "manifold status".

      - alert: ManifoldLoginsFailing
        expr: sum without (status) (increase(manifold_login_failures_total{status!="503"}[5m])) > 20
        labels: { severity: warning }
        annotations:
          summary: Many requests have bad credentials. The audit log's login_failed records say from where.

      - alert: ManifoldIssuerUnreachable
        expr: increase(manifold_login_failures_total{status="503"}[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: Tokens cannot be checked. See that the gateway can reach auth.oidc.issuer.

      - alert: ManifoldEventLoopSaturated
        expr: rate(manifold_event_loop_busy_seconds_total[5m]) > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The gateway's one thread is over 90% busy, so calls queue. Lower the load or spread it.
