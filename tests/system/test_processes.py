import os
from itertools import count, islice

import pytest

from essaymark.errors import EssaymarkError
from essaymark.system.processes import BATCH_ITEMS, map_batches


@pytest.mark.parametrize("jobs", [1, 3])
def test_outcomes_come_in_order_and_an_endless_stream_is_read_only_as_needed(jobs):
    items = count()
    found = list(islice(map_batches(lambda batch: [2 * x for x in batch], items, jobs), 200))
    assert found == [(x, 2 * x) for x in range(200)]
    assert next(items) < 200 + 12 * BATCH_ITEMS


def test_one_batch_starts_no_process():
    assert dict(map_batches(lambda batch: [os.getpid()], "a", 4)) == {"a": os.getpid()}


def test_a_few_deep_essays_are_shared_out():
    found = map_batches(lambda batch: [os.getpid()] * len(batch), range(12), 2, deep=True)
    assert os.getpid() not in dict(found).values()


def test_a_process_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(EssaymarkError, match="process died"):
        list(map_batches(lambda batch: os._exit(1), range(100), 2))
