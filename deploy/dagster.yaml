# The production Dagster instance, stored in PostgreSQL. docs/how-to/deploy.md describes it.
storage:
  postgres:
    postgres_db:
      # A plain postgresql:// means psycopg 3 to SQLAlchemy, on which Dagster cannot write events.
      scheme: postgresql+psycopg2
      hostname: { env: DAGSTER_PG_HOST }
      port: { env: DAGSTER_PG_PORT }
      db_name: { env: DAGSTER_PG_DATABASE }
      username: { env: DAGSTER_PG_USER }
      password: { env: DAGSTER_PG_PASSWORD }

# A step's stdout would be kept on its worker's disk, out of the UI's reach. What it logs is stored
# with its run's events.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

telemetry:
  enabled: false

nux:
  enabled: false

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    # No limit, since a run whose machine died would keep its slot. The workers' concurrency
    # limits the work.
    max_concurrent_runs: -1
    dequeue_interval_seconds: 1
    # A launch takes seconds, and a new row's run should not wait for a tick's twelve.
    dequeue_use_threads: true
    dequeue_num_workers: 4

run_monitoring:
  enabled: true
  start_timeout_seconds: 180
  max_runtime_seconds: 7200

retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
