"""Word and HTML markup, with the text that a reader of it sees. The texts are model-written."""

import zipfile
from functools import cache
from io import BytesIO

import docx
from docx.oxml.ns import nsdecls, nsmap

SPACES = (
    f"{nsdecls('w', 'm', 'r', 'a', 'wp', 'w14', 'pic')} "
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
)
STYLES = """
<w:style w:type="paragraph" w:styleId="Heading2"><w:name w:val="heading 2"/>
<w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>
<w:style w:type="paragraph" w:styleId="Contents"><w:name w:val="toc 1"/></w:style>
<w:style w:type="character" w:styleId="Secret"><w:name w:val="Secret"/><w:rPr><w:vanish/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Draft"><w:name w:val="Draft"/><w:basedOn w:val="Secret"/>
</w:style>
<w:style w:type="character" w:styleId="Old"><w:name w:val="Old"/><w:rPr><w:strike/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Topic"><w:name w:val="Topic"/><w:basedOn w:val="Heading2"/>
</w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="90">
<w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/>
</w:lvl></w:abstractNum>
<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>
<w:num w:numId="91"><w:abstractNumId w:val="90"/>
<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
"""


def zipped(parts):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


@cache
def _blank_parts():
    docx.Document().save(file := BytesIO())
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "Effects" not in name}


def word_with(body, notes=""):
    """Return a whole Word file with this in its body, which is one paragraph's if it has none."""
    parts, links = dict(_blank_parts()), "word/_rels/document.xml.rels"
    link = f'<Relationship Id="n" Type="{nsmap["r"]}/footnotes" Target="notes.xml"/></Rel'
    parts[links] = parts[links].decode().replace("</Rel", link)
    parts["word/notes.xml"] = f"<w:footnotes {SPACES}>{notes}</w:footnotes>"
    body = body if body.startswith(("<w:p>", "<w:tbl>")) else p(body)
    parts["word/document.xml"] = f"<w:document {SPACES}><w:body>{body}</w:body></w:document>"
    for name, more in [("styles", STYLES), ("numbering", NUMBERING)]:
        parts[f"word/{name}.xml"] = f"<w:{name} {SPACES}>{more}</w:{name}>"
    return zipped(parts)


