"""Libraries' own logs name URLs, which must not reach ours."""

import logging


def silence(*libraries: str) -> None:
    for name in libraries:
        logger = logging.getLogger(name)
        logger.setLevel(logging.CRITICAL + 1)
        logger.propagate = False
        logger.handlers = [logging.NullHandler()]
