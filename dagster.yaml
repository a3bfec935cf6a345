# The Dagster instance of a hub. `kh` copies it to .kh/dagster/, and gives the storage URL by environment.
storage:
  postgres:
    postgres_url:
      env: KH_DAGSTER_URL

telemetry:
  enabled: false

nux:
  enabled: false

# What libraries print can name a document, so it is not kept. The event log has the rest.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

concurrency:
  runs:
    max_concurrent_runs: 10
    tag_concurrency_limits:
      # A backfill's run sleeps until night. One at a time leaves the other slots to feeds and edits.
      - key: dagster/backfill
        limit: 1

# By default a run waits up to five seconds in the queue, which is longer than a small one takes.
run_queue:
  dequeue_interval_seconds: 1

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60

retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
