"""The followers' part of the property test of access, alone, so that it takes many more turns in the same time."""

import re
from itertools import count
from types import SimpleNamespace

import pytest

from kh_core.search.library import Query
from tests.support.followers import Followers
from tests.support.hub import STAGES

WORKSPACES = ("bids", "wild", "board")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_workspace_holds_and_is_told_of_the_entries_that_pass_its_interests_and_no_others(hub, site, library, seed):
    ever, numbers = [], count(1)
    world = SimpleNamespace(hub=hub, marker=lambda: ever.append(f"zq{next(numbers)}z") or ever[-1])
    followers = Followers(world, site, WORKSPACES, seed)
    actions = [getattr(followers, name) for name in dir(followers) if name.startswith("do_")] * 3
    followers.random.shuffle(actions)
    hub.sources.clear()
    for turn, action in enumerate([lambda: None, *actions]):
        action()
        followers.configure()
        hub.save()
        hub.synchronise(stages := STAGES[: followers.random.choice([2, 4, 5, 5]) if turn else 5])
        followers.note_synced()
        for name in WORKSPACES:
            hits = library.search(Query(" ".join(ever), k=100, mode="keyword"), allowed=[name]).hits
            found, told = (set(re.findall(r"zq\d+z", str(each))) for each in (hits, followers.digests(library, name)))
            assert told <= found <= followers.permitted(name)
            assert stages != STAGES or followers.owed(name) <= told
