import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from rsframe.errors import ReadError, WriteError
from rsframe.io.saved import FORMAT_VERSION, read_saved, write_saved

COUNTS = pl.DataFrame({"value": ["x", None], "count": [3, 2**40]})
HEADER = {"name": "größe", "cuts": [0.1, float("inf")], "checksum": "0" * 64}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "[a]=1.rough"
    write_saved(path, "model", COUNTS.lazy(), HEADER)
    return path


def test_round_trip_even_onto_itself(saved):
    write_saved(saved, *read_saved(saved))
    kind, counts, header = read_saved(saved)
    assert (kind, header) == ("model", HEADER)
    assert_frame_equal(counts.collect(), COUNTS)


def test_damage_anywhere_is_found(saved):
    whole = saved.read_bytes()
    for length in (0, 3, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:length])
        with pytest.raises(ReadError, match="truncated or damaged"):
            read_saved(saved)
    for at in range(0, len(whole), 3):
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ReadError):
            read_saved(saved)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    newer = FORMAT_VERSION + 1
    COUNTS.write_parquet(tmp_path / "new", metadata={"rsframe": json.dumps({"format": newer})})
    with pytest.raises(ReadError, match=rf"version {newer}.*Upgrade"):
        read_saved(tmp_path / "new")


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_csv])
def test_data_is_neither_loaded_nor_replaced(tmp_path, write):
    path = tmp_path / "data"
    write(COUNTS, path)
    before = path.read_bytes()
    with pytest.raises(ReadError, match="not a saved rsframe"):
        read_saved(path)
    with pytest.raises(WriteError, match="not a saved rsframe"):
        write_saved(path, "model", COUNTS, {})
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]
