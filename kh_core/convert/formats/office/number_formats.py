"""Number formats that Excel displays and anydoc would ignore, written in a form that it follows."""

import re

from lxml import etree

from kh_core.convert.formats.office.package import Element

# Excel writes the codes of these built-in formats into the file. Scripts leave them out, and mean these.
_BUILT_IN = {
    5: '"$"#,##0;("$"#,##0)',
    6: '"$"#,##0;("$"#,##0)',
    7: '"$"#,##0.00;("$"#,##0.00)',
    8: '"$"#,##0.00;("$"#,##0.00)',
    41: '#,##0;(#,##0);"-"',
    42: '"$"#,##0;"$"(#,##0);"$-"',
    43: '#,##0.00;(#,##0.00);"-"',
    44: '"$"#,##0.00;"$"(#,##0.00);"$-"',
    **dict.fromkeys((27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58), "yyyy-mm-dd"),  # East Asian dates
}
# Either something that is quoted already, or a literal that is not, such as the sign in £#,##0.
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|([^\x00-\x7f]+)')


def spell_out_formats(styles: Element) -> None:
    namespace = etree.QName(styles).namespace
    formats = styles.find("{*}numFmts")
    if formats is None:
        formats = etree.SubElement(styles, f"{{{namespace}}}numFmts")
    for form in formats:
        form.set("formatCode", _LITERAL.sub(_quoted, form.get("formatCode", "")))
    defined = {form.get("numFmtId") for form in formats}
    for number, code in _BUILT_IN.items():
        if str(number) not in defined:
            etree.SubElement(formats, f"{{{namespace}}}numFmt", numFmtId=str(number), formatCode=code)


def _quoted(found: re.Match[str]) -> str:
    return f'"{found[1]}"' if found[1] else found[0]
