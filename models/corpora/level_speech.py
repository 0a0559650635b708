"""Lines of service-calls in level synthetic voices, all neutral. They are spoken on first use.

Actors' neutral is flat and quiet. Beside it, any clear and fluent speech sounds like anger.
"""

import logging
import random
import wave
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from models.corpora import service_calls
from models.corpora.records import SEVEN_EMOTIONS, Clip, Corpus, Loader, Split, Utterance
from streamer.errors import MoodlineError

log = logging.getLogger(__name__)
VOICES = ("ljspeech", "john")  # both made from public-domain recordings
_PITCHES = (0.82, 0.9, 1.0, 1.08, 1.18)  # each makes another speaker of a voice
_LINES_EACH, _WORDS = 22, 16


def piper_voice(name: str) -> Any:
    try:
        from huggingface_hub import hf_hub_download
        from piper import PiperVoice
    except ModuleNotFoundError:
        raise MoodlineError('synthetic speech needs: pip install ".[train]"') from None
    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    config = hf_hub_download("rhasspy/piper-voices", f"{model}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", model), config)


def load(folder: Path, split: Split) -> Corpus:
    """It has one part, whatever the split: only fusion learns from it."""
    if (
        not folder.is_dir()
        and not (folder := user_cache_path("moodline") / "level-speech").is_dir()
    ):
        _speak(partial := folder.with_suffix(".part"))
        partial.rename(folder)
    dialogues = [
        [Utterance(path.stem, path.stem.rpartition("-")[0], audio=Clip(path), emotion="neutral")]
        for path in sorted(folder.glob("*.wav"))
    ]
    return Corpus(dialogues, "level synthetic speech", SEVEN_EMOTIONS, reading="audio")


def _speak(folder: Path) -> None:
    log.info("speaking level-speech into %s", folder.parent)
    folder.mkdir(parents=True, exist_ok=True)
    texts = [u.text or "" for d in service_calls.load(folder, "train").dialogues for u in d]
    lines = iter(random.Random(0).sample(texts, len(VOICES) * len(_PITCHES) * _LINES_EACH))
    for name in VOICES:
        voice = piper_voice(name)
        for pitch in _PITCHES:
            for number in range(_LINES_EACH):
                sentences = list(voice.synthesize(" ".join(next(lines).split()[:_WORDS])))
                with wave.open(str(folder / f"{name}{pitch * 100:.0f}-{number}.wav"), "wb") as file:
                    rate = round(sentences[0].sample_rate * pitch / 50) * 50
                    file.setparams((1, 2, rate, 0, "NONE", ""))
                    file.writeframes(b"".join(s.audio_int16_bytes for s in sentences))


LOADER = Loader(
    load, "level-speech (this project), spoken by Piper's ljspeech and john voices, public domain"
)
