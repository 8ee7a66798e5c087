"""Masking and matching each list the placeholders, so that a hook that needs one need not import the other."""

import pytest

from oncetold.core.words import terms
from oncetold.masking.rules import PLACEHOLDERS


@pytest.mark.parametrize("placeholder", PLACEHOLDERS.values())
def test_no_lesson_is_found_by_a_placeholder(placeholder):
    assert terms(placeholder) == []
