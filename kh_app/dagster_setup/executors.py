"""How a run spreads over processes and machines, as the environment chooses."""

import os

import dagster as dg

from kh_core.base.errors import UsageError

BROKER = "KH_CELERY_URL"
MOST_SHARDS = 64  # each holds several connections to the knowledge server


def shards_from_environment() -> int:
    written = os.environ.get("KH_SHARDS", "").strip() or "1"
    if not written.isdecimal() or not 1 <= int(written) <= MOST_SHARDS:
        raise UsageError(f"KH_SHARDS must be a whole number from 1 to {MOST_SHARDS}.")
    return int(written)


def broker_url() -> str:
    url = os.environ.get(BROKER, "")
    if not url.startswith(("redis://", "rediss://")):
        raise UsageError(f"Celery needs Redis: set {BROKER} to redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS.")
    return url


def executor_from_environment() -> dg.ExecutorDefinition:
    name = os.environ.get("KH_EXECUTOR", "").strip().lower().replace("-", "_") or "in_process"
    executor: dg.ExecutorDefinition
    try:
        match name:
            case "in_process":
                executor = dg.in_process_executor
            case "multiprocess":
                executor = dg.multiprocess_executor.configured({"max_concurrent": shards_from_environment()})
            case "celery":
                from dagster_celery import celery_executor

                broker_url()
                # By name, so that the password is in no run config or job snapshot.
                executor = celery_executor.configured({"broker": {"env": BROKER}, "backend": {"env": BROKER}})
            case "kubernetes":
                from dagster_k8s import k8s_job_executor

                executor = k8s_job_executor
            case _:
                raise UsageError("KH_EXECUTOR must be in_process, multiprocess, celery or kubernetes.")
    except ModuleNotFoundError:
        raise UsageError(f"KH_EXECUTOR={name} needs its extra: run `pip install '.[{name}]'` in the clone.") from None
    return executor
