"""What `kh ui` supervises: Dagster's webserver and daemon, the inspector and the watcher."""
