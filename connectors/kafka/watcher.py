"""Reads the result topics, outside any consumer group."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiokafka import TopicPartition

from connectors.kafka.cluster import Cluster, running
from connectors.kafka.records import read_result
from connectors.kafka.topics import ensure_topics
from streamer import Result

_TOPICS = ("emotions", "rejected")


@asynccontextmanager
async def watching(
    cluster: Cluster, from_beginning: bool = False
) -> AsyncIterator[Callable[[], Awaitable[list[Result]]]]:
    """A function that gives the results written since it last did, waiting up to 0.1 s for one."""
    async with running(cluster.admin()) as admin:
        counts = await ensure_topics(admin, cluster.topics, _TOPICS)
    places = [TopicPartition(cluster.topics[t], n) for t in _TOPICS for n in range(counts[t])]
    async with running(cluster.consumer(fetch_max_wait_ms=25)) as consumer:
        consumer.assign(places)
        if not from_beginning:
            await consumer.seek_to_end()

        async def results() -> list[Result]:
            batches = (await consumer.getmany(timeout_ms=100)).values()
            return [
                result for batch in batches for record in batch if (result := read_result(record))
            ]

        yield results
