"""The language that a text is written in, by the name of its Postgres text-search configuration."""

from collections.abc import Sequence
from functools import cache
from typing import Any

_CODES = (
    "af afrikaans,am amharic,ar arabic,az azerbaijani,be belarusian,bg bulgarian,bn bengali,bs bosnian,ca catalan,"
    "cs czech,cy welsh,da danish,de german,el greek,en english,es spanish,et estonian,eu basque,fa persian,"
    "fi finnish,fo faroese,fr french,ga irish,gl galician,gu gujarati,he hebrew,hi hindi,hr croatian,hu hungarian,"
    "hy armenian,id indonesian,is icelandic,it italian,ja japanese,ka georgian,kk kazakh,km khmer,kn kannada,"
    "ko korean,lo lao,lt lithuanian,lv latvian,mk macedonian,ml malayalam,mn mongolian,mr marathi,ms malay,"
    "mt maltese,nb norwegian,ne nepali,nl dutch,nn norwegian,no norwegian,pa punjabi,pl polish,pt portuguese,"
    "ro romanian,ru russian,si sinhala,sk slovak,sl slovenian,sq albanian,sr serbian,sv swedish,sw swahili,"
    "ta tamil,te telugu,th thai,tl tagalog,tr turkish,uk ukrainian,ur urdu,vi vietnamese,yi yiddish,zh chinese"
)
_NAMES = dict(entry.split() for entry in _CODES.split(","))
_WINDOW = 400
_FEWEST_LETTERS = 12


def detect_language(text: str, among: Sequence[str] | None = None) -> str | None:
    """The likeliest language, or the likeliest of those given. None when there is too little to go by."""
    sample = _sample(text)
    if sum(map(str.isalpha, sample)) < (1 if among else _FEWEST_LETTERS):
        return None
    names = (_NAMES.get(code) for code, _ in _identifier().rank(sample))
    return next((name for name in names if name and (not among or name in among)), None)


def _sample(text: str) -> str:
    """Three stretches, since a document often opens with a cover or a summary in another language."""
    if len(text) <= 3 * _WINDOW:
        return text
    starts = ((len(text) - _WINDOW) * sixths // 6 for sixths in (1, 3, 5))
    return " ".join(text[start : start + _WINDOW] for start in starts)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
