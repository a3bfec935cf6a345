"""How a hub becomes Dagster definitions, and where its Dagster instance lives."""
