import io
import pickle
import sys
import time

import pytest

from rsframe.runtime import progress
from rsframe.runtime.runtime import Runtime


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def use_terminal(monkeypatch):
    def use(delay):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(progress, "_DELAY", delay)
        monkeypatch.setattr(sys, "stderr", Terminal())
        return sys.stderr

    return use


def wait_for(words, terminal):
    deadline = time.monotonic() + 30
    while words not in terminal.getvalue():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_nested_steps_show_in_a_terminal_and_are_then_erased(use_terminal):
    terminal, runtime, stdout = use_terminal(0), Runtime(), sys.stdout
    with runtime.step("Folds [red]", 5) as advance:
        advance(2)
        wait_for("2 of 5", terminal)
        with runtime.step("Counting", unit="rows") as inner:
            inner(1200)
            wait_for("1,200 rows", terminal)
        assert sys.stdout is stdout
    assert "Folds [red]" in terminal.getvalue()
    assert terminal.getvalue().endswith("\x1b[2K")
    assert sys.stderr is terminal


@pytest.mark.parametrize(("delay", "setting"), [(60, None), (0, False)])
def test_a_short_or_silenced_job_draws_nothing(use_terminal, delay, setting):
    terminal = use_terminal(delay)
    with Runtime(progress=setting).step("Counting"):
        time.sleep(0.05)
    assert terminal.getvalue() == ""


def test_a_log_gets_a_line_only_on_request(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY", 0)
    for setting in (None, True):
        with Runtime(progress=setting).step("Scoring", 3, "rows") as advance:
            advance(3)
        assert ("3 of 3 rows" in capsys.readouterr().err) == bool(setting)


def test_a_failure_closes_the_display():
    with pytest.raises(KeyboardInterrupt), Runtime(progress=True).step("Scoring"):
        raise KeyboardInterrupt
    assert progress.DISPLAY.steps == []


def test_a_worker_gets_the_limit_and_draws_nothing():
    sent = pickle.loads(pickle.dumps(Runtime(10**9, client=lambda: None, progress=True)))
    assert vars(sent) == {"memory_limit": 10**9, "client": None, "progress": False}
