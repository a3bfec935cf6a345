"""Lines of text from a picture, with the models that come in rapidocr's wheel or one that the catalog names."""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image
from rapidocr import RapidOCR

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf.lines import Piece
from kh_core.convert.formats.pdf.scanned_page import Reading

_READING_PIXELS = 2_800_000  # about 170 dpi for A4
_GLANCE_PIXELS = 500_000  # enough to notice print, though not to read it
_MOST_ENLARGEMENT = 2
_LEAST_CONFIDENCE = 0.5
_SURE = 0.92
_LINE_HEIGHT = 12  # points, which the layout pass measures in
_PADDING = 0.1  # of a line's height, which the detector adds on each side
_BORDER = 40  # pixels
_STRIP_SHAPE = 2  # a picture that is more times as tall as it is wide is read in strips
_VIETNAMESE = re.compile("[ơưẠ-ỹ]")
_GREEK = re.compile("[Α-Ωα-ω]")
_GREEK_WORD = re.compile("[A-Za-zΑ-Ωα-ω][Α-Ωα-ω]+[A-Za-zα-ωΑ-Ω]")


@cache
def _engine(model: Path | None) -> Any:
    return RapidOCR(
        params={
            "EngineConfig.onnxruntime.intra_op_num_threads": int(os.environ.get("OMP_NUM_THREADS", "1")),
            "Global.log_level": "critical",
            "Det.limit_side_len": 32,  # pictures arrive at the size that they are to be read at
            **({"Rec.model_path": str(model)} if model else {}),
        }
    )


def _engine_for(settings: Conversion) -> Any:
    model = settings.home / Path(settings.ocr_model).expanduser() if settings.ocr_model else None
    if model:
        _check(model)
    return _engine(model)


@cache
def _check(model: Path) -> None:
    """Given a model without its alphabet, rapidocr would download one."""
    from onnxruntime import InferenceSession

    try:
        has_alphabet = "character" in InferenceSession(model).get_modelmeta().custom_metadata_map
    except Exception:  # ONNX Runtime's errors share no base
        has_alphabet = False
    if not has_alphabet:
        raise DocumentError(
            "conversion.ocr_model is missing, or is not one of RapidOCR's recognition models in ONNX", transient=True
        )


def shows_text(image: Image.Image, settings: Conversion) -> bool:
    """Whether a glance finds anything like print, at a small part of the cost of reading."""
    engine = _engine_for(settings)
    glances = (_run(engine, _fitted(_trimmed(strip), _GLANCE_PIXELS), read=False)[0].boxes for strip in _strips(image))
    sizes = (np.ptp(box, axis=0) for boxes in glances if boxes is not None for box in boxes)
    return any(size.max() > 1.5 * size.min() for size in sizes)  # a blot is as tall as it is wide, and a word is not


def recognise(image: Image.Image, settings: Conversion) -> Reading:
    """The lines as on an upright page, whichever way up the picture is. If most are garbage, none is trusted."""
    engine = _engine_for(settings)
    lines: list[Piece] = []
    top = garbage = 0.0
    for strip in map(_trimmed, _strips(image)):
        # The detector misses a lone line in a wide expanse, though not when it is shrunk.
        found = _read(engine, _fitted(strip, _READING_PIXELS)) or _read(engine, _fitted(strip, _GLANCE_PIXELS))
        scale = _LINE_HEIGHT / median(line.height for line, _ in found) if found else 0
        for (text, left, upper, right, lower, _), confidence in found:
            line = Piece(text, scale * left, top + scale * upper, scale * right, top + scale * lower)
            if _is_garbage(line, confidence, engine.text_rec.postprocess_op.character):
                garbage += line.width if line.width > 3 * line.height else 0
            else:
                lines.append(line._replace(text=text.strip()))
        top = max((line.bottom for line in lines), default=0)
    legible = sum(line.width for line in lines)
    return Reading([] if garbage > legible else lines, has_unreadable=garbage > max(8 * _LINE_HEIGHT, legible / 50))


def _is_garbage(line: Piece, confidence: float, alphabet: list[str]) -> bool:
    """A model skips the letters that it lacks, so it gives too few for the line's length, with gaps between them."""
    text = line.text
    if confidence < _LEAST_CONFIDENCE or not text.strip():
        return True
    if _GREEK_WORD.search(text) and "ά" not in alphabet:  # it knows only the letters that formulas use
        return 5 * len(_GREEK.findall(text)) > len(text.replace(" ", ""))
    if _VIETNAMESE.search(text) and "ệ" not in alphabet:  # it would drop the vowels that have two marks
        return True
    length = sum(2 if character >= "\u2e80" else 1 for character in text.replace(" ", ""))
    is_sparse = line.width > 3 * line.height and length * line.height < 0.95 * line.width
    return is_sparse and (confidence < _SURE or "  " in text or text != text.strip())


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


def _run(engine: Any, image: Image.Image, read: bool) -> Any:
    """The engine's steps one by one, because its summary does not say which way up the lines were."""
    engine.update_params(use_cls=read, use_rec=read)
    return engine.run_ocr_steps(engine.load_img(image.convert("RGB")), {})


def _read(engine: Any, image: Image.Image) -> list[tuple[Piece, float]]:
    """The lines, placed as if the picture were upright, each with the model's confidence."""
    detected, turned, found, _ = _run(engine, image, read=True)
    if not found.txts:
        return []
    boxes, (width, height) = _straightened(detected.boxes), image.size
    lengths = np.array([len(text) for text in found.txts])
    across, down = np.ptp(boxes, axis=1).T
    if lengths[down > 1.5 * across].sum() > lengths.sum() / 2:  # the engine turns such lines anticlockwise
        boxes, width, height = np.stack([boxes[..., 1], width - boxes[..., 0]], axis=-1), height, width
    if lengths[[angle == "180" for angle, _ in turned.cls_res]].sum() > lengths.sum() / 2:
        boxes = (width, height) - boxes
    padding = _PADDING * np.ptp(boxes, axis=1).min(axis=1, keepdims=True)
    corners = np.hstack([boxes.min(axis=1) + padding, boxes.max(axis=1) - padding]).tolist()
    return [(Piece(text, *box), score) for text, box, score in zip(found.txts, corners, found.scores, strict=True)]


def _straightened(boxes: Any) -> Any:
    """A sheet that lay askew on the glass would put a row's last figure level with the next row's label."""
    top, side = boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 0]
    is_level = np.hypot(*top.T) > np.hypot(*side.T)
    along = np.where(is_level[:, None], top, side[:, ::-1] * (1, -1))
    weights = np.hypot(*along.T) ** 2  # the slope of a short line is mostly chance
    angle = np.average(np.arctan2(along[:, 1], along[:, 0]), weights=weights)
    return boxes @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
