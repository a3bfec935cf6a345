import random
import re

import pytest

from kh_core.convert.formats.pdf.arrangement import arrange
from kh_core.convert.formats.pdf.continued_tables import join_tables
from kh_core.convert.formats.pdf.drawing import Drawing
from kh_core.convert.formats.pdf.furniture import without_furniture
from kh_core.convert.formats.pdf.lines import Piece, Style
from kh_core.convert.formats.pdf.outline import mark_headings
from kh_core.convert.formats.pdf.page import Page
from kh_core.convert.formats.pdf.writing import written

SIGNS = ["$", "%", ")", "-", "•", "(a)", "1.", "2019", "1,234", "(56)", "Note", "of the", "(in millions)", "年度", "."]


def jumble(chance, number, names):
    """Words, figures and signs that line up more or less, in any type, among rules."""
    stops = sorted(chance.sample(range(40, 560, 20), chance.randint(1, 7)))
    words, top = [], 20
    for _ in range(chance.randint(0, 25)):
        style = Style(chance.choice([9, 9, 9, 14]), is_bold=chance.random() < 0.2, is_fixed_width=chance.random() < 0.1)
        top += chance.choice([4, 11, 11, 13, 30])
        for left in (stop for stop in stops if chance.random() < 0.6):
            for _ in range(chance.choice([1, 1, 1, 2, 6])):
                text = chance.choice([next(names), chance.choice(SIGNS), str(chance.randint(100, 999))])
                width, height = chance.choice([(4 * len(text), 10)] * 30 + [(0, 10), (8, 0)])
                words.append(Piece(text, left, top, left + width, top + height, style))
                left += width + 2.5
    heights = sorted(chance.sample(range(20, 400, 7), chance.choice([0, 3, 12])))
    across = [Piece("", chance.choice([30, 30, 200]), y, 600, y) for y in heights]
    down = [Piece("", x - 4, 20, x - 4, 400) for x in stops if chance.random() < 0.3]
    return Page(number, 612, 792, words, Drawing(across, down, across))


@pytest.mark.parametrize("seed", range(40))
def test_any_arrangement_of_words_is_laid_out_with_none_lost(seed):
    chance = random.Random(seed)
    names = (f"{chance.choice('wW')}{number}z" for number in range(100_000))
    pages = [jumble(chance, number, names) for number in (1, 2, 3)]
    given = {word.text for page in pages for word in page.words if word.text.endswith("z")}
    sheets = list(map(arrange, without_furniture(pages)))
    join_tables(sheets)
    mark_headings(sheets)
    assert set(re.findall(r"[wW]\d+z", " ".join(text for _, text in written(sheets)))) == given
