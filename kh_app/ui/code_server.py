"""Dagster's code server as the daemon of `kh ui` runs it."""

from kh_assets import private_api

if __name__ == "__main__":
    private_api.run_forking_code_server("kh_app.ui.before_runs")
