"""Moodline's engine: live conversation events in, each turn's emotion out.

from streamer import Engine, Transcript

engine = Engine()
for result in engine.process([Transcript(conversation_id="c1", speaker="Ann", text="Hello")]):
    print(result)
"""

from streamer.detectors import Detectors
from streamer.engine import Engine
from streamer.errors import BundleError, InvalidEvent, MissingDetector, MoodlineError
from streamer.events import Audio, Delivery, End, Event, Shed, Transcript, Video, parse_event
from streamer.model import Model
from streamer.options import Options
from streamer.results import Emotion, Reading, Rejected, Result, Retracted, to_json

__all__ = [
    "Audio",
    "BundleError",
    "Delivery",
    "Detectors",
    "Emotion",
    "End",
    "Engine",
    "Event",
    "InvalidEvent",
    "MissingDetector",
    "Model",
    "MoodlineError",
    "Options",
    "Reading",
    "Rejected",
    "Result",
    "Retracted",
    "Shed",
    "Transcript",
    "Video",
    "parse_event",
    "to_json",
]
