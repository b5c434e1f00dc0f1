"""Users' kernels that become stages, those that do not, and what `check` proves of them."""

from kernel_cases import CASES, compare


def test_kernels_give_what_their_ordinary_launches_give(cldag):
    notes = compare(cldag, CASES)
    unexpected = [note for name, note in notes.items() if (CASES[name].reason or "is understood") not in note]
    assert not unexpected, "\n".join(unexpected)
