"""The library's layers, applied to a few atoms in arbitrary precision."""

from mfcore.layers import Affine, Attention, FeedForward, Layer, LayerNorm, Residual, Transformer
from mfcore.validate import Array

from ._arithmetic import Arithmetic, Number, Vector, private_arithmetic
from ._atoms import Atoms, assemble, masses_in, vectors_in


def push(model: Layer, mu: Atoms, eta: Atoms | None = None) -> Atoms:
    """``model.push(mu)``, or for one attention layer ``model.push(mu, eta)``.

    The atoms stay in their order, and the result has the larger of the digits of `mu` and `eta`.

    Only the library's own layers have formulas here. Any other layer raises TypeError, and so
    does a subclass of these, which may compute something else.
    """
    if eta is not None and not isinstance(model, Attention):
        raise TypeError("eta needs model to be a single Attention layer")
    queries = mu if eta is None else eta
    if not (isinstance(mu, Atoms) and isinstance(queries, Atoms)):
        raise TypeError("mu and eta must be precise.Atoms; use model.push for other measures")
    digits = max(mu.digits, queries.digits)
    mp = private_arithmetic(digits)
    images = _images(mp, model, masses_in(mp, mu), vectors_in(mp, mu), vectors_in(mp, queries))
    return assemble(images, queries.masses, digits)


def _images(
    mp: Arithmetic, layer: Layer, masses: list[Number], keys: list[Vector], queries: list[Vector]
) -> list[Vector]:
    """Where `layer` sends the queries, in the context that has `masses` at `keys`.

    The queries are the keys, unless the layer is a single Attention.
    """
    if type(layer) is Transformer:
        for part in layer.layers:
            keys = _images(mp, part, masses, keys, keys)
        return keys
    if type(layer) is Residual:
        updates = _images(mp, layer.branch, masses, keys, keys)
        return [_add(x, update) for x, update in zip(keys, updates, strict=True)]
    if type(layer) is Attention:
        _check_dimensions(layer, layer.context_dim, keys, queries)
        return [_attend(mp, layer, masses, keys, x) for x in queries]
    if type(layer) is FeedForward:
        _check_dimensions(layer, layer.input_dim, keys, queries)
        return [_feed_forward(mp, layer, x) for x in queries]
    if type(layer) is Affine:
        _check_dimensions(layer, layer.input_dim, keys, queries)
        return [_add(_multiply(mp, layer.matrix, x), layer.shift.tolist()) for x in queries]
    if type(layer) is LayerNorm:
        _check_dimensions(layer, layer.input_dim, keys, queries)
        return [_normalise(mp, layer, x) for x in queries]
    raise TypeError(
        f"precise.push has no formula for {type(layer).__name__}, only for Affine, Attention, "
        "FeedForward, LayerNorm and Residual. In float64, use model.push(mu.to_cloud())"
    )


def _check_dimensions(
    layer: Layer, context_dim: int, keys: list[Vector], queries: list[Vector]
) -> None:
    key_dim = len(keys[0])
    query_dim = len(queries[0])
    if key_dim != context_dim or query_dim != layer.input_dim:
        raise ValueError(
            f"{layer} needs a context in dimension {context_dim} and queries in dimension "
            f"{layer.input_dim}, got {key_dim} and {query_dim}"
        )


def _add(x: Vector, y: Vector) -> Vector:
    return [a + b for a, b in zip(x, y, strict=True)]


def _multiply(mp: Arithmetic, matrix: Array, x: Vector) -> Vector:
    """``matrix @ x``. Zero entries are skipped, since every product is slow."""
    result = []
    for row in matrix.tolist():
        terms = [(entry, value) for entry, value in zip(row, x, strict=True) if entry != 0]
        result.append(mp.fdot(terms))
    return result


def _attend(
    mp: Arithmetic, layer: Attention, masses: list[Number], keys: list[Vector], x: Vector
) -> Vector:
    output = x if layer.skip else [mp.zero] * layer.output_dim
    for A, V, W in zip(layer.A, layer.V, layer.W, strict=True):
        tilt = _multiply(mp, A.T, x)
        mean = _tilted_mean(mp, masses, keys, tilt)
        value = _multiply(mp, V, mean)
        output = _add(output, _multiply(mp, W, value))
    return output


def _tilted_mean(mp: Arithmetic, masses: list[Number], keys: list[Vector], tilt: Vector) -> Vector:
    # mpmath's exponents are unbounded, so the largest score need not be subtracted first.
    shares = [mass * mp.exp(mp.fdot(tilt, key)) for mass, key in zip(masses, keys, strict=True)]
    total = mp.fsum(shares)
    return [mp.fdot(shares, column) / total for column in zip(*keys, strict=True)]


def _feed_forward(mp: Arithmetic, layer: FeedForward, x: Vector) -> Vector:
    inputs = _add(_multiply(mp, layer.W1, x), layer.b1.tolist())
    if layer.activation == "relu":
        hidden = [max(value, mp.zero) for value in inputs]
    else:  # GELU, the only other activation of FeedForward
        hidden = [value * mp.ncdf(value) for value in inputs]
    return _add(_multiply(mp, layer.W2, hidden), layer.b2.tolist())


def _normalise(mp: Arithmetic, layer: LayerNorm, x: Vector) -> Vector:
    mean = mp.fsum(x) / len(x)
    centred = [value - mean for value in x]
    variance = mp.fsum(value**2 for value in centred) / len(x)
    deviation = mp.sqrt(variance + layer.eps)
    terms = zip(centred, layer.gain.tolist(), layer.bias.tolist(), strict=True)
    return [value * gain / deviation + bias for value, gain, bias in terms]
