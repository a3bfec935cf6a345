"""The two Postgres servers: starting them, connecting, migrating, and reading named queries."""
