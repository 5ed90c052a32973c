# The Dagster instance for one machine, stored in SQLite under DAGSTER_HOME.
telemetry:
  enabled: false

nux:
  enabled: false

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    # A killed run would hold its slot until it timed out. The ticks keep to one run for each
    # job and data type, and the leases stop any two from doing the same work.
    max_concurrent_runs: -1
    dequeue_interval_seconds: 1
    # A launch takes seconds, and a first start has some twenty runs to launch.
    dequeue_use_threads: true
    dequeue_num_workers: 4

run_monitoring:
  enabled: true
  start_timeout_seconds: 180
  # Ends the record of a killed run. A live one that is cut off loses nothing: the next goes on.
  max_runtime_seconds: 7200

retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
