"""A bundle's scores on the test splits, from `moodline evaluate`."""

import json

from benchmarks.rig import Rows, Setting

# The corpus, its condition and option, and the measure.
SCORES = (
    ("meld", "MELD: text, past turns only", None, "Weighted F1"),
    ("meld", "MELD: no context", "--no-context", "Weighted F1"),
    ("meld", "MELD: lower case without punctuation", "--recognised", "Weighted F1"),
    ("maia", "MAIA: frustration", None, "AUROC"),
    ("crema-d", "CREMA-D: the voice's own reading, unseen actors", None, "Unweighted recall"),
    ("crema-d", "CREMA-D: the same, as 8 kHz mu-law", "--telephone", "Unweighted recall"),
    ("ferplus", "FER+: the face's own reading", None, "Accuracy"),
)


def table(setting: Setting) -> Rows:
    rows = [["Corpus and condition", "Turns", "Measure", "Score", "Calibration error"]]
    for corpus, title, option, measure in SCORES:
        command = [
            "evaluate",
            corpus,
            setting.data / corpus,
            "--format=json",
            *filter(None, [option]),
        ]
        report = json.loads(setting.command(*command))
        score = report[measure.lower().replace(" ", "_")]
        shown = f"{score:.3f}" if measure == "AUROC" else f"{100 * score:.1f}"
        title += f" (`{option}`)" if option else ""
        rows.append(
            [
                title,
                f"{report['scored']:,}",
                measure,
                f"**{shown}**",
                f"{report['calibration_error']:.3f}",
            ]
        )
    return rows
