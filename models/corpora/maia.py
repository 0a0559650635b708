"""MAIA: real support chats, labelled by sentence."""

import json
from pathlib import Path
from typing import Any

from models.corpora.records import Corpus, Dialogue, Loader, Split, Utterance

_FRUSTRATED = (3, 5, 6)  # disappointment, frustration, anger
_DEV = "client_04"


def load(folder: Path, split: Split) -> Corpus:
    paths = sorted(folder.glob("*.json"))
    paths = [path for path in paths if split == ("dev" if _DEV in path.name else "test")]
    return Corpus(
        [
            _dialogue(f"{path.stem}-{number}", chat["turns"])
            for path in paths
            for number, chat in enumerate(json.loads(path.read_bytes()))
        ],
        f"MAIA {split} ({', '.join(path.stem for path in paths)}), a turn per English sentence; "
        "a customer's is frustrated if labelled disappointment, frustration or anger",
    )


def _dialogue(name: str, turns: list[dict[str, Any]]) -> Dialogue:
    dialogue: Dialogue = []
    for turn in turns:
        customer = turn["floor"] == "inbound"
        sentences = turn["text_mt" if customer else "text_src"]
        for text, label in zip(sentences, turn["Emotion"], strict=True):
            dialogue.append(
                Utterance(
                    f"{name}-{len(dialogue)}",
                    "customer" if customer else "agent",
                    text,
                    frustration=float(label in _FRUSTRATED) if customer else None,
                )
            )
    return dialogue


LOADER = Loader(load, "MAIA-DQE (Mendonça et al.), CC BY-ND 4.0")
