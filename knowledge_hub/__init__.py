"""Knowledge Hub from Python: `import knowledge_hub as kh`, then `kh.connect()`.

Each name is imported when it is first used, so that this package loads neither Dagster nor a model.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kh_app.dagster_setup.component import KnowledgeHubComponent as KnowledgeHubComponent
    from kh_app.dagster_setup.factory import build_definitions as build_definitions
    from kh_app.server.messages import Resolution as Resolution
    from kh_core.base.change_log import Cursor as Cursor
    from kh_core.base.change_log import CursorExpired as CursorExpired
    from kh_core.base.change_log import Removed as Removed
    from kh_core.base.document import Document as Document
    from kh_core.base.errors import HubError as HubError
    from kh_core.base.errors import UsageError as UsageError
    from kh_core.db.knowledge.answers import AnswerHit as AnswerHit
    from kh_core.db.knowledge.export import Changes as Changes
    from kh_core.db.knowledge.reading import Version as Version
    from kh_core.db.knowledge.reviews import Due as Due
    from kh_core.operations.correcting import Corrected as Corrected
    from kh_core.operations.export.exporting import Exported as Exported
    from kh_core.operations.pushing import Deleted as Deleted
    from kh_core.operations.pushing import Put as Put
    from kh_core.operations.pushing import Refused as Refused
    from kh_core.operations.reviews import Reviewed as Reviewed
    from kh_core.operations.status import Status as Status
    from kh_core.operations.syncing import Synced as Synced
    from kh_core.search.history import Difference as Difference
    from kh_core.search.library import Feedback as Feedback
    from kh_core.search.library import Heading as Heading
    from kh_core.search.library import Hit as Hit
    from kh_core.search.library import NotReady as NotReady
    from knowledge_hub._hub import Answers as Answers
    from knowledge_hub._hub import Hub as Hub
    from knowledge_hub._hub import HubWarning as HubWarning
    from knowledge_hub._hub import Record as Record
    from knowledge_hub._hub import SearchOptions as SearchOptions
    from knowledge_hub._hub import connect as connect
else:  # hidden from type checkers, so that they still report a misspelt name
    _NAMES = {
        "kh_app.dagster_setup.component": ["KnowledgeHubComponent"],
        "kh_app.dagster_setup.factory": ["build_definitions"],
        "kh_app.server.messages": ["Resolution"],
        "kh_core.base.change_log": ["Cursor", "CursorExpired", "Removed"],
        "kh_core.base.document": ["Document"],
        "kh_core.base.errors": ["HubError", "UsageError"],
        "kh_core.db.knowledge.answers": ["AnswerHit"],
        "kh_core.db.knowledge.export": ["Changes"],
        "kh_core.db.knowledge.reading": ["Version"],
        "kh_core.db.knowledge.reviews": ["Due"],
        "kh_core.operations.correcting": ["Corrected"],
        "kh_core.operations.export.exporting": ["Exported"],
        "kh_core.operations.pushing": ["Deleted", "Put", "Refused"],
        "kh_core.operations.reviews": ["Reviewed"],
        "kh_core.operations.status": ["Status"],
        "kh_core.operations.syncing": ["Synced"],
        "kh_core.search.history": ["Difference"],
        "kh_core.search.library": ["Feedback", "Heading", "Hit", "NotReady"],
        "knowledge_hub._hub": ["Answers", "Hub", "HubWarning", "Record", "SearchOptions", "connect"],
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
