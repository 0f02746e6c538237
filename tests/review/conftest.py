import pytest

from tests.review.programme import Programme


@pytest.fixture
def spring(api, call):
    return Programme(api, call)
