"""From audio chunks to what the voice encoder reads."""

RATE = 8000
"""All audio is heard at the telephone's rate, so a wideband line and a phone line read alike."""
