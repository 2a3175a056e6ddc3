import pytest

import gpuops
from gpuops.device import unchecked
from tests.fuzz import cases


def test_first_cases_agree_and_run_natively(backend):
    with gpuops.profile() as profile:
        for number in range(24):
            cases.run(number, most_rows=5000)
    assert sum(call.where == backend for call in profile.calls) > len(profile.calls) / 2


@pytest.mark.host_only
def test_a_wrong_sort_is_found(monkeypatch):
    def reversed_argsort(*args, **kwargs):
        keys, rows = argsort(*args, **kwargs)
        return keys, rows[::-1].copy()

    def first_cases():
        for number in range(24):
            cases.run(number, most_rows=5000)

    argsort = unchecked.argsort
    monkeypatch.setattr(unchecked, "argsort", reversed_argsort)
    with pytest.raises(cases.MismatchError):
        first_cases()
