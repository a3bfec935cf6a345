"""What to say where an optional library is not installed."""


def needs_extra(what: str, extra: str) -> str:
    return f'{what} needs an extra: run `pip install ".[{extra}]"` in the folder of Knowledge Hub'
