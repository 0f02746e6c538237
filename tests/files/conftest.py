import io

import pytest

from essaymark import files


@pytest.fixture(scope="session")
def read():
    """The rows of a file that holds `content`."""

    def read(content, name="essays.csv", **reading):
        data = content.encode() if isinstance(content, str) else content
        source = files.Source(io.BytesIO(data), name)
        return list(files.read_essays(source, files.Reading(**reading)))

    return read


@pytest.fixture(scope="session")
def texts(read):
    """(ID, text) for each essay and the reason for each rejection."""

    def texts(*args, **options):
        return [
            row.reason if isinstance(row, files.Rejection) else (row.essay.essay_id, row.essay.text)
            for row in read(*args, **options)
        ]

    return texts
