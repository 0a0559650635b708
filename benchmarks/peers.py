"""What a user could run instead, each at its best. An untrained head takes as long as any."""

import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

from benchmarks.rig import Way, timed

DISTILROBERTA, ROBERTA = "distilbert/distilroberta-base", "FacebookAI/roberta-base"
WAV2VEC2 = "facebook/wav2vec2-base-960h"  # wav2vec2-base's network
_SIZES = {"cpu": (1, 8, 16), "cuda": (16, 64, 256)}

torch.set_num_threads(1)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def pipeline(name: str, texts: list[str], device: str = "cpu") -> Way:
    made = _pipeline("text-classification", name, device)
    texts = sorted(texts, key=lambda text: len(made.tokenizer.encode(text)))
    return _at_best_size(lambda some, size: made(some, batch_size=size), texts, len(texts), device)


def int8_onnx(texts: list[str]) -> Way:
    """Distilroberta with ONNX Runtime's fused operators and dynamic int8, tokenising included."""
    session, tokenizer = _int8(), _pipeline("text-classification", DISTILROBERTA, "cpu").tokenizer

    def run(some: list[str], size: int) -> None:
        for first in range(0, len(some), size):
            batch = tokenizer(some[first : first + size], padding=True, return_tensors="np")
            session.run(None, dict(batch))

    texts = sorted(texts, key=lambda text: len(tokenizer.encode(text)))
    return _at_best_size(run, texts, len(texts), "cpu")


def wav2vec2(clips: list[np.ndarray], device: str = "cpu") -> Way:
    """Seconds of sound a second, from clips that are already cut and at 16 kHz."""
    made, seconds = (
        _pipeline("audio-classification", WAV2VEC2, device),
        sum(map(len, clips)) / 16000,
    )
    return _at_best_size(
        lambda some, size: made(some, batch_size=size), sorted(clips, key=len), seconds, device
    )


def _at_best_size(run, inputs: list, amount: float, device: str) -> Way:
    run(inputs[:1], 1)
    size = min(_SIZES[device], key=lambda size: timed(lambda: run(inputs, size)))
    return lambda: amount / timed(lambda: run(inputs, size))


@cache
def _pipeline(task: str, name: str, device: str):
    kind = torch.float16 if device == "cuda" else torch.float32
    return transformers.pipeline(task, name, device=device, dtype=kind)


@cache
def _int8() -> onnxruntime.InferenceSession:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        DISTILROBERTA, attn_implementation="eager"
    )
    names, ones = ["input_ids", "attention_mask"], torch.ones(2, 8, dtype=torch.int64)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path, axes = (
            str(Path(folder, "model.onnx")),
            {name: {0: "batch", 1: "steps"} for name in names},
        )
        torch.onnx.export(
            model.eval(),
            (ones * 9, ones.tril(5)),
            path,
            input_names=names,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
        optimize_model(path, "bert", 12, 768, opt_level=0).save_model_to_file(path)
        quantize_dynamic(path, path, extra_options={"DefaultTensorType": 1})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(path, options)
