"""What every test shares. pytest reads this before any test imports NumPy or nbformat."""

import os

# The tests run side by side, one to a core, so each keeps to one thread and one process. A test of
# parallel code asks for its workers itself.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "MFCORE_WORKERS"):
    os.environ.setdefault(variable, "1")

import matplotlib.pyplot as plt  # noqa: E402
import numpy as np  # noqa: E402
import pytest  # noqa: E402

import bookbuild.startup  # noqa: E402, F401


@pytest.fixture(autouse=True, scope="module")
def matplotlib_settings():
    """A chapter that runs in this process sets the book's style, which must end with its file."""
    with plt.rc_context():
        yield


@pytest.fixture(autouse=True)
def open_figures():
    yield
    plt.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
