"""The Celery application that carries out steps: `celery -A kh_app.celery_worker worker`."""

import time
from typing import Any

from celery.signals import worker_ready
from celery.worker.state import reserved_requests
from dagster_celery.app import app

from kh_app.dagster_setup.executors import broker_url

_SILENCE_SECONDS = 30
_RENEWAL_SECONDS = 5

app.conf.update(
    broker_url=broker_url(),
    result_backend=broker_url(),
    # A step stays with the broker until it has ended, so another worker gets it if this one is killed.
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    broker_transport_options={"visibility_timeout": _SILENCE_SECONDS},
    worker_prefetch_multiplier=1,  # or one worker would reserve the shards that the others are free for
)


def _renew() -> None:
    """Redis hands out again any step older than the timeout. Renewing ours leaves only those of dead workers."""
    with app.pool.acquire(block=True) as connection:
        channel = connection.default_channel
        if held := {request.message.delivery_tag: time.time() for request in reserved_requests}:
            channel.client.zadd(channel.unacked_index_key, held, xx=True)
        channel.qos.restore_visible(interval=1)


def _keep_renewing(sender: Any, **_: object) -> None:
    sender.timer.call_repeatedly(_RENEWAL_SECONDS, _renew)


worker_ready.connect(_keep_renewing)
