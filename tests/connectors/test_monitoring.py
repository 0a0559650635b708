import pytest

from connectors import health_server, monitoring
from connectors.kafka.local_broker import free_port
from streamer import MoodlineError
from tests.connectors.kafka.harness import http_get


def test_readiness_follows_the_worker_and_metrics_need_the_token():
    monitor, port = monitoring.Monitor(), free_port()
    with health_server.serve(monitor, "127.0.0.1", port, "token") as server:
        assert [http_get(port, path)[0] for path in ("/live", "/ready", "/metrics")] == [
            200,
            503,
            401,
        ]
        monitor.beat(ready=True)
        assert http_get(port, "/ready")[0] == 200
        assert "moodline_open_calls" in http_get(port, "/metrics", Authorization="Bearer token")[1]
        server.shutdown()


def test_no_address_but_loopback_is_served_without_a_token():
    with pytest.raises(MoodlineError, match="MOODLINE_METRICS_TOKEN"):
        health_server.serve(monitoring.Monitor(), "0.0.0.0", free_port(), None)
