"""Plays events at the speed at which they were spoken."""

import time
from collections.abc import Iterable, Iterator

from connectors.items import Item
from streamer import Delivery
from streamer.events import media_time


def paced(items: Iterable[Item], speed: float) -> Iterator[Item]:
    """Holds each event until its time, counted from its conversation's first. 0 holds nothing."""
    origins: dict[str, float] = {}
    for item in items:
        if speed and isinstance(item, Delivery) and (at := media_time(item.event)) is not None:
            origin = origins.setdefault(item.event.conversation_id, time.monotonic() - at / speed)
            time.sleep(max(0, origin + at / speed - time.monotonic()))
        yield item
