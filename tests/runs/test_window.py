import random
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from kh_core.catalog.model import NightWindow
from kh_core.runs.window import is_open, last_opening, zone_name

CHANGES = [
    ("Europe/London", "2026-03-29T01:00Z"),
    ("Europe/London", "2026-10-25T01:00Z"),
    ("America/Santiago", "2026-09-06T04:00Z"),
    ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
]


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_the_window_follows_the_wall_clock_and_opens_once_a_day(zone, change):
    chance, change = random.Random(1), datetime.fromisoformat(change)
    for _ in range(500):
        start, end = (time(*divmod(minute, 60)) for minute in chance.sample(range(0, 1440, 15), 2))
        window = NightWindow(start=start, end=end, timezone=zone)
        now = change + timedelta(minutes=chance.randint(-1500, 1500))
        last = last_opening(window, now).astimezone(UTC)
        following = last_opening(window, last + timedelta(hours=26)).astimezone(UTC)
        assert last <= now < following
        assert timedelta(hours=23) <= following - last <= timedelta(hours=25)
        assert is_open(window, last) and is_open(window, following)
        if abs(now - change) > timedelta(hours=1):
            wall = now.astimezone(ZoneInfo(zone)).time()
            assert is_open(window, now) == (start <= wall < end if start < end else not end <= wall < start)


def test_a_window_inside_the_skipped_hour_opens_when_the_clocks_change():
    window = NightWindow(start="01:15", end="01:45", timezone="Europe/London")
    assert last_opening(window, datetime(2026, 3, 29, 12, tzinfo=UTC)) == datetime(2026, 3, 29, 1, tzinfo=UTC)


def test_the_default_zone_is_one_with_a_name():
    assert ZoneInfo(zone_name(NightWindow()))
