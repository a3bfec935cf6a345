"""A stand-in for Slack's incoming webhooks, with the answers that Slack documents."""

import json

from tests.support.webhook import Receiver

TOKEN = "T0000TEST/B0000TEST/s3cretOfTheHook"


class Slack(Receiver):
    """`with Slack() as slack`: `slack.messages` holds what its channel was sent."""

    address = "http://127.0.0.1:{port}/services"

    def __init__(self):
        self.is_archived = False
        self.messages = []

    def answer(self, path, content_type, body):
        if path != f"/services/{TOKEN}":
            return 404, "no_service"
        if self.is_archived:
            return 410, "channel_is_archived"
        try:
            message = json.loads(body)
        except ValueError:
            return 400, "invalid_payload"
        if not content_type.startswith("application/json"):
            return 400, "invalid_payload"
        if not any(message.get(part) for part in ("text", "blocks", "attachments")):
            return 400, "no_text"
        self.messages.append(message)
        return 200, "ok"
