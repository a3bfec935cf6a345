"""What counts as a question, and when two are the same."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

QUESTION_WORDS = ("Q", "Question", "QUESTION", "Frage", "Pregunta", "Vraag", "问", "問", "質問")
QUESTION_LABEL = f"(?:{'|'.join(QUESTION_WORDS)})"
ANSWER_LABEL = r"(?:A|R|Ans|Answer|ANSWER|Response|Antwort|Réponse|Respuesta|Antwoord|答|回答)"
LONGEST_QUESTION = 1000

_ONLY_WORDS = re.compile(r"[A-Za-z][A-Za-z]{0,40}(?: [A-Za-z]{1,40}){0,20}")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_DECORATION = re.compile(r"\*\*|`|\{[:#][^{}]*\}|</?(?:a|b|br|code|em|i|span|strong)\b[^<>]*>|\\(?=[^\w\s])")
_EMPHASISED = re.compile(r"(?<!\S)(\*|_{1,2})(?=\w)([^*_]+)\1(?=[\s?,]|$)")
_NUMBER = re.compile(rf"^(?:{QUESTION_LABEL} ?[\d.]*(?: ?[:：)]|(?<=[\d.]) )|\d+(?:\.\d+)+\.? |\d+[.)] ) *")
# The range holds the scripts in which a word may end in a combining mark.
_QUESTION_MARK = re.compile(r"(?<=[\w\u0300-\u1dff\"'’”)\]>*+#.])(?:\?(?![\w=])| \?(?!.?[a-z]))|[？؟]")
_AUXILIARY = "is|are|was|were|do|does|did|can|could|should|will|would|may|must|has|have"
_WORDED_AS_QUESTION = re.compile(
    rf"(?:what|why|where|when|who|which|how(?: many| much| long| often)?) (?:{_AUXILIARY}) "
    r"|(?:can|should|do|will|must|am) (?:i|we) ",
    re.IGNORECASE,
)
# These ask the reader something, and what follows them is no answer.
_TO_THE_READER = re.compile(
    r"(?:(?:and |so )?what(?:['’]s| is)? (?:next|now)|now what|where (?:to )?(?:go )?(?:next|from here)|did you know"
    r"|(?:still |do you )?(?:have|got|need|any) (?:a |any )?(?:more |other |further )?(?:help|feedback|questions?)"
    r"|was this (?:\w+ )?(?:helpful|useful)|ready to .*|(?:want|like) to (?:know|learn) more)\W*",
    re.IGNORECASE,
)
_FAQ = re.compile(
    r"\bF\.?A\.?Q|(?:frequently asked|common|frequent) questions|questions (?:and|&) answers|\bQ ?& ?A\b"
    r"|häufig gestellte fragen|foire aux questions|preguntas frecuentes|veelgestelde vragen|常见问题|よくある質問",
    re.IGNORECASE,
)


class QuestionAndAnswer(NamedTuple):
    question: str
    answer: str
    section: str | None
    """The heading that it stands under, which a question such as "How much is it?" needs."""
    start: int
    end: int
    """Where its passage lies in the Markdown."""


def plain(markdown: str) -> str:
    """A question as it would be asked: on one line, without its markup, label or number."""
    if _ONLY_WORDS.fullmatch(markdown):
        return markdown
    text = _DECORATION.sub("", _LINK.sub(r"\1", markdown[: 4 * LONGEST_QUESTION]))
    return _NUMBER.sub("", _EMPHASISED.sub(r"\2", " ".join(text.split())))


def is_question(text: str) -> bool:
    is_asked = _QUESTION_MARK.search(text) or _WORDED_AS_QUESTION.match(text)
    is_sentence = " " in text or not text.isascii()
    return bool(is_asked) and is_sentence and not _TO_THE_READER.fullmatch(text)


def names_an_faq(title: str) -> bool:
    return _FAQ.search(title) is not None


def key_of(question: str) -> bytes:
    """A digest that is equal for questions which differ only in case, spacing or punctuation."""
    text = re.sub(r"[^\w\s+#]|_", _mark_or_space, unicodedata.normalize("NFKC", question).casefold())
    return digest_of(" ".join(re.findall(r"\w[^\s+#]*[+#]*", text)))


def _mark_or_space(sign: re.Match[str]) -> str:
    """Python takes a combining mark for no part of a word, but in Hindi or Thai it is a vowel."""
    return sign[0] if unicodedata.category(sign[0]).startswith("M") else " "


def digest_of(text: str) -> bytes:
    """A digest that is equal however the text's lines are wrapped."""
    return hashlib.sha256(" ".join(text.split()).encode()).digest()[:16]


def differ(answers: Iterable[str]) -> bool:
    """Whether some answers differ by more than case, spacing, emphasis or a last full stop."""
    return len({digest_of(answer.casefold().replace("*", "").rstrip(".")) for answer in answers}) > 1
