"""What is refused. Each limit is far above a real call's needs; docs/events.md lists them."""

EVENT_BYTES = 32 * 2**20
TEXT_CHARACTERS = 100_000
NAME_CHARACTERS = 256
METADATA_BYTES = 8192  # of one event, and of all that a conversation has gathered
SECONDS = 30 * 24 * 3600
SAMPLE_RATES = (4000, 192_000)
PIXELS = 4096 * 4096
CLIP_SECONDS = 60
SPEAKERS = 256  # in one conversation
