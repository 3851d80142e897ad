# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a gateway that stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="manifold"}', values: 1x4 0x10 }
    alert_rule_test:
      - { alertname: ManifoldDown, eval_time: 5m, exp_alerts: [] }
      - alertname: ManifoldDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, job: manifold }
            exp_annotations:
              summary: The gateway cannot be scraped. Check that it runs and that the key is in auth.scrapers.

  - name: an audit log that cannot be written
    interval: 1m
    input_series:
      - { series: "manifold_audit_log_failing", values: 0x4 1x4 }
    alert_rule_test:
      - { alertname: ManifoldAuditLogFailing, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldAuditLogFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Calls are refused because the audit log cannot be written. Check its disk.

  - name: a collector that takes no audit records
    interval: 1m
    input_series:
      - { series: "manifold_audit_export_failing", values: 1x12 }
    alert_rule_test:
      - { alertname: ManifoldAuditExportFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: ManifoldAuditExportFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Audit records wait on disk because audit.otlp does not take them. The gateway's log says why.

  - name: a replica that has lost Redis
    interval: 1m
    input_series:
      - { series: "manifold_redis_down", values: 0x4 1x4 }
    alert_rule_test:
      - { alertname: ManifoldRedisDown, eval_time: 5m, exp_alerts: [] }
      - alertname: ManifoldRedisDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Redis cannot be reached, so calls that need a rate limit or an approval are refused.

  - name: an audit outage between two scrapes
    interval: 1m
    input_series:
      - { series: "manifold_audit_log_failing", values: 0x9 }
      - { series: 'manifold_server_calls_total{server="db",outcome="audit_failed"}', values: 0x4 1x4 }
    alert_rule_test:
      - { alertname: ManifoldAuditLogFailing, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldAuditLogFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Calls are refused because the audit log cannot be written. Check its disk.

  - name: a server that alternates between failing and starting
    interval: 1m
    input_series:
      - { series: 'manifold_server_state{server="db",state="failed"}', values: 0 1 0 1 0 1 0 1 }
      - { series: 'manifold_server_state{server="db",state="starting"}', values: 0 0 1 0 1 0 1 0 }
      - { series: 'manifold_server_state{server="lazy",state="idle"}', values: 1x7 }
    alert_rule_test:
      - { alertname: ManifoldServerDown, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldServerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, server: db }
            exp_annotations:
              summary: Server db is down. "manifold doctor" says why.

  - name: many restarts, but not one
    interval: 1m
    input_series:
      - { series: 'manifold_server_restarts_total{server="db"}', values: 0 1x9 2+1x5 }
    alert_rule_test:
      - { alertname: ManifoldServerRestarting, eval_time: 10m, exp_alerts: [] }
      - alertname: ManifoldServerRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, server: db }
            exp_annotations:
              summary: Server db keeps restarting. Its last output is in the gateway's log.

  - name: the first timeout on a quiet server, but not denials or tool errors
    interval: 1m
    input_series:
      - { series: 'manifold_server_calls_total{server="db",outcome="timeout"}', values: 0x9 1x10 }
      - { series: 'manifold_server_calls_total{server="db",outcome="denied"}', values: 0 5x19 }
      - { series: 'manifold_server_calls_total{server="db",outcome="tool_error"}', values: 0 5x19 }
    alert_rule_test:
      - { alertname: ManifoldCallsFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: ManifoldCallsFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, server: db }
            exp_annotations:
              summary: Over 5% of calls to db get no usable answer. "manifold audit query" lists them.

  - name: a refused reload that nobody mends
    interval: 1m
    input_series:
      - { series: "manifold_config_last_reload_successful", values: 1 0x10 }
    alert_rule_test:
      - { alertname: ManifoldReloadRefused, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldReloadRefused
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The edited config was refused, and the old one is in force. Run "manifold check".

  - name: an approval that nobody decides
    interval: 1m
    input_series:
      - { series: "manifold_approval_oldest_age_seconds", values: 0+60x5 }
    alert_rule_test:
      - { alertname: ManifoldApprovalWaiting, eval_time: 2m, exp_alerts: [] }
      - alertname: ManifoldApprovalWaiting
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A call has waited over two minutes for an admin. Run "manifold approvals list".

  - name: a tool that differs from the lock
    interval: 1m
    input_series:
      - { series: 'manifold_tools_held{server="db"}', values: 0 2x10 }
    alert_rule_test:
      - { alertname: ManifoldToolsHeldBack, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldToolsHeldBack
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, server: db }
            exp_annotations:
              summary: Server db differs from gateway.lock. Run "manifold lock --check".

  - name: many failed logins, but not a few
    interval: 1m
    input_series:
      - { series: 'manifold_login_failures_total{status="401"}', values: 0+1x5 50x3 }
    alert_rule_test:
      - { alertname: ManifoldLoginsFailing, eval_time: 5m, exp_alerts: [] }
      - alertname: ManifoldLoginsFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Many requests have bad credentials. The audit log's login_failed records say from where.

  - name: the first token that cannot be checked
    interval: 1m
    input_series:
      - { series: 'manifold_login_failures_total{status="503"}', values: 0x4 1x4 }
    alert_rule_test:
      - { alertname: ManifoldIssuerUnreachable, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldIssuerUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, status: "503" }
            exp_annotations:
              summary: Tokens cannot be checked. See that the gateway can reach auth.oidc.issuer.

  - name: an event loop that stays busy
    interval: 1m
    input_series:
      - { series: "manifold_event_loop_busy_seconds_total", values: 0+30x10 358+58x20 }
    alert_rule_test:
      - { alertname: ManifoldEventLoopSaturated, eval_time: 15m, exp_alerts: [] }
      - alertname: ManifoldEventLoopSaturated
        eval_time: 28m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The gateway's one thread is over 90% busy, so calls queue. Lower the load or spread it.

  - name: a restriction that names no tool
    interval: 1m
    input_series:
      - { series: "manifold_restrictions_unmatched", values: 1x10 }
    alert_rule_test:
      - { alertname: ManifoldRestrictionUnmatched, eval_time: 4m, exp_alerts: [] }
      - alertname: ManifoldRestrictionUnmatched
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A deny list, rule or rate limit names a tool that no server has. Run "manifold status".

  - name: replicas that stay on different configs
    interval: 1m
    input_series:
      - { series: "manifold_config_differs", values: 1x15 }
    alert_rule_test:
      - { alertname: ManifoldConfigsDiffer, eval_time: 9m, exp_alerts: [] }
      - alertname: ManifoldConfigsDiffer
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Replicas run different configs. "manifold status" on one names the others.
