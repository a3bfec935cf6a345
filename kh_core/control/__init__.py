"""What drives the pipeline: start-up checks, the planner, steps, shards and alerts."""
