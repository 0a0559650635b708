"""`moodline serve`: the gateway and the board."""

import asyncio
import base64
import logging
from typing import Any

import click
from yarl import URL

from connectors.cli import kafka_options, options, recognition_options, service, webhook_options
from connectors.cli.recognition_options import Recognition, Transcribers
from connectors.gateway.access import Access
from connectors.gateway.backends import Brokered, Embedded
from connectors.gateway.server import Gateway
from connectors.kafka.alert_relay import AlertRelay
from connectors.kafka.cluster import Cluster
from connectors.live import Live
from connectors.monitoring import Monitor
from connectors.telephony.handshake import Credentials
from connectors.webhook import Webhook
from streamer import Audio, Options, parse_rules
from streamer.alerts import Rules

log = logging.getLogger(__name__)
_PATIENCE_S = 3  # for a call's own transcripts
_GIVE_UP_S = 20


def _public_url(value: str) -> URL:
    url = URL(value)
    if url.scheme not in ("https", "wss", "http", "ws") or not url.host or url.query_string:
        raise ValueError("write it like https://calls.example.com")
    return url


def _base64(value: str) -> bytes:
    return base64.b64decode(value, validate=True)


def _access(
    host: str, port: int, public_url: URL | None, board_password: str | None, **credentials: Any
) -> Access:
    return Access(host, port, public_url, Credentials(**credentials), board_password)


@click.command(short_help="Take calls from phone systems, and show them on a board.")
@options.grouped(
    "access",
    _access,
    options.option("--host", default=Access.host, help="Any other address needs credentials."),
    options.option("--port", type=click.IntRange(0, 65535), default=Access.port),
    options.option(
        "--public-url", type=_public_url, metavar="URL", help="The address of a proxy in front."
    ),
    options.option("--token", help="Admits any client. Better set as MOODLINE_TOKEN."),
    options.option("--board-password", help="For supervisors.  [default: the token]"),
    options.option("--twilio-auth-token", help="Checks Twilio's signature."),
    options.option("--audiohook-api-key", help="Admits Genesys."),
    options.option(
        "--audiohook-secret", type=_base64, metavar="BASE64", help="Checks Genesys's signature."
    ),
)
@recognition_options.no_transcribe
@recognition_options.recognition()
@options.engines
@options.rules
@webhook_options.webhook
@kafka_options.cluster(required=False)
@kafka_options.group
@service.monitor("text")
def serve(
    access: Access,
    no_transcribe: bool,
    recognition: Recognition,
    engines: options.Engines,
    rules: Rules,
    webhook: Webhook | None,
    cluster: Cluster,
    group: str,
    monitor: Monitor,
) -> None:
    """Show the board, and take calls at /twilio, /audiohook, /jambonz, /freeswitch and /events.

    Calls are transcribed and analysed here. With --brokers they go to Kafka, for
    `moodline transcribe` and `moodline worker`.
    """
    if cluster.brokers:
        if rules != parse_rules():
            log.warning("--rules changes nothing here: with --brokers, the workers raise alerts")
        gateway = Gateway(access, Brokered(cluster, monitor, engines.redact), monitor)
        relays = [AlertRelay(cluster, group, webhook).run] if webhook else []
        service.run(cluster, gateway.run, *relays)
        return
    backend = _embedded(engines, rules, None if no_transcribe else recognition)
    if not webhook:
        service.run(cluster, Gateway(access, backend, monitor).run)
        return

    async def job(stop: asyncio.Event) -> None:
        async with webhook.listening() as listener:
            await Gateway(access, backend, monitor, [listener]).run(stop)

    service.run(cluster, job)


def _embedded(engines: options.Engines, rules: Rules, recognition: Recognition | None) -> Embedded:
    """Everything is loaded first, so that no call waits for it."""
    engines.model.warm_up()
    unreadable, transcriber = engines.unreadable(), None
    if recognition and Audio not in unreadable:
        transcribers = Transcribers(recognition, engines.detectors, engines.device)
        transcriber = transcribers.transcriber(_PATIENCE_S) if transcribers.whisper else None
    return Embedded(Live(engines.engine(Options(rules=rules)), transcriber, _GIVE_UP_S), unreadable)
