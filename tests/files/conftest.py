import io

import pytest

from essaymark import files


@pytest.fixture(scope="session")
def opened():
    """A file that holds `content`."""

    def opened(content, name="essays.csv", **reading):
        data = content.encode() if isinstance(content, str) else content
        return files.read_essays(files.Source(io.BytesIO(data), name), files.Reading(**reading))

    return opened


@pytest.fixture(scope="session")
def read(opened):
    return lambda *args, **reading: list(opened(*args, **reading))


@pytest.fixture(scope="session")
def texts(read):
    """(ID, text) for each essay and the reason for each rejection."""

    def texts(*args, **options):
        return [
            row.reason if isinstance(row, files.Rejection) else (row.essay.essay_id, row.essay.text)
            for row in read(*args, **options)
        ]

    return texts
