import io
import subprocess
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from openpyxl.styles import PatternFill
from openpyxl.worksheet.datavalidation import DataValidation

from kh_core.answers.filling.entries import LeftBlank, choice_in, plain_text
from kh_core.answers.filling.word import Document
from kh_core.answers.filling.workbook import Workbook
from tests.support import forms
from tests.support.hub import prose

ANSWERS = {
    "Registered name": '=HYPERLINK("x") & <Sons>',
    "Where can I park?": "At the back.\nOr in the street.",
    "Do you encrypt backups?": "Yes, with AES-256.",
    "Which tier do you host in?": "Silver",
}
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def filled(kind, data, answers=ANSWERS):
    """The copy, and the reason for each answer that it lacks. No part but the text or a sheet may differ."""
    form, reasons = kind(data), {}
    for field in form.fields:
        try:
            field.question in answers and form.enter(field, answers[field.question])
        except LeftBlank as blank:
            reasons[field.question] = str(blank)
    copy = form.saved(b"")
    before, after = (zipfile.ZipFile(io.BytesIO(each)) for each in (data, copy))
    assert before.namelist() == after.namelist()
    changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed <= {"word/document.xml", "xl/worksheets/sheet1.xml"}
    return io.BytesIO(copy), reasons


def cells(file):
    return {cell.coordinate: cell.value for row in openpyxl.load_workbook(file).active for cell in row if cell.value}


def lines(file):
    """Each paragraph, those in tables and controls too."""
    body = docx.Document(file).element.body
    return [
        "".join(part.text or "\n" * part.tag.endswith("br") for part in each.xpath(".//w:t | .//w:br"))
        for each in body.xpath(".//w:p")
    ]


def demanding_sheet():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Question", "Response", "Comments", "=COUNTA(B2:B9)"])
    for question in ("Insured", "Audited", "Staff", "Sites", "Motto", "Total", "Owner", "Name"):
        sheet.append([question])
    sheet["B7"], sheet["B8"], sheet["B9"].fill = "=B4*2", "Already given", PatternFill("solid", "FFFF00")
    sheet.add_data_validation(DataValidation("list", '"Yes,No"', sqref="B2:B3"))
    sheet.add_data_validation(DataValidation("whole", "1", "100", sqref="B4:B5"))
    sheet.add_data_validation(DataValidation("textLength", "5", operator="lessThanOrEqual", sqref="B6"))
    answers = {"Insured": "Yes, by Acme.", "Audited": "Yes, except in France.", "Staff": "42", "Sites": "Three"}
    return forms.saved(book), answers | {"Motto": "Too long", "Total": "1", "Owner": "Us", "Name": "=1+1"}


def test_a_workbook_gains_its_answers_as_text_and_nothing_else():
    blank = forms.sheet_with_titles()
    copy, reasons = filled(Workbook, blank)
    written = {"C5": ANSWERS["Registered name"], "C6": ANSWERS["Where can I park?"], "C8": "Yes", "C10": "Silver"}
    assert (cells(copy), reasons) == (cells(io.BytesIO(blank)) | written, {})
    sheet = openpyxl.load_workbook(copy).active
    assert (sheet["C5"].data_type, len(sheet.data_validations.dataValidation)) == ("s", 2)
    assert cells(filled(Workbook, forms.sheet_with_columns())[0])["E4"] == "Yes, with AES-256."


def test_a_workbooks_formulas_values_and_validation_are_never_overridden():
    blank, answers = demanding_sheet()
    copy, reasons = filled(Workbook, blank, answers)
    assert cells(copy) == cells(io.BytesIO(blank)) | {"B2": "Yes", "C2": "Yes, by Acme.", "B4": 42, "B9": "=1+1"}
    assert openpyxl.load_workbook(copy).active["B9"].fill.fgColor.rgb == "00FFFF00"
    causes = {"Audited": "qualifies", "Sites": "validation", "Motto": "limit", "Total": "formula", "Owner": "holds"}
    assert {question: cause for question, cause in causes.items() if cause in reasons[question]} == causes


