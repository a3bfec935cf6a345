"""Webhooks on loopback that keep the alerts they are sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver:
    """Within `with`, it serves each POST with the status and text that `answer` gives."""

    address = ""
    """Its URL, with `{port}`."""

    def __enter__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, text = receiver.answer(self.path, self.headers["Content-Type"], body)
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = self.address.format(port=self._server.server_port)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Webhook(Receiver):
    """`with Webhook() as hook`: `hook.received` holds Apprise's payloads, with `title`, `message` and `type`."""

    address = "json://127.0.0.1:{port}/hook"

    def __init__(self, status=200):
        self.status = status
        self.received = []

    def answer(self, path, content_type, body):
        self.received.append(json.loads(body))
        return self.status, ""
