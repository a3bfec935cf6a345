"""The language that a text is written in, by the name of its Postgres text-search configuration."""

import re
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
_LEAST_CONFIDENCE = 0.5
_WORD = re.compile(r"[^\W\d_]+")
# Common in English, and words of hardly any other language.
_ENGLISH = re.compile("the|and|that|with|from|this|which|you|are|be|by|its?|or|not|have|has|were|when|can")


def detect_language(text: str, among: Sequence[str] | None = None) -> str | None:
    """The likeliest language, or the likeliest of those given. None when there is too little to go by."""
    sample = _sample(text)
    if sum(map(str.isalpha, sample)) < (1 if among else _FEWEST_LETTERS):
        return None
    names = (_NAMES.get(code) for code, _ in _identifier().rank(sample))
    return next((name for name in names if name and (not among or name in among)), None)


def stemmer_for(text: str, stemmers: Sequence[str]) -> str:
    """The one of a recipe's languages that suits a text. `simple` takes those in a language that has no other."""
    if len(stemmers) == 1:
        return stemmers[0]
    if (language := evident_language(text)) in stemmers:
        return str(language)
    return "simple" if language and "simple" in stemmers else detect_language(text, stemmers) or stemmers[0]


def is_plainly_english(text: str) -> bool:
    """A quick test, which spares most English corpora the loading of the identifier."""
    words = _WORD.findall(sample := _sample(text).lower())
    is_latin = len(sample.encode(errors="replace")) < 1.2 * len(sample)
    common = [word for word in words if _ENGLISH.fullmatch(word)]
    return is_latin and len(common) > len(words) / (32 if len(set(common)) > 2 else 16)


def evident_language(text: str) -> str | None:
    """The language of a text that leaves little doubt. Figures, code and lists of names have none."""
    if is_plainly_english(text):
        return "english"
    words = _WORD.findall(sample := _sample(text))
    # The identifier names a language for any letters at all. Prose has short words, or letters beyond ASCII.
    is_prose = sum(len(word) <= 3 or not word.isascii() for word in words) >= len(words) / 8
    if not is_prose or sum(map(len, words)) < _FEWEST_LETTERS:
        return None
    if sum(not word.isascii() for word in words) > len(words) / 2:
        return detect_language(text)
    (code, first), (_, second) = _identifier().rank(sample)[:2]
    # Close kin, such as Norwegian and Danish, share the likelihood between them.
    return _NAMES.get(code) if first + second >= _LEAST_CONFIDENCE else None


def _sample(text: str) -> str:
    """Three stretches, since a document often opens with a cover or a summary in another language."""
    if len(text) <= 3 * _WINDOW:
        return text
    starts = ((len(text) - _WINDOW) * sixths // 6 for sixths in (1, 3, 5))
    return " ".join(text[start : start + _WINDOW] for start in starts)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
