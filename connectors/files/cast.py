"""Who is who in a file, as far as the user has said."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from connectors.speakers import USUAL_CHANNELS, named
from streamer import End, Event
from streamer.events import Role, role_named

_SIDES = {"left": USUAL_CHANNELS[::-1], "right": USUAL_CHANNELS}


@dataclass(frozen=True)
class Cast:
    channels: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()  # speakers' names, or a side of a stereo file

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Who is on each channel; empty if the user has not said."""
        sides = (_SIDES[agent.lower()] for agent in self.agents if agent.lower() in _SIDES)
        return self.channels or next(sides, ())

    @cached_property
    def named_agents(self) -> frozenset[str]:
        return frozenset({agent.casefold() for agent in self.agents} - _SIDES.keys())

    def role(self, speaker: str) -> Role | None:
        return "agent" if speaker.casefold() in self.named_agents else role_named(speaker)

    def applied(self, event: Event) -> Event:
        """The event with a vendor's channel number as a name, and a named agent's role."""
        if isinstance(event, End):
            return event
        if (speaker := named(event.speaker, self.names or USUAL_CHANNELS)) != event.speaker:
            event = replace(event, speaker=speaker)
        return (
            replace(event, role="agent") if event.speaker.casefold() in self.named_agents else event
        )
