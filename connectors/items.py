"""What sources give the engine, and how a service feeds it one."""

import logging
import traceback

from streamer import Delivery, Engine, MoodlineError, Rejected
from streamer.results import rejected

log = logging.getLogger(__name__)
Item = Delivery | Rejected
"""What a source gives: an event, or the report of one that it could not read."""


def feed_guarded(engine: Engine, item: Item) -> None:
    """For a service, in which a fault of ours over one event must not stop every call."""
    try:
        engine.feed((item,))
    except MoodlineError:
        raise
    except Exception as error:
        reason = f"Moodline failed on this event with {type(error).__name__}"
        where = traceback.extract_tb(error.__traceback__)[-1]
        log.error("%s: %s, in %s", item.source, reason, where)
        engine.outbox.add(rejected(reason, item.source))
