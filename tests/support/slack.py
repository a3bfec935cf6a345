"""A stand-in for Slack's incoming webhooks, with the answers that Slack documents."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "T0000TEST/B0000TEST/s3cretOfTheHook"


class Slack:
    """`with Slack() as slack`: `slack.messages` holds what its channel was sent."""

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

    def __enter__(self):
        slack = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, text = slack.answer(self.path, self.headers["Content-Type"], body)
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/services"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
