"""Running our own Postgres."""
