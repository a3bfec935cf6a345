"""Each module lists its commands in `COMMANDS`. A command imports what it needs when it runs, so all start quickly."""
