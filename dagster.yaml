# The Dagster instance of a hub. `kh` copies it to .kh/dagster/ with the storage URL filled in.
storage:
  postgres:
    postgres_url:
      env: KH_DAGSTER_URL

telemetry:
  enabled: false

nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 10
    tag_concurrency_limits:
      # A backfill's run sleeps until night. One at a time leaves the other slots to feeds and edits.
      - key: dagster/backfill
        limit: 1
      # A source runs once at a time anyway, so its next run waits here, where it holds no slot.
      - key: kh/source
        value:
          applyLimitPerUniqueValue: true
        limit: 1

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
