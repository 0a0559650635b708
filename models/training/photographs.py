"""Photographs as the network takes them, and the objects in them."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor

from models.corpora.records import Utterance
from models.network.front_ends import PhotographFrontEnd
from streamer.errors import MoodlineError, UndecodableMedia
from streamer.face.pictures import decode_picture

WHOLE = "N/A"  # the label of the whole picture, which is always the first object
_CONFIDENT, _MOST = 0.5, 8
_DETECTOR_PIXELS = {"shortest_edge": 480, "longest_edge": 800}
_GRAMMAR = re.compile("an?|the|and|of|on|in|at|to|with|is|are|it|its|his|her|their|that|some|for")


class Thing(NamedTuple):
    label: str
    confidence: float
    look: Tensor | None = None


def read_photograph(path: Path) -> NDArray[np.uint8]:
    """In RGB."""
    try:
        return decode_picture(path.read_bytes(), path.suffix[1:].lower())[..., ::-1].copy()
    except UndecodableMedia as error:
        raise MoodlineError(f"{path} {error}. Replace it.") from None


def squared(picture: NDArray[np.uint8]) -> Tensor:
    """A sequence of one picture, at the front end's size."""
    size = (PhotographFrontEnd.PIXELS,) * 2
    return torch.from_numpy(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))[None]


class Things:
    """Finds each utterance's objects once: in its photograph, or else in its caption."""

    def __init__(self, detector: str, pictures: PhotographFrontEnd) -> None:
        self._name, self._pictures = detector, pictures
        self._found: dict[Path, list[Thing]] = {}

    def __call__(self, utterance: Utterance) -> list[Thing]:
        if path := utterance.photograph:
            if path not in self._found:
                self._found[path] = self._detect(read_photograph(path))
            return self._found[path]
        words = dict.fromkeys(re.findall(r"\w+", (utterance.caption or "").lower()))
        named = [word for word in words if not _GRAMMAR.fullmatch(word)][:_MOST]
        return [Thing(label, 1) for label in (utterance.caption or WHOLE, *named)]

    @cached_property
    def _detector(self) -> tuple[Any, Any]:
        auto: Any = transformers
        return (
            auto.AutoImageProcessor.from_pretrained(self._name, size=_DETECTOR_PIXELS),
            auto.AutoModelForObjectDetection.from_pretrained(self._name),
        )

    @torch.no_grad()
    def _detect(self, picture: NDArray[np.uint8]) -> list[Thing]:
        processor, model = self._detector
        outputs = model(**processor(images=picture, return_tensors="pt"))
        (found,) = processor.post_process_object_detection(outputs, _CONFIDENT, [picture.shape[:2]])
        things, crops = [Thing(WHOLE, 1)], [picture]
        for index in found["scores"].argsort(descending=True)[:_MOST]:
            left, top, right, bottom = found["boxes"][index].clamp(min=0).int().tolist()
            if (crop := picture[top : bottom + 1, left : right + 1]).size:
                label = model.config.id2label[found["labels"][index].item()]
                things.append(Thing(label, found["scores"][index].item()))
                crops.append(crop)
        batch = torch.stack([squared(crop) for crop in crops]).to(
            self._pictures.standardise.mean.device
        )
        looks = self._pictures.lower(batch, torch.ones(len(crops)), 1)[0][:, 0].cpu()
        return [thing._replace(look=look) for thing, look in zip(things, looks, strict=True)]
