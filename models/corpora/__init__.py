"""Corpora in their release layouts. A new one is a file here and a line in `LOADERS`."""

import inspect
from pathlib import Path
from typing import Any

from models.corpora import (
    chinese_emobank,
    crema_d,
    emobank,
    emotion6,
    everyday_talk,
    ferplus,
    goemotions,
    iemocap,
    level_speech,
    maia,
    mams,
    meld,
    meld_prosody,
    mmgcn_pickle,
    mosei,
    mosi,
    service_aspects,
    service_calls,
    service_chats,
    twitter_2015,
)
from models.corpora.records import Corpus, Loader, Split
from streamer.errors import MoodlineError

LOADERS: dict[str, Loader] = {
    "meld": meld.LOADER,
    "iemocap": iemocap.LOADER,
    "crema-d": crema_d.LOADER,
    "ferplus": ferplus.LOADER,
    "maia": maia.LOADER,
    "goemotions": goemotions.LOADER,
    "emobank": emobank.LOADER,
    "service-calls": service_calls.LOADER,
    "service-chats": service_chats.LOADER,
    "everyday-talk": everyday_talk.LOADER,
    "level-speech": level_speech.LOADER,
    "meld-prosody": meld_prosody.LOADER,
    "mmgcn-pickle": mmgcn_pickle.LOADER,
    "mosei": mosei.LOADER,
    "mosi": mosi.LOADER,
    "emotion6": emotion6.LOADER,
    "chinese-emobank": chinese_emobank.LOADER,
    "mams": mams.LOADER,
    "service-aspects": service_aspects.LOADER,
    "twitter-2015": twitter_2015.LOADER,
}


def load_corpus(name: str, folder: Path, split: Split, **options: Any) -> Corpus:
    """One split of a corpus, or an error that says what is wrong with the folder."""
    if name not in LOADERS:
        raise MoodlineError(f"no corpus {name}: choose from {', '.join(LOADERS)}")
    load = LOADERS[name].load
    if unknown := options.keys() - inspect.signature(load).parameters.keys():
        raise MoodlineError(f"{name} has no option {', '.join(sorted(unknown))}")
    expected = f"{folder} should hold {name} in its release layout (see docs/evaluation.md)"
    try:
        corpus = load(folder, split, **options)
    except OSError as error:
        raise MoodlineError(f"{error.filename}: {error.strerror}. {expected}.") from None
    except (LookupError, SyntaxError, TypeError, ValueError) as error:
        raise MoodlineError(f"{expected}, but reading it gave {error!r}.") from None
    if not corpus.dialogues:
        raise MoodlineError(f"{expected}, but it has nothing for the {split} split.")
    return corpus
