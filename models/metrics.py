"""Scores for labels and probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

_BINS = 10


class ClassScore(Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    support: int
    predicted: int


class Scores(Struct, frozen=True):
    weighted_f1: float
    macro_f1: float
    accuracy: float
    unweighted_recall: float
    per_class: dict[str, ClassScore]
    confusion: dict[str, dict[str, int]]  # true label: predicted label: count
    never_predicted: list[str]


def classification_scores(true: Sequence[str], predicted: Sequence[str]) -> Scores:
    """Scores from 0 to 1. Averages are over the classes that occur in `true`."""
    classes = sorted(set(true))
    labels = classes + sorted(set(predicted) - set(classes))
    confusion = {name: dict.fromkeys(labels, 0) for name in classes}
    for label, guess in zip(true, predicted, strict=True):
        confusion[label][guess] += 1
    per_class = {}
    for name, row in confusion.items():
        right, support = row[name], sum(row.values())
        guessed = sum(other[name] for other in confusion.values())
        f1 = 2 * right / (support + guessed)
        per_class[name] = ClassScore(right / max(guessed, 1), right / support, f1, support, guessed)
    each = per_class.values()
    return Scores(
        weighted_f1=sum(score.f1 * score.support for score in each) / len(true),
        macro_f1=sum(score.f1 for score in each) / len(each),
        accuracy=sum(confusion[name][name] for name in classes) / len(true),
        unweighted_recall=sum(score.recall for score in each) / len(each),
        per_class=per_class,
        confusion=confusion,
        never_predicted=[name for name, score in per_class.items() if not score.predicted],
    )


def calibration(probabilities: ArrayLike, outcomes: ArrayLike) -> dict[str, Any]:
    """How often a probability comes true in each of ten equal bins, and the expected gap."""
    stated, true = np.asarray(probabilities, float), np.asarray(outcomes, float)
    which = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    filled = [
        {"stated": float(stated[at].mean()), "true": float(true[at].mean()), "turns": int(at.sum())}
        for at in (which == number for number in np.unique(which))
    ]
    gaps = sum(one["turns"] * abs(one["stated"] - one["true"]) for one in filled)
    return {"calibration_error": gaps / len(stated), "calibration": filled}


def auroc(scores: ArrayLike, outcomes: ArrayLike) -> float | None:
    """The chance that a true case outscores a false one; None without both kinds."""
    values, true = np.asarray(scores, float), np.asarray(outcomes, bool)
    if true.all() or not true.any():
        return None
    false = np.sort(values[~true])
    beaten = np.searchsorted(false, values[true]) + np.searchsorted(false, values[true], "right")
    return float(beaten.mean() / 2 / len(false))


def correlation(true: ArrayLike, guessed: ArrayLike) -> float | None:
    """Pearson's r; None where either side never varies."""
    both = np.array([true, guessed], float)
    return float(np.corrcoef(both)[0, 1]) if np.ptp(both, axis=1).all() else None


def opinion_scores(true: ArrayLike, guessed: ArrayLike) -> dict[str, float | None]:
    """The measures that CMU-MOSI is reported with, for scores from -3 to 3."""
    label, guess = np.asarray(true, float), np.asarray(guessed, float)
    same_sign = (label >= 0) == (guess >= 0)
    return {
        "mae": float(np.abs(label - guess).mean()),
        "correlation": correlation(label, guess),
        "accuracy_2": float(same_sign.mean()),
        "accuracy_2_nonzero": float(same_sign[label != 0].mean()) if label.any() else None,
        "accuracy_7": float((label.round() == guess.round()).mean()),
    }


def distribution_scores(true: ArrayLike, guessed: ArrayLike) -> dict[str, float]:
    """Four distances and two similarities between rows of shares, each averaged over the rows."""
    votes, guess = np.asarray(true, float) + 1e-10, np.asarray(guessed, float) + 1e-10
    gap, norm = np.abs(votes - guess), np.linalg.norm
    measures = {
        "chebyshev": gap.max(1),
        "clark": norm(gap / (votes + guess), axis=1),
        "canberra": (gap / (votes + guess)).sum(1),
        "kl": (votes * np.log(votes / guess)).sum(1),
        "cosine": (votes * guess).sum(1) / norm(votes, axis=1) / norm(guess, axis=1),
        "intersection": np.minimum(votes, guess).sum(1),
    }
    return {name: float(rows.mean()) for name, rows in measures.items()}
