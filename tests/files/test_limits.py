"""A small file that would unpack to a huge one is refused at a stated limit."""

import zlib

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reportlab.pdfgen.canvas import Canvas

from langgap.core.errors import InputError
from langgap.core.files.tables import read_table
from langgap.core.tracklist.corpus.files import opened, read_documents
from tests.documents.test_documents import read_all
from tests.pdfs import Pdf

PAGE_LIMIT = "over the limit of 100,000 glyphs or 16 MiB of drawing on a page"


@pytest.mark.slow
def test_a_page_with_millions_of_glyphs_is_left_out_and_the_others_are_read(tmp_path):
    pdf = Pdf()
    crowded = pdf.text("a" * 1000, size=0.1) * 2800
    (document,) = read_all(tmp_path, pdf.write(tmp_path / "a.pdf", crowded, pdf.text("Fine.")))
    assert [page.text for page in document.pages] == ["Fine."]
    assert f"a.pdf, page 1: {PAGE_LIMIT}" in document.problems[0]


@pytest.mark.parametrize("n_mib", [17, 65])
def test_a_page_that_unpacks_to_too_much_is_left_out(tmp_path, n_mib):
    page = zlib.compress(b"q Q " * (n_mib * 2**18), level=1)
    (document,) = read_all(tmp_path, Pdf().write(tmp_path / "a.pdf", page))
    assert PAGE_LIMIT in document.problems[0]


def test_a_font_that_unpacks_to_too_much_leaves_its_page_out(tmp_path, monkeypatch):
    monkeypatch.setattr("langgap.core.documents.drawing.MAX_STREAM_BYTES", 100)
    pdf = Pdf()
    (document,) = read_all(tmp_path, pdf.write(tmp_path / "a.pdf", pdf.text("Fine.")))
    assert PAGE_LIMIT in document.problems[0]


def test_content_that_pages_share_counts_each_time_it_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr("langgap.core.documents.drawing.MAX_PAGE_GLYPHS", 0)
    monkeypatch.setattr("langgap.core.documents.drawing._GLYPHS_PER_BYTE", 1)
    canvas = Canvas(str(tmp_path / "a.pdf"))
    canvas.beginForm("shared")
    canvas.drawString(0, -50, "a" * 2000)
    canvas.endForm()
    for number in range(10):
        canvas.doForm("shared")
        canvas.drawString(50, 700 - 20 * number, "Fine.")
        canvas.showPage()
    canvas.save()
    (document,) = read_all(tmp_path, tmp_path / "a.pdf")
    assert 1 <= len(document.pages) <= 4
    assert f"-10: {PAGE_LIMIT}, or far more than a file of this size" in document.problems[0]


def repeated(n_chars, n_times):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, n_times), ["a" * n_chars])


def one_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


@pytest.mark.parametrize(
    ("make", "store_schema"),
    [
        (lambda: repeated(40_000_000, 100), False),
        (lambda: repeated(40_000_000, 100), True),
        (lambda: one_list(repeated(1_000_000, 5000)), False),
        (lambda: pa.StructArray.from_arrays([one_list(repeated(10**6, 5000))], ["text"]), False),
        (lambda: one_list(pa.nulls(20_000_000, pa.int8())), False),
        (lambda: pa.nulls(2_000_000, pa.int8()), False),
    ],
    ids=["one text in each row", "categories", "a list", "an object", "empty entries", "no cells"],
)
def test_a_small_parquet_file_is_refused_before_it_is_unpacked(tmp_path, make, store_schema):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": make()}), path, compression="zstd", store_schema=store_schema)
    assert path.stat().st_size < 50_000
    before = pa.default_memory_pool().total_bytes_allocated()
    with pytest.raises(InputError, match=r"a\.parquet .* limit of (256 MiB|1,000,000 rows)"):
        read_table(path, required=["text"])
    assert pa.default_memory_pool().total_bytes_allocated() - before < 2**29


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_is_read_in_every_encoding_and_across_row_groups(tmp_path, encoding):
    records = [{"text": f"שלום {n}", "n": n, "all": [f"{n}", "x"]} for n in range(7)]
    options = {"use_dictionary": ["all.list.element"], "column_encoding": {"text": encoding}}
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a", row_group_size=3, **options)
    rows = read_table(tmp_path / "a", required=["text", "n", "all"])
    assert [row.cells for row in rows] == records


def test_a_text_that_many_cells_of_a_workbook_share_counts_for_each(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["n", "text"])
    book.active.append([0, "a" * 32_000])
    book.active.merge_cells("B2:B9000")
    book.active["A9000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="limit of 256 MiB"):
        read_table(tmp_path / "a.xlsx", required=["n", "text"])


@pytest.mark.parametrize("name", ["a.parquet", "a.txt.zst"])
def test_a_corpus_file_that_grows_beyond_any_text_is_refused(tmp_path, name):
    path = tmp_path / name
    if name == "a.parquet":
        table = pa.table({"text": repeated(20_000_000, 1000)})
        pq.write_table(table, path, compression="zstd", store_schema=False)
    else:
        with pa.CompressedOutputStream(str(path), "zstd") as file:
            for _ in range(300):
                file.write(b"a" * 2**20)
    with pytest.raises(InputError, match="limit of 200 times its size"), opened(path) as file:
        sum(1 for _ in read_documents(path, file, "text"))
