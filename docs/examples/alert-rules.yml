# Prometheus alert rules for the metrics of `plg-crawler status --prometheus`.
groups:
  - name: plg-sync
    rules:
      - alert: PlgRowsAreWaiting
        expr: plg_sync_oldest_pending_seconds > 1800 and plg_sync_paused == 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.data_type }} rows have waited for over half an hour."
      - alert: PlgFailuresAreNotPulled
        expr: >-
          time() - plg_sync_last_complete_pull_timestamp_seconds > 7200
          and plg_sync_paused == 0
          and sum without (sending_status) (plg_sync_rows) > 0
        # Longer than the time between pulls, which a new table has to wait for its first.
        for: 40m
        labels: { severity: page }
        annotations:
          summary: "Failed {{ $labels.data_type }} crawls have not been pulled for two hours."
      - alert: PlgMetricsAreStale
        expr: time() - plg_sync_status_timestamp_seconds > 900 or absent(plg_sync_status_timestamp_seconds)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "`plg-crawler status` has not worked for 15 minutes. Run `plg-crawler doctor`."
