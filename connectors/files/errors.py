"""A fault that ends the reading of one file."""

from streamer import MoodlineError


class BadFile(MoodlineError):
    def __init__(self, cause: object, place: object) -> None:
        super().__init__(str(cause))
        self.place = str(place)
