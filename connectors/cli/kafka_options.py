"""Options of the commands that talk to Kafka, and the way those commands run."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from typing import Any

import click
from aiokafka.errors import KafkaError

from connectors.cli.options import PATH, Decorator, grouped, option
from connectors.kafka.cluster import SASL_MECHANISMS, Cluster, Security
from connectors.kafka.topics import SETTINGS, Topics


def _topics(topic_prefix: str, partitions: int, **names: str | None) -> Topics:
    renamed = {key.removesuffix("_topic"): name for key, name in names.items() if name}
    return Topics(topic_prefix, renamed, partitions)


def _addresses(_context: click.Context, _option: click.Option, brokers: str | None) -> str | None:
    if brokers and not all(re.fullmatch(r"\s*[^\s/]+:\d{1,5}\s*", b) for b in brokers.split(",")):
        raise click.BadParameter("write it like 127.0.0.1:9092, with commas between several")
    return brokers


topics = grouped(
    "topics",
    _topics,
    option("--topic-prefix", default="moodline", is_eager=True),  # --group reads it
    *(option(f"--{name}-topic", help=f"[default: PREFIX.{name}]") for name in SETTINGS),
    option(
        "--partitions",
        type=click.IntRange(1),
        default=Topics.partitions,
        help="For topics that are created.",
    ),
)
_security = grouped(
    "security",
    Security,
    option("--tls/--no-tls", default=None, help="[default: on with any certificate or SASL]"),
    option(
        "--tls-ca", type=PATH, help="PEM file of the authority to trust.  [default: the system's]"
    ),
    option("--tls-cert", type=PATH, help="PEM file of the client's certificate."),
    option("--tls-key", type=PATH, help="PEM file of its key."),
    option("--sasl-mechanism", type=click.Choice(SASL_MECHANISMS, case_sensitive=False)),
    option("--sasl-username"),
    option("--sasl-password", help="Better set as MOODLINE_SASL_PASSWORD."),
    option("--sasl-token-file", type=PATH, help="For OAUTHBEARER; read for each connection."),
)
group = option(
    "--group",
    callback=lambda context, _, name: name or context.params["topic_prefix"],
    help="The workers' consumer group.  [default: the topic prefix]",
)


def cluster(required: bool = True) -> Decorator:
    brokers = option("--brokers", metavar="HOST:PORT", required=required, callback=_addresses)
    own = grouped("cluster", Cluster, brokers, takes=("topics", "security"))

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        return topics(_security(own(command)))

    return decorate


def run(cluster: Cluster | None, job: Coroutine[Any, Any, None]) -> None:
    """Runs the job, and explains a Kafka fault that ends it."""
    try:
        asyncio.run(job)
    except KafkaError as error:
        raise (cluster.explained(error) if cluster else error) from None
