"""The limits of the measures in `mfstudies.witnesses`."""

import numpy as np
import pytest

from mfstudies.witnesses import lacunary


def test_a_lacunary_measure_has_every_atom_or_is_refused():
    assert np.isfinite(lacunary(256).log_weights).all()
    with pytest.raises(ValueError, match="atoms must be at most 256"):
        lacunary(258)
