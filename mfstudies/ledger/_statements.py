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


_IN_ORDER = [
    Statement(
        number="3.2",
        kind="Proposition",
        status="holds",
        says="Attention grows at most linearly in the query",
        checked="Explicit constants; two atoms, extremal measure",
        rests_on=("A.1", "B.1"),
    ),
    Statement(
        number="3.3",
        kind="Theorem",
        status="holds",
        says="Transformers keep measures sub-Gaussian",
        checked=r"Explicit $\beta$ of each layer; extremal nodes",
        rests_on=("3.2", "B.2"),
    ),
    Statement(
        number="3.4",
        kind="Theorem",
        status="edge case",
        says=r"One layer is Hölder, with an explicit $\gamma$",
        checked=r"Witnesses, down to $\varepsilon=e^{-256}$",
        rests_on=("3.2", "A.3", "B.10", "B.11", "B.13", "B.15"),
    ),
    Statement(
        number="3.5",
        kind="Theorem",
        status="holds",
        says="Deep transformers are Hölder",
        checked="Witnesses through three blocks",
        rests_on=("3.3", "3.4"),
    ),
    Statement(
        number="3.7",
        kind="Theorem",
        status="exponent changes",
        says=(
            r"Sampling error $N^{-\gamma/d}$, up to logarithms. "
            "It is false for an arbitrary exponent, and true for the paper's own"
        ),
        checked="One layer, Gaussian input",
        rests_on=("3.2", "3.5", "B.2", "B.5", "B.7", "B.11", "B.16", "B.18"),
    ),
    Statement(
        number="3.8",
        kind="Proposition",
        status="holds",
        says="On a ball, sampling error $N^{-1/d}$, up to logarithms",
        checked="One layer, uniform input",
        rests_on=("B.15", "B.17"),
    ),
    Statement(
        number="3.9",
        kind="Theorem",
        status="exponent changes",
        says="Cross-attention is jointly Hölder, up to a logarithm",
        checked="Witnesses, with and without a change of queries",
        rests_on=("3.2", "A.3", "B.11", "B.14"),
    ),
    Statement(
        number="3.10",
        kind="Theorem",
        status="lost hypothesis",
        says="Cross-attention's sampling rates in $N$ and $M$",
        checked="Both cases, with $d'=6$ and $M=N$",
        rests_on=("3.2", "B.4", "B.11", "B.14", "B.17", "B.18", "B.20", "B.21"),
    ),
    Statement(
        number="3.11",
        kind="Theorem",
        status="lost hypothesis",
        says="Universal approximation from samples",
        checked="One operator on one compact family",
        rests_on=("3.7",),
    ),
    Statement(
        number="A.1",
        kind="Lemma",
        status="holds",
        says="Convex with quadratic growth: the gradient grows linearly",
        checked="A line with one sharp bend",
    ),
    Statement(
        number="A.2",
        kind="Proposition",
        status="bound changes",
        says="Truncating the context moves one head little",
        checked="Two atoms, one outside the ball",
        rests_on=("B.12", "B.13"),
    ),
    Statement(
        number="A.3",
        kind="Proposition",
        status="bound changes",
        says="The same for $H$ heads",
        checked="The same, with three equal heads",
        rests_on=("A.2",),
    ),
    Statement(
        number="B.1",
        kind="Lemma",
        status="holds",
        says="A class is compact and has bounded moments",
        checked="The proof's moment bounds; extremal measure",
    ),
    Statement(
        number="B.2",
        kind="Lemma",
        status="holds",
        says="Maps of linear growth keep measures sub-Gaussian",
        checked="A staircase under the extremal tail",
    ),
    Statement(
        number="B.3",
        kind="Lemma",
        status="holds",
        says="Tails against the moment of $e^{|x|^2/M}$",
        checked="Both directions; extremal measure, two atoms",
    ),
    Statement(
        number="B.4",
        kind="Lemma",
        status="holds",
        says="Bounded measures are sub-Gaussian",
        checked="All mass on the sphere",
        rests_on=("B.3",),
    ),
    Statement(
        number="B.5",
        kind="Lemma",
        status="holds",
        says=r"The largest $|x_i|^2$ has mean $O(1+\log N)$",
        checked="The proof's constant; extremal measure",
        rests_on=("B.3",),
    ),
    Statement(
        number="B.6",
        kind="Lemma",
        status="bound changes",
        says="Conditioning on a ball moves a moment little",
        checked="Extremal measure",
        rests_on=("B.3",),
    ),
    Statement(
        number="B.7",
        kind="Proposition",
        status="holds",
        says=r"$\mu_N$ is very likely in an enlarged class",
        checked="The exact worst failure probability",
        rests_on=("B.3", "B.6"),
    ),
    Statement(
        number="B.8",
        kind="Lemma",
        status="holds",
        says="Three Gaussian tail integrals",
        checked="Quadrature",
    ),
    Statement(
        number="B.9",
        kind="Lemma",
        status="holds",
        says="The same for $e^{ax-bx^2}$",
        checked="Quadrature",
        rests_on=("B.8",),
    ),
    Statement(
        number="B.10",
        kind="Lemma",
        status="holds",
        says=r"Projecting onto a ball costs little in $\mathsf{W}_1$",
        checked="Extremal measure",
        rests_on=("B.9",),
    ),
    Statement(
        number="B.11",
        kind="Lemma",
        status="holds",
        says="The first moment outside a ball is small",
        checked="Extremal measure",
        rests_on=("B.10",),
    ),
    Statement(
        number="B.12",
        kind="Lemma",
        status="holds",
        says="So are two exponential moments",
        checked="Extremal measure",
        rests_on=("B.9",),
    ),
    Statement(
        number="B.13",
        kind="Lemma",
        status="holds",
        says="On a ball, a head is bounded and Lipschitz",
        checked="Atoms on the boundary",
    ),
    Statement(
        number="B.14",
        kind="Corollary",
        status="holds",
        says="On a ball, a layer is Lipschitz in each argument",
        checked="The same, with three equal heads",
        rests_on=("B.13",),
    ),
    Statement(
        number="B.15",
        kind="Lemma",
        status="holds",
        says="On a ball, the operator has constant $Ce^{5c_AR^2}$",
        checked="$C=1+2Hc_Vc_W$; atoms on the boundary",
        rests_on=("B.14",),
    ),
    Statement(
        number="B.16",
        kind="Lemma",
        status="holds",
        says="Output tokens are at most $C$ times the largest input",
        checked="Explicit $C$; equal and spread tokens",
    ),
    Statement(
        number="B.17",
        kind="Proposition",
        status="holds",
        says=r"On a ball, $\mu_N$ converges like $N^{-1/d}$, up to logarithms",
        checked="Uniform law, $d=3$",
    ),
    Statement(
        number="B.18",
        kind="Proposition",
        status="edge case",
        says="The same for sub-Gaussian measures",
        checked="Gaussian, $d=3$",
        rests_on=("B.1", "B.17"),
    ),
    Statement(
        number="B.19",
        kind="Lemma",
        status="holds",
        says="Covering numbers of a ball",
        checked=r"Explicit covers, $d\le3$",
    ),
    Statement(
        number="B.20",
        kind="Lemma",
        status="holds",
        says="Covering numbers of softmax integrands",
        checked="Explicit covers, $d=1$",
        rests_on=("B.19",),
    ),
    Statement(
        number="B.21",
        kind="Lemma",
        status="holds",
        says=r"An entropy integral is at most $2\sqrt C$",
        checked="Quadrature",
    ),
]

#: The statements by number, in the paper's order.
STATEMENTS: Mapping[str, Statement] = MappingProxyType(
    {statement.number: statement for statement in _IN_ORDER}
)
