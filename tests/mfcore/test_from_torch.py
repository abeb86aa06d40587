"""`from_torch` against PyTorch itself. Without PyTorch these are skipped; `.ci/run` installs it."""

import numpy as np
import pytest

import mfcore as mf

torch = pytest.importorskip("torch")
nn = torch.nn

DIM = 12


def randomised(module):
    """PyTorch starts biases at 0 and gains at 1, which would hide mistakes."""
    torch.manual_seed(0)
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.4)
    return module


def block(**options):
    return nn.TransformerEncoderLayer(DIM, 3, 20, dtype=torch.float64, **options)


def encoder(layer, norm=None):
    return nn.TransformerEncoder(layer, 2, norm, enable_nested_tensor=False)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected.detach().numpy(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("batch_first", [False, True])
def test_attention(rng, bias, batch_first):
    module = nn.MultiheadAttention(DIM, 4, 0.5, bias, batch_first=batch_first, dtype=torch.float64)
    model = mf.from_torch(randomised(module))
    assert module.training
    keys, queries = (torch.tensor(3 * rng.normal(size=(n, DIM))) for n in (9, 5))
    expected, _ = module.eval()(queries, keys, keys)
    assert_same(model(mf.Empirical(keys.numpy()), queries.numpy()), expected)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("activation", ["relu", "gelu", nn.ReLU(), nn.GELU()])
def test_blocks_and_encoders(rng, bias, norm_first, activation):
    layer = block(bias=bias, norm_first=norm_first, activation=activation, layer_norm_eps=0.01)
    final_norm = nn.LayerNorm(DIM, elementwise_affine=bias, dtype=torch.float64)
    x = 3 * rng.normal(size=(7, DIM))
    mask = nn.Transformer.generate_square_subsequent_mask(7, dtype=torch.float64)
    for module in (layer, encoder(layer), encoder(layer, final_norm)):
        model = mf.from_torch(randomised(module))
        module.eval()
        assert_same(model.push(mf.Empirical(x)).points, module(torch.tensor(x)))
        assert_same(model.causal(x), module(torch.tensor(x), mask))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_module_keeps_its_precision_and_the_model_its_weights(dtype):
    module = nn.TransformerEncoderLayer(DIM, 3, 20, dtype=dtype)
    model = mf.from_torch(module)
    assert module.linear1.weight.dtype == dtype
    nn.init.zeros_(module.linear1.weight)
    assert model.layers[2].branch.layers[0].W1.any()


def with_part(name, part):
    layer = block()
    setattr(layer, name, part)
    return layer


def with_hook():
    layer = block()
    layer.linear2.register_forward_hook(lambda module, inputs, output: 2 * output)
    return layer


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.eye(2), "PyTorch module, got ndarray"),
        (lambda: nn.TransformerDecoderLayer(DIM, 3), "module is a TransformerDecoderLayer"),
        (lambda: type("Mine", (nn.MultiheadAttention,), {})(DIM, 3), "module is a Mine"),
        (lambda: nn.MultiheadAttention(DIM, 3, add_bias_kv=True), "add_bias_kv"),
        (lambda: nn.MultiheadAttention(DIM, 3, add_zero_attn=True), "add_zero_attn"),
        (lambda: nn.MultiheadAttention(DIM, 3, kdim=5), "kdim"),
        (lambda: block(activation=nn.functional.silu), "activation is silu"),
        (lambda: block(activation=nn.GELU("tanh")), "activation is GELU.*tanh"),
        (lambda: encoder(with_part("norm2", nn.RMSNorm(DIM))), r"layers\[0\].norm2 is a RMSNorm"),
        (with_hook, "hook"),
    ],
)
def test_what_it_does_not_follow_is_refused_by_name(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mf.from_torch(make())
