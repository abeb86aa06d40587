"""The Hölder exponent that the paper's own proofs supply, for which Theorem 3.7 is true."""

from typing import NamedTuple

import numpy as np

from mfcore import validate as check
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.validate import Array

#: Proposition 3.2 gives a tilted mean the slope 5 q, where the logarithm of the mean of
#: exp(<t, y>) is at most a constant plus q |t|^2 on the class. The paper leaves q open, and no q
#: below beta / 4 is valid. This is 5 q / beta at best.
LEAST_SLOPE = 5 / 4

#: Lemma B.2: a map of slope b multiplies beta by this times b^2.
WIDENING = 2


class OwnExponent(NamedTuple):
    r"""What the proof of Theorem 3.5 yields, in natural logarithms, since it soon leaves float64.

    Attributes
    ----------
    log_kappas : array, with one entry for each block
        :math:`c_A` times the :math:`\beta` of the class in which the proof puts the block's inputs.
    log_exponent : float
        With each network's `lipschitz_bound` as its Lipschitz constant, no exponent that the proof
        supplies is above this one, whatever :math:`\alpha` is.
    """

    log_kappas: Array
    log_exponent: float


def own_exponent(model: Transformer, beta: float) -> OwnExponent:
    r"""Follow the proof of Theorem 3.5, with the best value for each constant that it leaves open.

    Each network's Lipschitz constant is taken to be its `lipschitz_bound`. Theorem 3.7, which
    needs d >= 3, is false for an arbitrary Hölder exponent, and true for every one below this.

    Parameters
    ----------
    model : Transformer
        The paper's form: each block is an `Attention` with its skip, and then a `FeedForward`.
    beta : float
        The tail parameter of the inputs.
    """
    log_input_beta = np.log(check.positive("beta", beta))
    log_beta = log_input_beta
    log_growth = 0.0  # the slope of all the blocks so far
    log_kappas = []
    for attention, network in _blocks(model):
        score_norms = np.linalg.norm(attention.A, 2, axis=(1, 2))
        value_norms = np.linalg.norm(attention.W @ attention.V, 2, axis=(1, 2))
        with np.errstate(divide="ignore"):  # a zero matrix has the logarithm -inf
            log_kappas.append(np.log(score_norms.max()) + log_beta)
            log_heads_slope = np.log(LEAST_SLOPE * (value_norms @ score_norms)) + log_beta
            log_attention_slope = np.logaddexp(0, log_heads_slope)  # the skip adds 1
            log_growth += log_attention_slope + np.log(network.lipschitz_bound)
        log_beta = np.log(WIDENING) + 2 * log_growth + log_input_beta
    log_exponent = sum(_log_block_exponent(log_kappa) for log_kappa in log_kappas)
    return OwnExponent(check.frozen(np.array(log_kappas)), log_exponent)


def _blocks(model: Transformer) -> list[tuple[Attention, FeedForward]]:
    """The model's layers in pairs, if it has the paper's form."""
    layers = Transformer([model]).layers  # so that a single layer gets the error below too
    blocks = []
    for attention, network in zip(layers[::2], layers[1::2], strict=False):
        if type(attention) is Attention and attention.skip and type(network) is FeedForward:
            blocks.append((attention, network))
    if 2 * len(blocks) != len(layers):
        raise ValueError(
            "model must have the paper's form, in which each block is an Attention with its skip "
            "and then a FeedForward. For any other model use mf.guarantees"
        )
    return blocks


def _log_block_exponent(log_kappa: float) -> float:
    """The logarithm of 1 / (1 + max(5 kappa, 10 kappa^3)), which Theorem 3.4's never exceeds."""
    log_term = max(np.log(5) + log_kappa, np.log(10) + 3 * log_kappa)
    return -float(np.logaddexp(0, log_term))
