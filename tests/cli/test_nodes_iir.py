"""<iir> against SciPy."""

import numpy as np
import pytest
from node_cases import THOROUGH, Cases, forms_and_types, signed_noise
from scipy import signal

pytestmark = pytest.mark.large


@forms_and_types("f8", every=["f4", "f8", "c8", "i2"])
def test_iir(cldag, style, dtype):
    cases, real = Cases(cldag, style), "f8" if dtype == "f8" else "f4"
    result = np.result_type(dtype, real)
    filters = [signal.butter(4, 0.002 if dtype == "f8" else 0.2, output="sos").astype(real)]
    filters += [signal.butter(22, 0.3, "high", output="sos").astype(real)] * THOROUGH
    for sections in filters:
        name = cases.input(sections)
        for shape, axis in [((2, 90_001), 1), ((5001, 3), 0), ((70, 45), 1), ((3, 50, 37), 1), ((1,), 0)]:
            a = signed_noise(shape, dtype)
            initial = signed_noise((len(sections), *shape[:axis], 2, *shape[axis + 1 :]), result)
            out, final = signal.sosfilt(sections.astype("f8"), a, axis, initial)
            want = {"out": out.astype(result), "final": final.astype(result)}
            tolerance = 1e-9 if dtype == "f8" else 1e-4
            cases.add("iir", want, tolerance=tolerance, of=a, sections=name, axis=axis, initial=initial)
    cases.check()


def test_a_nan_spoils_only_what_follows_it_in_its_line(cldag):
    cases, a, sections = Cases(cldag), signed_noise((3, 9000), "f4"), signal.butter(2, 0.1, output="sos")
    a[1, 4000] = np.nan
    cases.add("iir", signal.sosfilt(sections, a).astype("f4"), of=a, sections=(2 * sections[0]).astype("f4"))
    cases.check()
