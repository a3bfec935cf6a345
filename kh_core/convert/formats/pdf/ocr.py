"""Text from a picture, with the models that come in rapidocr's wheel."""

import math
import os
from collections.abc import Iterator
from functools import cache
from statistics import median
from typing import Any

import numpy as np
from PIL import Image
from rapidocr import RapidOCR

from kh_core.convert.formats.pdf.lines import Piece
from kh_core.convert.formats.pdf.page import Page

_READING_PIXELS = 2_800_000  # about 170 dpi for A4
_GLANCE_PIXELS = 500_000  # enough to notice print, though not to read it
_MOST_ENLARGEMENT = 2
_LEAST_CONFIDENCE = 0.5
_LINE_HEIGHT = 12  # points, which the layout pass measures in
_BORDER = 40  # pixels
_STRIP_SHAPE = 2  # a picture that is more times as tall as it is wide is read in strips


@cache
def _engine() -> Any:
    return RapidOCR(
        params={
            "EngineConfig.onnxruntime.intra_op_num_threads": int(os.environ.get("OMP_NUM_THREADS", "1")),
            "Global.log_level": "critical",
            "Det.limit_side_len": 32,  # pictures arrive at the size that they are to be read at
        }
    )


def shows_text(image: Image.Image) -> bool:
    """Whether a glance finds anything like print, at a small part of the cost of reading."""
    glances = (_run(_fitted(_trimmed(strip), _GLANCE_PIXELS), read=False)[0].boxes for strip in _strips(image))
    sizes = (np.ptp(box, axis=0) for boxes in glances if boxes is not None for box in boxes)
    return any(size.max() > 1.5 * size.min() for size in sizes)  # a blot is as tall as it is wide, and a word is not


def recognise(image: Image.Image) -> Page:
    """The lines of text as an upright page, whichever way up the picture is."""
    words: list[Piece] = []
    top = 0.0
    for strip in map(_trimmed, _strips(image)):
        pieces = _read(_fitted(strip, _READING_PIXELS))
        if not pieces:  # the detector misses a lone line in a wide expanse, though not when it is shrunk
            pieces = _read(_fitted(strip, _GLANCE_PIXELS))
        if pieces:
            scale = _LINE_HEIGHT / median(piece.height for piece in pieces)
            words += [
                Piece(text, scale * left, top + scale * upper, scale * right, top + scale * lower)
                for text, left, upper, right, lower, _ in pieces
            ]
            top = max(word.bottom for word in words)
    return Page(1, max((word.right for word in words), default=0), top + _LINE_HEIGHT, words, keeps_lines=True)


def _strips(image: Image.Image) -> Iterator[Image.Image]:
    """A till receipt or a long screenshot, which would be illegible if shrunk whole, cut between its lines."""
    top, tallest = 0, _STRIP_SHAPE * max(image.width, 500)
    while image.height - top > tallest:
        start = top + tallest * 3 // 4
        band = np.asarray(image.crop((0, start, image.width, top + tallest)).convert("L"), dtype=np.int16)
        cut = start + int(np.abs(np.diff(band)).sum(axis=1).argmin())
        yield image.crop((0, top, image.width, cut))
        top = cut
    yield image.crop((0, top, image.width, image.height)) if top else image


def _trimmed(image: Image.Image) -> Image.Image:
    """Without its blank margins, which cost time and leave fewer pixels for the print."""
    grey = image.convert("L")
    paper = grey.crop((0, 0, 1, 1)).tobytes()[0]
    left, top, right, bottom = grey.point(lambda level: int(abs(level - paper) > 24)).getbbox() or (0, 0, 1, 1)
    box = left - _BORDER, top - _BORDER, right + _BORDER, bottom + _BORDER
    return image.crop((max(box[0], 0), max(box[1], 0), min(box[2], image.width), min(box[3], image.height)))


def _fitted(image: Image.Image, pixels: int) -> Image.Image:
    scale = min(math.sqrt(pixels / (image.width * image.height)), _MOST_ENLARGEMENT)
    return image.resize((max(32, round(image.width * scale)), max(32, round(image.height * scale))), reducing_gap=2)


def _run(image: Image.Image, read: bool) -> Any:
    """The engine's steps one by one, because its summary does not say which way up the lines were."""
    engine = _engine()
    engine.update_params(use_cls=read, use_rec=read)
    return engine.run_ocr_steps(engine.load_img(image.convert("RGB")), {})


def _read(image: Image.Image) -> list[Piece]:
    """The lines, placed as if the picture were upright."""
    detected, turned, found, _ = _run(image, read=True)
    if not found.txts:
        return []
    boxes, (width, height) = detected.boxes, image.size
    lengths = np.array([len(text) for text in found.txts])
    across, down = np.ptp(boxes, axis=1).T
    if lengths[down > 1.5 * across].sum() > lengths.sum() / 2:  # the engine turns such lines anticlockwise
        boxes, width, height = np.stack([boxes[..., 1], width - boxes[..., 0]], axis=-1), height, width
    if lengths[[angle == "180" for angle, _ in turned.cls_res]].sum() > lengths.sum() / 2:
        boxes = (width, height) - boxes
    return [
        Piece(text, *box.min(axis=0).tolist(), *box.max(axis=0).tolist())
        for text, box, confidence in zip(found.txts, boxes, found.scores, strict=True)
        if text.strip() and confidence >= _LEAST_CONFIDENCE
    ]
