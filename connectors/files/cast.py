"""Who is who in a file, as far as the user has said."""

from dataclasses import dataclass

from msgspec.structs import replace

from connectors.vendors.records import channel_of
from streamer import End, Event
from streamer.events import Role, role_named

_SIDES = {"left": ("agent", "customer"), "right": ("customer", "agent")}


@dataclass(frozen=True)
class Cast:
    channels: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()  # speakers' names, or a side of a stereo file

    @property
    def names(self) -> tuple[str, ...]:
        """Who is on each channel; empty if the user has not said."""
        sides = (_SIDES[agent.lower()] for agent in self.agents if agent.lower() in _SIDES)
        return self.channels or next(sides, ())

    @property
    def named_agents(self) -> set[str]:
        return {agent.casefold() for agent in self.agents} - _SIDES.keys()

    def role(self, speaker: str) -> Role | None:
        return "agent" if speaker.casefold() in self.named_agents else role_named(speaker)

    def applied(self, event: Event) -> Event:
        """The event with a vendor's channel number as a name, and a named agent's role."""
        if isinstance(event, End):
            return event
        names, channel = self.names or _SIDES["right"], channel_of(event.speaker)
        if channel is not None and channel < len(names):
            event = replace(event, speaker=names[channel])
        return (
            replace(event, role="agent") if event.speaker.casefold() in self.named_agents else event
        )
