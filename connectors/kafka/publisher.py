"""Writes records without waiting for each, and knows when all have been stored."""

import asyncio
from typing import Any

from aiokafka import AIOKafkaProducer


class Publisher:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._pending: set[asyncio.Future[Any]] = set()
        self._failure: BaseException | None = None

    async def publish(self, record: dict[str, Any]) -> asyncio.Future[Any]:
        """Waits only while the producer's buffer is full. Raises if any record was refused."""
        self._raise_failure()
        stored: asyncio.Future[Any] = await self._producer.send(**record)
        self._pending.add(stored)
        stored.add_done_callback(self._settled)
        return stored

    async def delivered(self) -> None:
        """Returns once the broker has every record published so far."""
        if self._pending:
            await asyncio.wait(set(self._pending))
        self._raise_failure()

    def _settled(self, stored: asyncio.Future[Any]) -> None:
        self._pending.discard(stored)
        if not stored.cancelled():
            self._failure = stored.exception() or self._failure

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure
