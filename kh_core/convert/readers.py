"""Converts one file, and in turn each file inside it, with the reader of the format that it really has."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.catalog.conversion import Conversion
from kh_core.convert.containers import Container
from kh_core.convert.quality import EMPTY, accept, assemble, refuse_long_text
from kh_core.convert.registry import FORMATS, OWN, format_for, kind_of, own_format, too_large_reason, unsupported_reason
from kh_core.convert.result import Converted, Draft, Enclosed, IsWithdrawn, Member
from kh_core.convert.signatures import true_kind, unpacked_size_reason


class _OverLimit(DocumentError):
    """Refuses the outermost file, at whatever depth the limit was passed."""


def convert_file(
    claimed_kind: str, data: bytes, settings: Conversion, is_withdrawn: IsWithdrawn | None = None
) -> Converted:
    converted = _Unpacker(settings, is_withdrawn or (lambda _: False)).convert(claimed_kind, data, depth=0)
    refuse_long_text(converted.markdown, settings)
    return converted


def as_document_error(error: Exception) -> DocumentError:
    """Parsers raise anything at all on a damaged file."""
    if isinstance(error, DocumentError):
        return error
    cause = ascii(f"{type(error).__name__}: {error}"[:200])[1:-1]
    return DocumentError(f"the file could not be read and may be damaged: open it and save it again ({cause})")


def _read(claimed_kind: str, data: bytes, settings: Conversion) -> Draft:
    if not data or data.isspace():
        raise NothingToRead(EMPTY)
    kind, _, name = claimed_kind.partition("/")
    if kind == OWN:
        return own_format(name).read(data, settings)
    kind = true_kind(claimed_kind, data, settings.max_unpacked_mb)
    if kind == "pdf":  # a web server may have put something before it, which viewers pass over
        data = data[data.index(b"%PDF-") :]
    return FORMATS[kind].read(data, settings)


class _Allowance:
    """Counts the members of one file, at every depth, against the limits."""

    def __init__(self, settings: Conversion) -> None:
        self._settings = settings
        self._count = self._size = 0

    def spend(self, files: Sequence[Enclosed]) -> None:
        self._count += len(files)
        self._size += sum(file.size for file in files)
        if self._count > self._settings.max_members:
            raise _OverLimit(
                f"the file holds more than {self._settings.max_members:,} files or messages: "
                "split it, or raise conversion.max_members"
            )
        if reason := unpacked_size_reason(self._size, self._settings.max_unpacked_mb):
            raise _OverLimit(reason)

    def survey(self, files: Sequence[Enclosed], depth: int) -> None:
        """Spends on the files and on all that the archives among them declare, so a refusal precedes any work."""
        self.spend(files)
        for file in files if depth < self._settings.max_depth else ():
            inner: Sequence[Enclosed] = ()
            if kind_of(file.name) == "zip" and not too_large_reason(file.size, self._settings):
                with suppress(Exception):  # a damaged archive is reported when its turn comes
                    inner = FORMATS["zip"].read(file.read(), self._settings).enclosed
            self.survey(inner, depth + 1)


class _Unpacker:
    def __init__(self, settings: Conversion, is_withdrawn: IsWithdrawn) -> None:
        self._settings = settings
        self._is_withdrawn = is_withdrawn
        self._allowance = _Allowance(settings)

    def convert(self, claimed_kind: str, data: bytes, depth: int) -> Converted:
        """`depth` is the number of containers around the file."""
        draft = _read(claimed_kind, data, self._settings)
        if not draft.enclosed:
            return accept(draft)
        if depth == 0:
            _Allowance(self._settings).survey(draft.enclosed, 1)
        self._allowance.spend(draft.enclosed)
        container = Container(assemble(draft))
        for file in draft.enclosed:
            self._add(container, file, depth + 1)
        return container.finish()

    def _add(self, container: Container, file: Enclosed, depth: int) -> None:
        member = None
        try:
            if reason := too_large_reason(file.size, self._settings):
                raise DocumentError(reason)
            data = file.read()
            member = Member(sha256(data).digest(), None, {})
            if self._is_withdrawn(member):
                return
            alone = self.convert(self._kind(file.name, depth), data, depth)
        except (_OverLimit, MemoryError):
            raise
        except Exception as error:
            cause = as_document_error(error)
            if cause.transient:  # the whole file is tried again, or the member would be lost for good
                raise
            container.leave_out(file.place, cause, member)
            return
        text = sha256(alone.markdown.encode()).digest()
        member = Member(member.input_hash, text, alone.front_matter, own_hash=alone.own_hash)
        if not self._is_withdrawn(member):
            container.add(file, alone, member)

    def _kind(self, name: str, depth: int) -> str:
        if depth > self._settings.max_depth:
            raise DocumentError(
                f"it lies inside more than {self._settings.max_depth} archives or messages: "
                "unpack it, or raise conversion.max_depth"
            )
        if (claimed := format_for(name, self._settings)) is None:
            raise NothingToRead(unsupported_reason(name))
        return claimed.kind
