"""Files that a function of the user's converts. This runs in a conversion's child process."""

from dataclasses import replace

from kh_core.base.errors import DocumentError, UsageError
from kh_core.base.user_code import USER_ERRORS, load_function
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.text import read_markdown
from kh_core.convert.registry import OWN, extension_of
from kh_core.convert.result import Draft


def read_own(name: str, data: bytes, settings: Conversion) -> Draft:
    reference = settings.converters[extension_of(name)]
    try:
        function = load_function(reference, settings.home)
    except UsageError as error:
        raise DocumentError(str(error), transient=True) from None
    try:
        markdown = function(name, data)
    except MemoryError:
        raise
    except USER_ERRORS as error:
        cause = ascii(str(error)[:200])[1:-1]
        raise DocumentError(f"the converter {reference} raised {type(error).__name__} ({cause})") from None
    if not isinstance(markdown, str):
        raise DocumentError(f"the converter {reference} gave {type(markdown).__name__}, and must give Markdown as str")
    return replace(read_markdown(markdown.encode(errors="ignore"), settings), method=OWN)
