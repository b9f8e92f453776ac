"""One seeded history. `make soak` runs many, and `make rules-off` shows that they can fail."""

import pytest

from tests.model.machine import live_through

pytestmark = [pytest.mark.slow, pytest.mark.thorough]


def test_a_bad_day_loses_nothing():
    tally = live_through(seed=271)
    assert tally["kills"]
    assert tally["up"] > 3
