"""PDFs drawn stroke by stroke, for tests of layout. Places are in points from the top left of a square page."""

SIDE = 700
_BOLD = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica-Bold /Encoding /WinAnsiEncoding >>"


def text(x, y, words, size=11, angle=0, bold=False):
    turn = {0: "1 0 0 1", 90: "0 1 -1 0", 180: "-1 0 0 -1", 270: "0 -1 1 0"}[angle]
    return f"BT /{'B' if bold else 'F'} {size} Tf {turn} {x} {SIDE - y} Tm ({words}) Tj ET\n"


def prose(*lines, top=100):
    return "".join(text(60, top + 14 * number, line) for number, line in enumerate(lines))


def rule(x1, y1, x2, y2):
    return f"{x1} {SIDE - y1} m {x2} {SIDE - y2} l S\n"


def square(x, y, side=10):
    return f"{x} {SIDE - y} {side} {side} re S\n"


def table(rows, top=100, rules="grid", pitch=20):
    """`rules` is grid, across (above and below the header, and at the foot) or none. A cell may have lines."""
    xs = [60 + 130 * column for column in range(len(rows[0]) + 1)]
    ys = [top + pitch * number for number in range(len(rows) + 1)]
    drawn = [
        text(x + 5, y + 13 + 12 * number, line, 10)
        for y, row in zip(ys, rows, strict=False)
        for x, cell in zip(xs, row, strict=False)
        for number, line in enumerate(cell.splitlines())
    ]
    drawn += [rule(xs[0], y, xs[-1], y) for y in {"grid": ys, "across": [*ys[:2], ys[-1]], "none": []}[rules]]
    drawn += [rule(x, ys[0], x, ys[-1]) for x in xs if rules == "grid"]
    return "".join(drawn)


def annotation(subtype, x, y, entries, width=12, height=12):
    return f"<< /Type /Annot /Subtype /{subtype} /Rect [{x} {SIDE - y} {x + width} {SIDE - y + height}] {entries} >>"


def tick_box(x, y, name, ticked):
    state = "/Yes" if ticked else "/Off"
    return annotation("Widget", x, y, f"/FT /Btn /T ({name}) /V {state} /AS {state} /AP << /N << /Yes 4 0 R >> >>")


def drawn(*pages, annotations=(), rotate=0, properties="", bookmarks=(), tags=()):
    """One page for each drawing. The annotations and tags go on the first.

    A bookmark is a title and a page. A tag is the kind of the content that is marked with its place in `tags`.
    """
    notes = " ".join(f"{5 + number} 0 R" for number in range(len(annotations)))
    fields = " ".join(f"{5 + number} 0 R" for number, note in enumerate(annotations) if "/Widget" in note)
    first = 5 + len(annotations)
    kids = " ".join(f"{first + 2 * number} 0 R" for number in range(len(pages)))
    extra = first + 2 * len(pages)
    contents = f"/Outlines << /First {extra + 2 + len(tags)} 0 R >>" if bookmarks else ""
    tagged = f"/MarkInfo << /Marked true >> /StructTreeRoot {extra + 1} 0 R" if tags else ""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{fields}] >> {contents} {tagged} >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 {SIDE} {SIDE}] /Rotate {rotate} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        "<< /Subtype /Form /BBox [0 0 1 1] /Length 0 >>\nstream\n\nendstream",
        *annotations,
    ]
    for number, page in enumerate(pages):
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R /B {_BOLD} >> >> "
            f"/Annots [{'' if number else notes}] "
            f"/StructParents {number} /Contents {first + 2 * number + 1} 0 R >>",
            f"<< /Length {len(page)} >>\nstream\n{page}\nendstream",
        ]
    elements = " ".join(f"{extra + 2 + number} 0 R" for number in range(len(tags)))
    objects += [
        f"<< {properties} >>",
        f"<< /Type /StructTreeRoot /K [{elements}] /ParentTree << /Nums [0 [{elements}]] >> >>",
    ]
    objects += [f"<< /S /{tag} /P {extra + 1} 0 R /Pg {first} 0 R /K {number} >>" for number, tag in enumerate(tags)]
    for number, (title, page) in enumerate(bookmarks, 1):
        following = f"/Next {len(objects) + 2} 0 R" if number < len(bookmarks) else ""
        objects.append(f"<< /Title ({title}) /Dest [{first + 2 * page - 2} 0 R /Fit] {following} >>")
    # PDFium rebuilds the missing table of offsets.
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R /Info {extra} 0 R >>\n%%EOF\n".encode("cp1252")
