import random

from kh_core.base.words import WORD, terms_of, words_of


def test_the_quick_split_finds_the_words_that_the_pattern_does():
    chance, characters = random.Random(0), "ab1_ -.\né\u0301日本ア・ー“\x85\xa0\x1c\ud800²٣"
    for _ in range(3000):
        text = "".join(chance.choices(characters, k=chance.randrange(12)))
        assert words_of(text) == WORD.findall(text), ascii(text)


def test_terms_keep_the_signs_that_say_something_and_drop_layout():
    text = "> A well-known loss: -£1,200.50 (3%), x != 1e-5 and <b>.5</b>!\n===\n| 10–20 |"
    assert " ".join(terms_of(text)) == "a well known loss − £ 1 , 200 . 50 ( 3 % x ! = 1e − 5 and . 5 10 20"
