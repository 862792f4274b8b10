import errno
import os

import pytest

from rsframe.errors import WriteError
from rsframe.io.atomic import replacing


def write(target, text, inputs=(), failure=None):
    with replacing(target, inputs) as temporary:
        temporary.write_text(text)
        if failure:
            raise failure


def test_a_file_is_replaced_with_its_permissions_and_links(tmp_path):
    target, link = tmp_path / "new" / "out", tmp_path / "link"
    write(target, "old")
    target.chmod(0o600)
    link.symlink_to(target)
    write(link, "new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("failure", "raised", "words"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (ValueError("a bug"), ValueError, "a bug"),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), WriteError, "out: No space left"),
    ],
)
def test_a_failure_leaves_the_old_file_alone(tmp_path, failure, raised, words):
    target = tmp_path / "out"
    write(target, "old")
    with pytest.raises(raised, match=words):
        write(target, "half", failure=failure)
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_refusals(tmp_path):
    data = tmp_path / "data"
    data.write_text("rows")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for name in ("data", "soft", "hard"):
        with pytest.raises(WriteError, match="is an input"):
            write(tmp_path / name, "", [str(data)])
    for target in (tmp_path, data / "below", "s3://bucket/out"):
        with pytest.raises(WriteError, match="Cannot write"):
            write(target, "")
    assert data.read_text() == "rows"


def test_a_write_removes_abandoned_files_and_leaves_living_ones(tmp_path):
    (tmp_path / f".rsframe-{'a' * 16}.tmp").write_text("half")
    (tmp_path / f".rsframe-{'a' * 16}.lock").touch()
    (tmp_path / f".rsframe-{'b' * 16}.parts" / "0").mkdir(parents=True)
    (tmp_path / ".rsframe-mine.tmp").touch()
    with replacing(tmp_path / "slow") as temporary:
        temporary.write_text("slow")
        write(tmp_path / "quick", "quick")
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"slow": "slow", "quick": "quick", ".rsframe-mine.tmp": ""}
