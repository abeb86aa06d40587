"""The kinds of box that a chapter may use, by their ``:class:``."""

from collections.abc import Sequence

FOLDED = "dropdown"
STATEMENT = "Theorem|Proposition|Lemma|Corollary"  # how the title of a paper's statement begins
LABELS = {
    "paper": "Paper",
    "proved": "Proved here",
    "evidence": "Numerical evidence",
    "conjecture": "Conjecture",
    "correction": "Correction",
    "exercise": "Exercise",
    FOLDED: "Details",
}


def kind_of(classes: Sequence[str]) -> str | None:
    """The first kind among the classes of a box."""
    return next((kind for kind in LABELS if kind in classes), None)


def label_for(classes: Sequence[str], title: str) -> str:
    """The words that name the kind of box, unless its title already begins with them."""
    kind = kind_of(classes)
    if kind is None:
        return ""
    words = (LABELS[kind], "Proof", "Solution") if kind == FOLDED else (LABELS[kind],)
    return "" if title.startswith(words) else LABELS[kind]
