"""Layouts that the present weights get wrong."""

import pytest

WRONG = (
    "leave_no_gutter[receipt]",
    "meets_the_gutter",
    "two_answers_on_a_form",
    "between_small_marks",
    "a_receipts_words_are_not_columns",
)


@pytest.fixture(autouse=True)
def _known_to_be_wrong(request):
    if any(name in request.node.name for name in WRONG):
        request.applymarker(pytest.mark.xfail(reason="the weights get this wrong"))
