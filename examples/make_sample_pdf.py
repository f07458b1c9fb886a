"""Write the bundled sample PDF. Its text is model-written, and its facts are invented.

Run: python examples/make_sample_pdf.py core/datasets/sample.pdf
"""

import sys

from reportlab.lib.pagesizes import A5
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Frame, Paragraph

HEADER = "Imkerei Lindquell: Jahresbericht 2023"
# Each page is a title and its columns, and each column is a list of paragraphs.
PAGES = {
    "Unsere Geschichte": [
        [
            "Die Imkerei Lindquell liegt in einem kleinen Tal. Marta Oberlin hat die Firma im "
            "Jahr 1987 gegründet. Am Anfang hatte sie nur einen Garten und ein altes Fahrrad. "
            "Sie verkaufte ihren Honig jeden Samstag auf dem Markt. Die Leute im Dorf mochten "
            "den Honig sehr.",
            "Heute arbeiten 42 Menschen in der Firma. Der Direktor heißt Jonas Brandel. Er "
            "wohnt mit seiner Familie neben der Fabrik. Das Haus hat ein rotes Dach und große "
            "Fenster. Im Sommer kommen viele Kinder zu Besuch. Sie lernen hier, wie die Bienen "
            "leben.",
        ]
    ],
    "Honig und Energie": [
        [
            "Das Jahr 2023 war warm und trocken. Die Bienen fanden viele Blumen. Die Firma "
            "produzierte 65 Tonnen Honig. Das ist mehr als im letzten Jahr. Der meiste Honig "
            "geht mit dem Zug nach Italien. Den Rest verkauft die Firma in ihrem Laden im Dorf.",
        ],
        [
            "Die Fabrik braucht viel Strom. Auf dem Dach stehen jetzt 120 Solarmodule. Sie "
            "liefern die Hälfte der Energie. Das Wasser kommt aus einem Brunnen im Wald. Die "
            "Kunden bringen die leeren Gläser zurück. Eine Maschine wäscht die Gläser jeden "
            "Morgen mit heißem Wasser.",
        ],
    ],
    "Unsere Pläne": [
        [
            "Die Firma baut ein Museum über Bienen. Das Museum öffnet im Jahr 2026. Die "
            "Architektin heißt Clara Wendhof. Sie baut das Haus aus Holz. Im Museum gibt es "
            "auch ein Café und eine kleine Bibliothek. Der Eintritt ist für Kinder frei.",
            "Die Bienen brauchen auch mehr Nahrung. Deshalb pflanzt die Firma 300 Bäume am "
            "Fluss. Die Schule im Dorf hilft bei der Arbeit. Jede Klasse bekommt einen eigenen "
            "Garten. Im Herbst feiern alle zusammen ein großes Fest. Dort gibt es Musik, Brot "
            "und frischen Honig.",
        ]
    ],
}
BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=11, leading=15, spaceAfter=10)
MARGIN = 40
GUTTER = 20


def write_sample(path: str) -> None:
    width, height = A5
    # Without dates or compression, the bytes are the same on every machine.
    canvas = Canvas(path, pagesize=A5, invariant=True, pageCompression=0, lang="de")
    canvas.setTitle(HEADER)
    canvas.setSubject("Model-written sample. All facts are invented.")
    for number, (title, columns) in enumerate(PAGES.items(), 1):
        canvas.setFont("Helvetica", 8)
        canvas.drawString(MARGIN, height - MARGIN, HEADER)
        canvas.drawCentredString(width / 2, MARGIN, f"Seite {number}")
        canvas.setFont("Helvetica-Bold", 16)
        canvas.drawString(MARGIN, height - 90, title)
        step = (width - 2 * MARGIN + GUTTER) / len(columns)
        for index, texts in enumerate(columns):
            frame = Frame(MARGIN + index * step, 60, step - GUTTER, height - 165, 0, 0, 0, 0)
            frame.addFromList([Paragraph(text, BODY) for text in texts], canvas)
        canvas.showPage()
    canvas.save()


if __name__ == "__main__":
    write_sample(sys.argv[1])
