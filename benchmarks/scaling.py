"""Whether the rate holds as the turns, the calls and the workers grow."""

from msgspec.structs import replace

from benchmarks import rig, text
from benchmarks.rig import Rows, Setting


def table(setting: Setting) -> Rows:
    turns = text.turns_of(setting.data, "meld", 100_000)

    def spread(amount: int, calls: int) -> list:
        """Every few of the turns, so that each load has the same mix of lengths."""
        some = enumerate(turns[:: len(turns) // amount])
        return [
            replace(t, conversation_id=str(n % calls), speaker="AB"[n // calls % 2])
            for n, t in some
        ]

    rows = [["Load", "Turns a second"]]
    rig.pin([rig.MEASURED])
    for amount, calls in ((1000, 10), (100_000, 10), (20_000, 10_000)):
        rate = text.library(setting.model, spread(amount, calls))()
        rows.append([f"Library, {amount:,} turns in {calls:,} calls", f"{rate:,.0f}"])
    with rig.brokers() as address:
        for workers, title in ((1, "1 worker"), (2, "2 workers")):
            rate = 20_000 / setting.through_kafka(
                address, spread(20_000, 2000), 20_000, workers=workers
            )
            rows.append([f"Kafka, 20,000 turns in 2,000 calls, {title}", f"{rate:,.0f}"])
    return rows
