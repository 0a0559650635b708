"""Learning from a larger network: its answers, and the nodes that it gave them from."""

import numpy as np

from models.training.examples import Dialogues, Targets
from models.training.forward import Forward
from streamer.bundle import MODALITIES, Calibration, Head


def answers_of(teacher: Forward, dialogues: Dialogues, fuse: bool) -> list[Targets]:
    """For each example in order. Without `fuse`, its emotion is its one modality's own reading."""
    answers = []
    for outputs in teacher.predictions(dialogues, fuse):
        said = {name: outputs.as_targets(name) for name in outputs.logits}
        for row, example in enumerate(outputs.examples):
            answer = {name: rows[row] for name, rows in said.items() if name not in MODALITIES}
            for modality in example.inputs:
                answer.setdefault("emotion", said[modality][row])
                node = outputs.nodes[row, MODALITIES.index(modality)]
                answer[f"{modality}-node"] = node.cpu().numpy()
            answers.append(answer)
    return answers


def one_head(
    teacher: Forward, dialogues: Dialogues, head: Head, calibration: Calibration
) -> list[Targets]:
    """Likewise. A teacher that was stopped early is timid until it is calibrated."""
    answers: list[Targets] = []
    for outputs in teacher.predictions(dialogues, fuse=True):
        outputs.logits[head] = outputs.logits[head] * calibration.scale + calibration.shift
        answers += [{head: row} for row in outputs.as_targets(head)]
    return answers


def distil(dialogues: Dialogues, answers: list[Targets], share: float) -> None:
    """Mixes the answers into the labels. The student meets them on varied copies of the input."""
    examples = (example for dialogue in dialogues for example in dialogue)
    for example, answer in zip(examples, answers, strict=True):
        for name, value in answer.items():
            if name.endswith("-node"):
                example.targets[name] = value
            elif name in example.targets:
                example.targets[name] = (
                    np.float32(1 - share) * example.targets[name] + share * value
                )