def test_a_sheet_with_no_header_is_answered_beside_a_question_or_in_the_box_under_it():
    book = openpyxl.Workbook()
    for row in (["Who are you?"], ["Why bid?"], [], ["When?", "Soon"], ["Insured?", "☐ Yes ☐ No"]):
        book.active.append(row)
    book.active.merge_cells("A2:D2")
    book.active.merge_cells("A3:D3")
    answers = {"Who are you?": "Acme", "Why bid?": "To win", "When?": "Now", "Insured?": "No."}
    copy, reasons = filled(Workbook, blank := forms.saved(book), answers)
    assert cells(copy) == cells(io.BytesIO(blank)) | {"B1": "Acme", "A3": "To win", "B5": "☐ Yes ☒ No"}
    assert list(reasons) == ["When?"]


def test_a_word_form_is_answered_in_its_blanks_boxes_lists_and_cells():
    answers = ANSWERS | {"Describe your incident process.": "We act."}
    expected = lines(io.BytesIO(blank := forms.word_paragraphs()))
    expected[3] = f"Registered name: {ANSWERS['Registered name']}"
    expected[5] = f"Answer: {ANSWERS['Where can I park?']}"
    expected[8], expected[11], expected[13] = "☒ Yes ☐ No", "We act.", "Which tier do you host in? Silver"
    assert lines(filled(Document, blank, answers)[0]) == expected

    copy, reasons = filled(Document, forms.word_table(), answers | {"Where can I park?": prose("long", 51)})
    given = [row.cells[2].text for row in docx.Document(copy).tables[0].rows]
    assert given[2:4] + given[5:7] == [ANSWERS["Registered name"], "[50 words max]", "Yes, with AES-256.", "We act."]
    assert lines(copy)[-1] == "Silver"
    assert reasons == {"Where can I park?": "the answer is too long: it has 51 words, and the field's limit is 50"}


