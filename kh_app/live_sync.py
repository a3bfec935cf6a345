"""One sync of a source that has just changed. It has a process of its own, so no model stays in memory afterwards."""

import gc
import sys


def main() -> None:
    gc.set_threshold(200_000, 20, 100)  # imports make most of its objects
    from kh_app.launch import in_this_process
    from kh_core.control.startup import prepare_for_writing
    from kh_core.hub.hub import Hub, Services, SourceRef
    from kh_core.runs import leases
    from kh_core.sync import polling

    with Hub.unattended(None, Services()) as hub:
        prepare_for_writing(hub)
        leases.end_dead(hub)
        if (ref := SourceRef.parse(sys.argv[1])) in hub.sources(lambda source: source.enabled):
            polling.sync_changed(hub, in_this_process(hub), ref)
    gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    main()
