"""The paper's 33 statements: what each says, how it stands, and what its proof rests on."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Statement(NamedTuple):
    """One numbered statement of the paper.

    Attributes
    ----------
    number : str
        Its number in the paper, such as ``"3.4"``.
    kind : str
        ``"Theorem"``, ``"Proposition"``, ``"Lemma"`` or ``"Corollary"``.
    status : str
        ``"holds"``, or the sort of correction that it needs: ``"edge case"``,
        ``"lost hypothesis"``, ``"bound changes"`` or ``"exponent changes"``.
    says : str
        The statement as printed, in a line with TeX between dollar signs.
    checked : str
        The instances on which `evaluate` tries it, likewise.
    rests_on : tuple of str
        The statements that its proof names, or uses in so many words.
    """

    number: str
    kind: str
    status: str
    says: str
    checked: str
    rests_on: tuple[str, ...] = ()


# fmt: off
_ROWS = [
    ("3.2", "Proposition", "holds", "A.1 B.1",
     "Attention grows at most linearly in the query",
     "Explicit constants; two atoms, extremal measure"),
    ("3.3", "Theorem", "holds", "3.2 B.2",
     "Transformers keep measures sub-Gaussian",
     r"Explicit $\beta$ of each layer; extremal nodes"),
    ("3.4", "Theorem", "edge case", "3.2 A.3 B.10 B.11 B.13 B.15",
     r"One layer is Hölder, with an explicit $\gamma$",
     r"Witnesses, down to $\varepsilon=e^{-256}$"),
    ("3.5", "Theorem", "holds", "3.3 3.4",
     "Deep transformers are Hölder",
     "Witnesses through three blocks"),
    ("3.7", "Theorem", "exponent changes", "3.2 3.5 B.2 B.5 B.7 B.11 B.16 B.18",
     r"Sampling error $N^{-\gamma/d}$, up to logarithms. "
     "It is false for an arbitrary exponent, and true for the paper's own",
     "One layer, Gaussian input"),
    ("3.8", "Proposition", "holds", "B.15 B.17",
     "On a ball, sampling error $N^{-1/d}$, up to logarithms",
     "One layer, uniform input"),
    ("3.9", "Theorem", "exponent changes", "3.2 A.3 B.11 B.14",
     "Cross-attention is jointly Hölder, up to a logarithm",
     "Witnesses, with and without a change of queries"),
    ("3.10", "Theorem", "lost hypothesis", "3.2 B.4 B.11 B.14 B.17 B.18 B.20 B.21",
     "Cross-attention's sampling rates in $N$ and $M$",
     "Both cases, with $d'=6$ and $M=N$"),
    ("3.11", "Theorem", "lost hypothesis", "3.7",
     "Universal approximation from samples",
     "One operator on one compact family"),
    ("A.1", "Lemma", "holds", "",
     "Convex with quadratic growth: the gradient grows linearly",
     "A line with one sharp bend"),
    ("A.2", "Proposition", "bound changes", "B.12 B.13",
     "Truncating the context moves one head little",
     "Two atoms, one outside the ball"),
    ("A.3", "Proposition", "bound changes", "A.2",
     "The same for $H$ heads",
     "The same, with three equal heads"),
    ("B.1", "Lemma", "holds", "",
     "A class is compact and has bounded moments",
     "The proof's moment bounds; extremal measure"),
    ("B.2", "Lemma", "holds", "",
     "Maps of linear growth keep measures sub-Gaussian",
     "A staircase under the extremal tail"),
    ("B.3", "Lemma", "holds", "",
     "Tails against the moment of $e^{|x|^2/M}$",
     "Both directions; extremal measure, two atoms"),
    ("B.4", "Lemma", "holds", "B.3",
     "Bounded measures are sub-Gaussian",
     "All mass on the sphere"),
    ("B.5", "Lemma", "holds", "B.3",
     r"The largest $|x_i|^2$ has mean $O(1+\log N)$",
     "The proof's constant; extremal measure"),
    ("B.6", "Lemma", "bound changes", "B.3",
     "Conditioning on a ball moves a moment little",
     "Extremal measure"),
    ("B.7", "Proposition", "holds", "B.3 B.6",
     r"$\mu_N$ is very likely in an enlarged class",
     "The exact worst failure probability"),
    ("B.8", "Lemma", "holds", "",
     "Three Gaussian tail integrals",
     "Quadrature"),
    ("B.9", "Lemma", "holds", "B.8",
     "The same for $e^{ax-bx^2}$",
     "Quadrature"),
    ("B.10", "Lemma", "holds", "B.9",
     r"Projecting onto a ball costs little in $\mathsf{W}_1$",
     "Extremal measure"),
    ("B.11", "Lemma", "holds", "B.10",
     "The first moment outside a ball is small",
     "Extremal measure"),
    ("B.12", "Lemma", "holds", "B.9",
     "So are two exponential moments",
     "Extremal measure"),
    ("B.13", "Lemma", "holds", "",
     "On a ball, a head is bounded and Lipschitz",
     "Atoms on the boundary"),
    ("B.14", "Corollary", "holds", "B.13",
     "On a ball, a layer is Lipschitz in each argument",
     "The same, with three equal heads"),
    ("B.15", "Lemma", "holds", "B.14",
     "On a ball, the operator has constant $Ce^{5c_AR^2}$",
     "$C=1+2Hc_Vc_W$; atoms on the boundary"),
    ("B.16", "Lemma", "holds", "",
     "Output tokens are at most $C$ times the largest input",
     "Explicit $C$; equal and spread tokens"),
    ("B.17", "Proposition", "holds", "",
     r"On a ball, $\mu_N$ converges like $N^{-1/d}$, up to logarithms",
     "Uniform law, $d=3$"),
    ("B.18", "Proposition", "edge case", "B.1 B.17",
     "The same for sub-Gaussian measures",
     "Gaussian, $d=3$"),
    ("B.19", "Lemma", "holds", "",
     "Covering numbers of a ball",
     r"Explicit covers, $d\le3$"),
    ("B.20", "Lemma", "holds", "B.19",
     "Covering numbers of softmax integrands",
     "Explicit covers, $d=1$"),
    ("B.21", "Lemma", "holds", "",
     r"An entropy integral is at most $2\sqrt C$",
     "Quadrature"),
]
# fmt: on

#: The statements by number, in the paper's order.
STATEMENTS: Mapping[str, Statement] = MappingProxyType(
    {
        number: Statement(number, kind, status, says, checked, tuple(rests_on.split()))
        for number, kind, status, rests_on, says, checked in _ROWS
    }
)
