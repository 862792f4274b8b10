import ctypes
import errno
import sys

import polars as pl
import pytest

from rsframe.engine.faults import system_error


def test_polars_passes_on_the_systems_error_number(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file") as raised:
        pl.LazyFrame({"a": [1]}).sink_parquet(tmp_path / "file" / "below")
    assert system_error(raised.value).errno in (errno.ENOTDIR, errno.ENOENT)


def test_on_windows_the_number_is_not_an_errno(monkeypatch):
    disk_full = {112: OSError(errno.ENOSPC, "There is not enough space on the disk")}
    monkeypatch.setattr(ctypes, "WinError", disk_full.get, raising=False)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        found = system_error(pl.exceptions.ComputeError("failed (os error 112)"))
    assert found.errno == errno.ENOSPC
