"""The small HTTP server that shows a service's metrics and health."""

import hmac
import ipaddress
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import prometheus_client as prometheus

from connectors.monitoring import Monitor
from streamer import MoodlineError


def serve(monitor: Monitor, host: str, port: int, token: str | None) -> ThreadingHTTPServer:
    """Serves /metrics, /live and /ready from a thread, so that a stuck loop is seen to be stuck."""
    if not token and not is_loopback(host):
        raise MoodlineError(f"to listen on {host}, set MOODLINE_METRICS_TOKEN")

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            status, body = self._answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(body or f"{status.phrase}\n".encode())

        def _answer(self, path: str) -> tuple[HTTPStatus, bytes]:
            if path in ("/live", "/ready"):
                well = monitor.alive if path == "/live" else monitor.ready
                return HTTPStatus.OK if well else HTTPStatus.SERVICE_UNAVAILABLE, b""
            if path != "/metrics":
                return HTTPStatus.NOT_FOUND, b""
            given = self.headers.get("Authorization", "").encode()
            if token and not hmac.compare_digest(given, f"Bearer {token}".encode()):
                return HTTPStatus.UNAUTHORIZED, b""
            return HTTPStatus.OK, prometheus.generate_latest(monitor.registry)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise MoodlineError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
