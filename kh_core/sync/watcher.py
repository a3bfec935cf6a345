"""Follows a hub's folders and push sources, and starts a sync of each as soon as it has changed."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from subprocess import Popen

from kh_core.catalog.sources import Source
from kh_core.catalog.sources.files import FolderSource
from kh_core.catalog.sources.rows import PushSource
from kh_core.db.knowledge import feeds as feeds_sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.folder import FolderReader
from kh_core.sources.files.folder_watch import FolderWatch
from kh_core.sync import polling
from kh_core.sync.bursts import Burst

_AT_ONCE = 4
_CATALOG_SECONDS = 1.0
_PAUSE_SECONDS = 10.0


@dataclass
class _Followed:
    settings: Source
    watch: FolderWatch | None = None
    burst: Burst = field(default_factory=Burst)
    sync: Popen[str] | None = None
    claim: ExitStack | None = None
    version: str | None = None
    """The version of a push source's row when it last asked for a sync."""
    paused_until: float = -math.inf
    told: str | None = None

    def note_change(self) -> None:
        self.burst.note(time.monotonic(), during_sync=self.sync is not None)

    def release_lock(self) -> None:
        claim, self.claim = self.claim, None
        if claim:
            claim.close()


def _can_follow(source: Source) -> bool:
    is_path = isinstance(source, FolderSource) and "://" not in source.folder
    return source.enabled and (is_path or isinstance(source, PushSource))


class LiveSources:
    """Starts syncs sooner than the sensor would. The sensor's listings find whatever this misses."""

    def __init__(
        self,
        hub: Hub,
        start_sync: Callable[[SourceRef], Popen[str]],
        is_allowed: Callable[[], bool],
        tell: Callable[[str], None],
    ) -> None:
        """`start_sync` starts a process that syncs a source. `is_allowed` is asked before each."""
        self._hub, self._start_sync, self._is_allowed, self._tell = hub, start_sync, is_allowed, tell
        self._followed: dict[SourceRef, _Followed] = {}
        self._read_at = -math.inf

    def step(self) -> None:
        """Call it several times a second, from one thread. After an error, call `disconnect` and carry on."""
        now = time.monotonic()
        if is_reading := now - self._read_at >= _CATALOG_SECONDS:
            self._read_at = now
            self._follow_catalog()
        # With no push source, the query still shows whether the connection that holds the locks is alive.
        if is_reading or any(followed.watch is None for followed in self._followed.values()):
            self._note_pushes()
        for ref, followed in self._followed.items():
            self._tend(ref, followed, now)

    def disconnect(self) -> None:
        self._hub.close()
        for followed in self._followed.values():
            followed.release_lock()
            followed.version = None

    def close(self) -> None:
        """Stops watching. Syncs that are under way are the caller's to wait for."""
        self.disconnect()
        for ref in list(self._followed):
            self._drop(ref)

    def _drop(self, ref: SourceRef) -> None:
        followed = self._followed.pop(ref)
        if followed.watch:
            followed.watch.close()
        followed.release_lock()

    def _follow_catalog(self) -> None:
        hub = self._hub
        hub.reload()
        wanted = {ref: hub.source(ref) for ref in hub.sources(_can_follow)}
        for ref in [ref for ref, followed in self._followed.items() if wanted.get(ref) != followed.settings]:
            self._drop(ref)
        for ref, settings in wanted.items():
            if ref not in self._followed:
                followed = self._followed[ref] = _Followed(settings)
                if isinstance(settings, FolderSource):
                    followed.watch = FolderWatch(partial(FolderReader, hub, ref, settings), followed.note_change)

    def _note_pushes(self) -> None:
        for row in sources_sql.asked_for.all(self._hub.knowledge):
            followed = self._followed.get(SourceRef(row.dataset, row.name))
            if followed and followed.watch is None and row.version != followed.version:
                followed.version = row.version
                followed.note_change()

    def _tend(self, ref: SourceRef, followed: _Followed, now: float) -> None:
        if followed.sync and (status := followed.sync.poll()) is not None:
            followed.sync = None
            if status:
                self._leave_to_sensor(ref, followed, now)
        has_room = sum(each.sync is not None for each in self._followed.values()) < _AT_ONCE
        if now >= followed.paused_until and followed.sync is None and has_room and followed.burst.take(now):
            if self._is_allowed():
                followed.sync = self._start_sync(ref)
            else:
                self._leave_to_sensor(ref, followed, now)

        watch = followed.watch
        if now < followed.paused_until or (watch and not watch.is_complete):
            followed.release_lock()
        elif followed.claim is None:
            self._claim(ref, followed)
        if watch and watch.problem not in (None, followed.told):
            followed.told = watch.problem
            self._tell(f"Source {ref} cannot be watched ({watch.problem}), so only its listings find changes.")

    def _claim(self, ref: SourceRef, followed: _Followed) -> None:
        with ExitStack() as stack:
            if stack.enter_context(polling.watch_claim(self._hub, ref)):
                followed.claim = stack.pop_all()
        if followed.claim and followed.watch:  # the next listing may be far off, and the folder was unwatched
            self._ask_for_listing(ref)

    def _leave_to_sensor(self, ref: SourceRef, followed: _Followed, now: float) -> None:
        """The sensor meets the same error and puts it on record, or lists the source once it is started again."""
        followed.paused_until = now + _PAUSE_SECONDS
        self._ask_for_listing(ref)

    def _ask_for_listing(self, ref: SourceRef) -> None:
        feeds_sql.ask_for_listing.run(self._hub.knowledge, **ref.where)
