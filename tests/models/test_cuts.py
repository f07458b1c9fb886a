"""Which token counts show that a prompt was cut."""

import pytest

from langgap.core.calls.reply import Reply
from langgap.core.models.openai.windows import CutDetector, Stated

ORDINARY = [(400, 100), (600, 140), (800, 190)]  # Bytes, and the tokens counted in them.


def cuts(*calls, stated=None, setting=None, n_written=5):
    """Return the sizes of the prompts that are taken to be cut."""
    replies = {size: ("x" * size, Reply("Oslo", "stop", count, n_written)) for size, count in calls}
    return sorted(CutDetector(stated, setting, None).find_cuts(replies))


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([(21000, 4096)], [21000]),
        ([(4900, 4096)], [4900]),  # Thai, spelt out in bytes.
        ([(3000, 512)], [3000]),
        ([(20000, 2051)], [20000]),
        ([(700, 512), (1400, 512)], [700, 1400]),
        ([(3000, 300), *ORDINARY], [3000]),
        ([(1300, 333), (1500, 333), (1900, 333), *ORDINARY], [1300, 1500, 1900]),
        ([(60000, 4096), (27000, 6000)], [60000]),  # Cached before the window was raised.
    ],
)
def test_a_count_that_is_a_windows_shows_a_cut(calls, expected):
    assert cuts(*calls) == expected


@pytest.mark.parametrize(
    "calls",
    [
        [(2300, 512)],
        [(18000, 4096), (19000, 4300)],
        [(9000, 2050)],
        [(4000, 512), (3000, 390)],  # Hindi on a large tokenizer.
        [(1300, 300), (1310, 300), (1330, 300), *ORDINARY],  # Three questions on one passage.
        [(1300, 333), (2600, 333), *ORDINARY],  # Two languages.
        [(9000, 2100), (9001, 12), (9002, 256), (9003, 1024)],  # Cached tokens are left out.
        [(size, 1000) for size in (2000, 9000, 90000)],  # The count is made up.
        [(size, 1024) for size in (600, 2000, 9000)],
        [(300, 4096)],
        [(9000, None), (9001, 0)],
    ],
)
def test_whole_prompts_raise_no_alarm(calls):
    assert cuts(*calls) == []


@pytest.mark.parametrize(
    ("count", "source", "is_cut"),
    [
        (3000, "server", True),
        (2999, "ollama", True),
        (1502, "ollama", True),
        (2990, "ollama", True),  # The reply ran past the window's end.
        (2980, "ollama", False),
        (1502, "server", False),
        (3100, "ollama", False),
    ],
)
def test_a_stated_window_needs_no_other_evidence(count, source, is_cut):
    assert bool(cuts((4000, count), stated=Stated(3000, source), n_written=20)) is is_cut


def test_so_does_the_users_setting():
    assert cuts((4000, 3000), setting=3000) == [4000]