def r(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def item(text, level=0, number=90):
    return p(r(text), f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>')


def field(code, result=None, data=""):
    def mark(kind, inner=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>'

    shown = "" if result is None else mark("separate") + result
    opening = mark("begin", data and f"<w:ffData>{data}</w:ffData>")
    return f"{opening}<w:r><w:instrText>{code}</w:instrText></w:r>{shown}{mark('end')}"


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{p(r(text))}</w:tc>"


def m(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def drawing(kind, content=""):
    return (
        '<w:r><w:drawing><wp:inline><wp:docPr id="1" name="A"/><a:graphic>'
        f'<a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/{kind}">{content}'
        "</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
    )


BOX = f"<w:txbxContent>{p(r('Boxed'))}</w:txbxContent>"
SHAPE = drawing("shape", f"<wps:wsp><wps:txbx>{BOX}</wps:txbx></wps:wsp>")
WORD = {
    "simple field": (
        f'{r("In ")}<w:fldSimple w:instr="DOCPROPERTY D">{r("14")}</w:fldSimple>{r(" days")}',
        "In 14 days",
    ),
    "nested fields": (
        r("In ")
        + field("IF", r("14"))
        .replace("IF<", "IF <", 1)
        .replace("</w:instrText></w:r>", "</w:instrText></w:r>" + field("REF a", r("7")), 1),
        "In 14",
    ),
    "ruby": (
        f"<w:r><w:ruby><w:rt>{r('へんぴん')}</w:rt><w:rubyBase>{r('返品')}</w:rubyBase></w:ruby>"
        f"</w:r>{r('は受付で')}",
        "返品は受付で",
    ),
    "direction": (
        f'<w:dir w:val="rtl">{r("שלום ")}</w:dir><w:bdo w:val="rtl">{r("עולם")}</w:bdo>',
        "שלום עולם",
    ),
    "equation": (
        f"{r('It is ')}<m:oMath>{m('x=')}<m:f><m:num>{m('a+1')}</m:num><m:den>{m('2')}</m:den>"
        "</m:f></m:oMath>",
        "It is x=(a+1)/2",
    ),
    "checkbox": (
        '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr>'
        f"<w:sdtContent>{r('☒')}</w:sdtContent></w:sdt>{r(' Juice')}",
        "☒ Juice",
    ),
    "old checkbox": (
        field("FORMCHECKBOX", data='<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>')
        + r(" Juice ")
        + field("FORMCHECKBOX", data='<w:checkBox><w:default w:val="0"/></w:checkBox>')
        + r(" Tea"),
        "☒ Juice ☐ Tea",
    ),
    "old drop-down": (
        r("Plan: ")
        + field(
            "FORMDROPDOWN",
            data='<w:ddList><w:result w:val="1"/><w:listEntry w:val="Basic"/>'
            '<w:listEntry w:val="Plus"/></w:ddList>',
        ),
        "Plan: Plus",
    ),
    "carriage return": ("<w:r><w:t>10</w:t><w:cr/><w:t>20</w:t></w:r>", "10\n20"),
    "tab at a position": ("<w:r><w:t>10</w:t><w:ptab/><w:t>20</w:t></w:r>", "10 20"),
    "hyphens": (
        "<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>20 re</w:t><w:softHyphen/><w:t>funds</w:t></w:r>",
        "10-20 refunds",
    ),
    "double strike": (r("14", "<w:dstrike/>") + r("30"), "30"),
    "striking style": (r("14", '<w:rStyle w:val="Old"/>') + r("30"), "~~14~~30"),
    "hidden": (r("14", "<w:vanish/>") + r("30", '<w:vanish w:val="0"/>'), "30"),
    "hiding styles": (
        p(r("14"), '<w:pStyle w:val="Draft"/>') + p(r("7", '<w:rStyle w:val="Secret"/>') + r("30")),
        "30",
    ),
    "moved": (f"<w:moveFrom>{r('14')}</w:moveFrom><w:moveTo>{r('30')}</w:moveTo>", "30"),
    "smart tag": (
        f"<w:smartTag>{r('Oslo')}</w:smartTag><w:customXml>{r(' ห้า')}</w:customXml>",
        "Oslo ห้า",
    ),
    "symbols": (
        '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>'
        + r(" 5 ")
        + r("m", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>')
        + r("g"),
        "✓ 5 μg",
    ),
    "text box": (
        f'{r("Out")}<w:r><mc:AlternateContent><mc:Choice Requires="wps">{SHAPE[5:-6]}</mc:Choice>'
        f"<mc:Fallback><w:pict><v:oval><v:textbox>{BOX}</v:textbox></v:oval></w:pict></mc:Fallback>"
        f"</mc:AlternateContent></w:r>{r('side')}",
        "Outside\n\nBoxed",
    ),
    "own heading style": (p(r("Fees"), '<w:pStyle w:val="Topic"/>'), "## Fees"),
    "numbers": (
        item("A") + item("B", 1) + p(r("Then")) + item("C") + item("D", 1) + item("E", 0, 91),
        "4. A\n\n4(a) B\n\nThen\n\n5. C\n\n5(a) D\n\n1. E",
    ),
    "row that starts late": (
        "<w:tbl><w:tblGrid><w:gridCol/><w:gridCol/></w:tblGrid>"
        f'<w:tr>{cell("Plan")}{cell("Fee")}</w:tr><w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>'
        f"<w:sdt><w:sdtContent>{cell('4')}</w:sdtContent></w:sdt></w:tr></w:tbl>",
        "Plan | Fee\n\n| 4",
    ),
}
MACRO = '<ac:structured-macro ac:name="{}">{}</ac:structured-macro>'.format
HTML = {
    "icons": (
        '<table><tr><th>Plan<th>A<th>B<th>C<tr><td>Basic<td><img src=y.png alt="Yes">'
        '<td><svg><title>No</title><path/></svg><td><i class=x aria-label="Soon"></i></table>',
        "Plan | A | B | C\n\nBasic | Yes | No | Soon",
    ),
    "question in a header": (
        "<h1>FAQ</h1><div><header><a href=#a>Why?</a></header><p>So.</p>"
        "<footer>Since May</footer></div><div><header><a href=#b>How?</a></header>Thus.</div>",
        "# FAQ\n\nWhy?\n\nSo.\n\nSince May\n\nHow?\n\nThus.",
    ),
    "unclosed menu": ('<div class="nav"><a href=/>Home</a><main><p>Refunds</main>', "Refunds"),
    "unclosed menu, no main": ("<nav><a href=/>Home</a><h1>Fees</h1><p>Four", "# Fees\n\nFour"),
    "XHTML": ('<head><script src="a.js"/><title/></head><p>A<textarea/><p>B', "A\n\nB"),
    "Confluence code": (
        MACRO(
            "code",
            '<ac:parameter ac:name="language">sh</ac:parameter>'
            "<ac:plain-text-body><![CDATA[spool purge --all > <b>\n  x]]></ac:plain-text-body>",
        ),
        "```\nspool purge --all > <b>\n  x\n```",
    ),
    "Confluence links": (
        '<p>See <ac:link><ri:page ri:content-title="Printer setup"/></ac:link> and <ac:link>'
        '<ri:page ri:content-title="X"/><ac:plain-text-link-body><![CDATA[this]]>'
        '</ac:plain-text-link-body></ac:link> by <time datetime="2024-05-01"/>.</p>',
        "See Printer setup and this by 2024-05-01.",
    ),
    "Confluence tasks": (
        "<ac:task-list><ac:task><ac:task-id>7</ac:task-id><ac:task-status>complete</ac:task-status>"
        '<ac:task-body>Pay <ac:emoticon ac:name="tick"/></ac:task-body></ac:task></ac:task-list>',
        "☒ Pay (tick)",
    ),
    "form": (
        "<p><input type=checkbox checked> Juice <input type=radio> Tea <input value=14> days"
        "<input type=hidden value=x><input type=password value=y>",
        "☒ Juice ☐ Tea 14 days",
    ),
    "lines of code": (
        "<pre><div>a</div><div>  b<br>c</div><button>Copy</button></pre>",
        "```\na\n  b\nc\n```",
    ),
    "formula": (
        "<p><math><semantics><mrow><mfrac><mn>1</mn><mn>2</mn></mfrac><msup><mi>x</mi><mn>3</mn>"
        "</msup></mrow><annotation>tex</annotation></semantics></math>",
        "(1/2)x^3",
    ),
    "struck by a style": (
        '<p><span style="text-decoration: line-through">14</span>30',
        "~~14~~30",
    ),
}
