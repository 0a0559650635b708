from types import SimpleNamespace

from connectors.kafka import pace
from streamer import Shed


def test_shedding_grows_while_old_events_keep_coming_and_spares_fresh_ones(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pace, "time", clock)
    shedding, keeping = pace.Pace(may_shed=True), pace.Pace(may_shed=False)
    levels = []
    for clock.now in (1, 3, 16):
        shedding.stepped(10, 0.05, oldest_s=600)
        levels.append(shedding.shed(600))
    assert levels == [Shed.NOTHING, Shed.PROVISIONAL, Shed.VIDEO]
    assert shedding.shed(0.1) == keeping.shed(600) == Shed.NOTHING
    shedding.stepped(10, 0.05, oldest_s=0.1)
    assert shedding.shed(600) == Shed.NOTHING
