"""Speaks demo_script.csv with Piper, and writes the demo call's recording and timed transcript.

python tools/make_demo.py
"""

import csv
from pathlib import Path

import av
import numpy as np

from models.corpora.level_speech import piper_voice

VOICES = {"customer": "ljspeech", "agent": "john"}  # left, right
RATE, PAUSE_S = 22050, 0.6
HERE = Path(__file__).parent
OUT = HERE.parent / "connectors" / "demo"


def main() -> None:
    voices = {speaker: piper_voice(name) for speaker, name in VOICES.items()}
    call, rows = np.zeros((2, int(PAUSE_S * RATE)), np.float32), []
    for line in csv.DictReader((HERE / "demo_script.csv").read_text("utf-8").splitlines()):
        sentences = voices[line["speaker"]].synthesize(line["text"])
        speech = np.concatenate([sentence.audio_float_array for sentence in sentences])
        turn = np.zeros((2, len(speech) + int(PAUSE_S * RATE)), np.float32)
        turn[list(VOICES).index(line["speaker"]), : len(speech)] = speech / 2
        start, end = call.shape[1] / RATE, (call.shape[1] + len(speech)) / RATE
        rows.append([line["speaker"], f"{start:.2f}", f"{end:.2f}", line["text"]])
        call = np.concatenate([call, turn], axis=1)
    with (OUT / "call.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [["speaker", "start", "end", "text"], *rows]
        )
    with av.open(OUT / "call.wav", "w") as file:
        stream = file.add_stream("pcm_mulaw", 8000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(call, format="fltp", layout="stereo")
        frame.sample_rate = RATE
        file.mux(stream.encode(frame) + stream.encode(None))


if __name__ == "__main__":
    main()
