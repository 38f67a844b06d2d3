import pytest

from quadnms import io


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return io.read(tmp_path / name, **options)

    return read
