"""A list item's number in the style of its list."""

_ROMAN = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50,
    "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1,
}  # fmt: skip
_LARGEST = 3999  # Letters and Roman numerals grow with the number, so larger ones are written in digits.


def numeral(number: int, style: str) -> str:
    """The style is named as Word or anydoc names it. One that is not known here gives digits."""
    if not 0 < number <= _LARGEST:
        return str(number)
    match style:
        case "lowerLetter" | "upperLetter" | "lower_alpha" | "upper_alpha":
            laps, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) * (laps + 1)
        case "lowerRoman" | "upperRoman" | "lower_roman" | "upper_roman":
            text = ""
            for letters, value in _ROMAN.items():
                times, number = divmod(number, value)
                text += letters * times
        case "decimalZero":
            text = f"{number:02}"
        case _:
            text = str(number)
    return text.upper() if style.startswith("upper") else text