def table(rows):
    form = docx.Document()
    grid = form.add_table(len(rows), len(rows[0]))
    for row, texts in zip(grid.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return form


@pytest.mark.parametrize("kind", [Workbook, Document])
@pytest.mark.parametrize(
    ("header", "blank", "expected"),
    [
        (["Answer"], ["Yes ☐ No ☐ N/A ☐"], ["Yes ☐ No ☒ N/A ☐"]),
        (["Answer"], ["Yes ☐ No ☐ (tick one)"], ["Yes ☐ No ☒ (tick one)"]),
        (["Answer"], ["☐ Yes ☐ No ☐ ____"], ["☐ Yes ☒ No ☐ ____"]),
        (["Answer"], ["☒ Yes ☐ No"], ["☒ Yes ☐ No"]),
        (["Answer"], ["[Enter your response here]"], ["No, never."]),
        (["Answer"], ["Please select"], ["No, never."]),
        (["Yes", "No", "N/A", "Comments"], ["", "", "", ""], ["", "X", "", "No, never."]),
        (["Yes", "No"], ["☐", "☐"], ["☐", "☒"]),
        (["Yes", "No"], ["X", ""], ["X", ""]),
        (["Supplier response", "Evaluator response"], ["", ""], ["No, never.", ""]),
        (["Example answer", "Your answer"], ["", ""], ["", "No, never."]),
        (["Weighting", "Score (0-5)", "Guidance", "Acme Ltd"], ["", "", "", ""], ["", "", "", "No, never."]),
        (["Meets requirement (Y/N)", "Detailed response"], ["☐ Y ☐ N", ""], ["☐ Y ☒ N", "No, never."]),
    ],
)
def test_an_answer_goes_only_where_the_form_means_it_to(kind, header, blank, expected):
    rows = [["Question", *header], ["Were you fined?", *blank]]
    copy, _ = filled(
        kind, forms.saved(table(rows)) if kind is Document else forms.workbook(rows), {rows[1][0]: "No, never."}
    )
    if kind is Document:
        assert [cell.text for cell in docx.Document(copy).tables[0].rows[1].cells[1:]] == expected
    else:
        assert [cell.value or "" for cell in openpyxl.load_workbook(copy).active[2][1:]] == expected


def test_boxes_after_their_labels_belong_to_the_question_before_them():
    form = docx.Document()
    for line in ("Were you fined? Yes ☐ No ☐", "Were you sued?", "Yes ☐", "No ☐", "Tier: Gold ☐ Old silver ☐"):
        form.add_paragraph(line)
    copy, _ = filled(
        Document, forms.saved(form), {"Were you fined?": "No", "Were you sued?": "No", "Tier": "Old silver"}
    )
    assert lines(copy) == ["Were you fined? Yes ☐ No ☒", "Were you sued?", "Yes ☐", "No ☒", "Tier: Gold ☐ Old silver ☒"]


def test_no_answer_is_written_in_the_hidden_part_of_a_merged_cell():
    form = table([["Question", "Answer"], ["Who are you?", ""], ["Why bid?", ""]])
    form.tables[0].cell(1, 1).merge(form.tables[0].cell(2, 1))
    assert list(filled(Document, forms.saved(form), {"Who are you?": "Acme", "Why bid?": "To win"})[1]) == ["Why bid?"]


def controls():
    def field(settings, shown=""):
        middle = f'<w:r><w:fldChar w:fldCharType="separate"/></w:r><w:r><w:t>{shown}</w:t></w:r>' if shown else ""
        begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{settings}</w:ffData></w:fldChar></w:r>'
        return f'{begin}{middle}<w:r><w:fldChar w:fldCharType="end"/></w:r>'

    def text(words):
        return f'<w:r><w:t xml:space="preserve">{words}</w:t></w:r>'

    form, box = docx.Document(), field("<w:checkBox/>")
    for content in (
        text("Who are you? ")
        + f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{text('Click')}</w:sdtContent></w:sdt>",
        text("Where are you? ") + field("<w:textInput/>", "\u2002\u2002"),
        text("Your motto? ") + field('<w:textInput><w:maxLength w:val="3"/></w:textInput>', "\u2002"),
        text("Insured? ") + box + text("Yes ") + box + text("No"),
        text("Town: __") + text("___") + "<w:r><w:rPr><w:vanish/></w:rPr><w:t>(hidden)</w:t></w:r>",
        text("Why bid?"),
    ):
        form.element.body.insert(-1, parse_xml(f"<w:p {W}>{content}</w:p>"))
    answers = {"Who are you?": "Acme", "Where are you?": "Here", "Your motto?": "Onward", "Insured?": "No"}
    return forms.saved(form), answers | {"Town": "Leeds", "Why bid?": "To win"}


def test_word_controls_are_filled_and_a_bare_question_gains_a_paragraph():
    copy, reasons = filled(Document, *controls())
    assert lines(copy) == [
        *("Who are you? Acme", "Where are you? Here", "Your motto? \u2002", "Insured? Yes No"),
        *("Town: Leeds(hidden)", "Why bid?", "To win"),
    ]
    assert [len(box) for box in docx.Document(copy).element.xpath("//w:checkBox")] == [0, 1]
    assert list(reasons) == ["Your motto?"]


def test_an_answer_loses_its_markup_and_gives_a_choice_only_where_it_plainly_makes_one():
    markdown = (
        "**Yes**, *all* of\nthem: 2*3*4.\n\n- [Policy](https://example.org/p)\n- `a<b`\n\n| A | B |\n|-|-|\n| 1 | 2 |"
    )
    assert plain_text(markdown) == "Yes, all of them: 2*3*4.\n- Policy (https://example.org/p)\n- a<b\nA | B\n1 | 2"
    assert [plain_text(text) for text in ("2012.", ">50 staff", "+ VAT")] == ["2012.", ">50 staff", "+ VAT"]
    assert [choice_in(text, ["Y", "N", "N/A"]) for text in ("Yes.", "No, we do not.", "N/A")] == ["Y", "N", "N/A"]
    for text in ("No one knows.", "Yes, but not yet.", "Yes, no.", "Nothing."):
        with pytest.raises(LeftBlank):
            choice_in(text, ["Yes", "No"])


@pytest.mark.longer
def test_a_form_is_filled_only_with_answers_that_are_beyond_doubt_and_each_field_is_accounted_for(hub, tmp_path):
    hub.sources["docs"] |= {"forms": ["*.xlsx", "form.md"], "workspaces": ["bids"]}
    hub.save()
    asked = ["Is ISO 27001 certification held?", "Are you SOC 2 certified?", "How long are backups kept?"]
    asked += ["If yes, since when?", "Who owns you?", "Company name"]
    form = hub.write("form.xlsx", blank := forms.workbook([["Question", "Answer"], *([each] for each in asked)]))
    hub.write("form.md", "Who are you?")
    hub.write("faq.md", "Q: Are you ISO 27001 certified?\nA: **Yes**, since 2022.\n\nQ: If yes, since when?\nA: 1999.")
    hub.synchronise()
    hub.kh("answers", "promote", "--all")
    for question, answer, workspace in (
        ("How long are backups kept?", "35 days.", "bids"),
        ("What is your backup retention period?", "90 days.", "bids"),
        ("Who owns you?", "A secret.", "board"),
        ("What is your company name?", "=Acme", "bids"),
    ):
        hub.kh("answers", "add", question, answer, "--workspace", workspace)

    fields = hub.json("forms", "fill", "form.xlsx", copy := tmp_path / "copy.xlsx")
    assert cells(copy) == cells(io.BytesIO(blank)) | {"B2": "Yes, since 2022.", "B7": "=Acme"}
    assert [field["filled"] for field in fields] == [field["reason"] is None for field in fields]
    assert (fields[0]["source"]["key"], fields[0]["written_at"]) == ("faq.md", "Form!B2")
    assert "disagree" in fields[2]["reason"]
    near = hub.json("forms", "suggest", "form.xlsx")[1]
    assert (near["answers"], near["related"][0]["question"]) == ([], "Are you ISO 27001 certified?")

    assert "2 of 6 fields" in hub.kh("forms", "fill", "form.xlsx", copy).out
    openpyxl.load_workbook(copy).save(copy)
    for cause, *arguments in (
        ("--force", "form.xlsx", copy),
        ("never changed", "form.xlsx", form, "--force"),
        ("must end in .xlsx", "form.xlsx", tmp_path / "copy.docx"),
        ("cannot be written", "form.xlsx", tmp_path / "absent" / "copy.xlsx"),
        ("Only a .docx", "form.md", tmp_path / "copy.md"),
    ):
        assert cause in hub.kh("forms", "fill", *arguments, status=2).err
    form.write_bytes(forms.sheet_with_titles())
    assert "kh ingest" in hub.kh("forms", "fill", "form.xlsx", copy, "--force", status=2).err


@pytest.mark.servers
def test_filled_forms_open_in_libreoffice(tmp_path):
    def opened(name, kind, blank, answers, export):
        (tmp_path / name).write_bytes(filled(kind, blank, answers)[0].getvalue())
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", export, name], cwd=tmp_path, check=True)
        return (tmp_path / name).with_suffix(f".{export[:3]}").read_text(encoding="utf-8-sig")

    rows = opened("sheet.xlsx", Workbook, *demanding_sheet(), "csv").splitlines()
    assert rows[:2] == ["Question,Response,Comments,5", 'Insured,Yes,"Yes, by Acme.",']
    assert rows[6:] == ["Total,84,,", "Owner,Already given,,", "Name,=1+1,,"]
    export = "txt:Text (encoded):UTF8"
    text = opened("paragraphs.docx", Document, forms.word_paragraphs(), ANSWERS, export)
    assert all(part in text for part in (ANSWERS["Registered name"], ANSWERS["Where can I park?"], "☒ Yes", "Silver"))
    assert "Yes, with AES-256." in opened("table.docx", Document, forms.word_table(), ANSWERS, export)
    assert "Who are you? Acme" in opened("controls.docx", Document, *controls(), export)
