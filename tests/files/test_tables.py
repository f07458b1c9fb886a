import csv
import datetime as dt
import io
import json
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgap.core.errors import InputError
from langgap.core.files.rows import MAX_CELL_CHARS
from langgap.core.files.tables import read_table
from langgap.core.files.text import MAX_FILE_BYTES, read_text, stream_text

HEADER = ["question", "answer"]
ROWS = [["Où est le café ?", "près d’ici, à gauche"], ["Wie groß ist die Brücke?", "1,5"]]
CLEAN = 'question,answer\nOù est le café ?,"près d’ici, à gauche"\nWie groß ist die Brücke?,"1,5"\n'
FORMATS = ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"]


def write(path, rows):
    records = [dict(zip(HEADER, row, strict=True)) for row in rows]
    if path.suffix == ".xlsx":
        workbook([HEADER, *rows]).save(path)
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(records))
    elif path.suffix == ".jsonl":
        path.write_text("\n".join(json.dumps(r, ensure_ascii=False) for r in records), "utf-8")
    else:
        path.write_bytes(
            delimited([HEADER, *rows], "\t" if path.suffix == ".tsv" else ",").encode()
        )
    return path


def delimited(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(path):
    return [[row.text(name) for name in HEADER] for row in read_table(path, required=HEADER)]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="qa.csv"):
        path = tmp_path / name
        if isinstance(content, openpyxl.Workbook):
            path = path.with_suffix(".xlsx")
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


cell = st.text("ab ,;|\t\n\"'\\{שלוםไทย北京\u2028é😀", max_size=8).map(lambda text: f"x{text}y")


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(st.lists(cell, min_size=2, max_size=2), min_size=1, max_size=3))
def test_text_survives_a_round_trip(tmp_path_factory, suffix, rows):
    assert read(write(tmp_path_factory.getbasetemp() / f"round-trip.{suffix}", rows)) == rows


@pytest.mark.parametrize("suffix", FORMATS)
def test_text_that_looks_typed_stays_text(tmp_path, suffix):
    rows = [["q", text] for text in ("NA", "None", "null", "007", "1,5", "TRUE", "1.10", "[1]")]
    assert read(write(tmp_path / f"qa.{suffix}", rows)) == rows


@pytest.mark.parametrize("suffix", FORMATS)
def test_typed_cells_read_as_a_person_writes_them(tmp_path, suffix):
    path = write(tmp_path / f"qa.{suffix}", [[1999, 1.5], [7, None]])
    assert read(path) == [["1999", "1.5"], ["7", ""]]


def test_a_year_in_a_column_of_floats_has_no_decimal_point(tmp_path):
    path = write(tmp_path / "qa.parquet", [["q", 1999.0], ["q", float("nan")]])
    assert read(path) == [["q", "1999"], ["q", ""]]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(delimited([HEADER, *ROWS], delimiter) for delimiter in ";\t|"),
        "sep=^\n" + delimited([HEADER, *ROWS], "^"),
        '"Gold" questions, March\nquestion\n\n' + CLEAN,
        CLEAN.replace("question,answer", "Question ,\xa0ANSWER:"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace('"\n', '",\n'),
        CLEAN.replace('?,"', '?, "'),
        CLEAN + "question,answer\n",
    ],
)
def test_a_csv_saved_another_way_gives_the_same_rows(saved, content):
    assert read(saved(content)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Vi plukket blåbær på øya, og så gikk vi hjem før det ble mørkt"),
        ("cp1252", "It’s £5 for a ticket, and that’s the price for children too"),
        ("mac_roman", "Die Brücke führt über den Fluss, und sie ist größer als früher"),
        ("cp1250", "Most znajduje się w Łodzi i łączy brzegi"),
        ("cp1251", "Мост находится в Москве"),
        ("cp1254", "Köprü İstanbul'da boğazın üstünde"),
        ("cp1255", "הגשר נמצא בחיפה ליד הים"),
        ("cp1256", "الجسر في القاهرة"),
        ("cp874", "สะพานอยู่ที่กรุงเทพ"),
        ("gbk", "桥在哪里？桥在北京的西边"),
        ("cp932", "橋はどこですか。橋は東京にあります"),
    ],
)
def test_a_legacy_code_page_is_read_and_named(saved, caplog, encoding, text):
    assert read_text(saved(text.encode(encoding))) == text
    assert "is not UTF-8 and was read as" in caplog.text


@pytest.mark.parametrize("text", ["", "plain", "é", "word " * 100_000 + "שלום"], ids=len)
def test_utf8_is_read_without_a_warning_however_late_its_first_accent(saved, caplog, text):
    assert read_text(saved(text.encode())) == text
    assert not caplog.text


def test_a_log_stays_utf8_where_its_first_piece_ends_inside_a_letter(saved):
    text = "a" * (2**18 - 1) + "é\nשלום\n"
    assert "".join(stream_text(saved(text.encode()))) == text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qa.csv", "question,answer\nq,a\nq,1,5\n", r"qa.csv, row 3: .* 2 cells but .* 3"),
        ("qa.csv", "question,answer\n\nq\n", r"row 3: .* 2 cells but .* 1"),
        ("qa.csv", "question,answer,note\nq,1,5,\nq,a,\n", r"row 2: .* 3 cells but .* 4"),
        ("qa.csv", 'question,answer\nq,"a\nq,a\n', "row 2: a cell opens with a quote"),
        ("qa.csv", 'question,answer\nq,"a\nq,"b"\n', "row 2: a cell opens with a quote"),
        ("qa.csv", "Title\nquestion;reply\nq;a\n", "row 2: there is no column 'answer' .*'reply'"),
        ("qa.csv", "question,answer,Answer\nq,a,b\n", "'answer' appears twice"),
        ("qa.csv", "question,answer\n", "has no rows"),
        ("qa.csv", "", "is empty"),
        ("qa.csv", CLEAN.encode() + b"q,caf\xe9\n", "line 4: this line is not UTF-8"),
        ("qa.csv", CLEAN.encode("utf-16")[:-1], "is damaged"),
        ("qa.csv", CLEAN * 9 + "\0", "not a text file"),
        ("qa.csv", b"\x89PNG\r\n\x1a\n\0\0\0", "not a text file"),
        ("qa.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "an .xls workbook"),
        ("qa.xlsx", b"PK\x03\x04broken", "not an Excel workbook"),
        ("qa.parquet", b"PAR1broken", "not a Parquet file"),
        ("qa.jsonl", '{"question": "q", "answer": "a"}\n\n{"question": q}', "line 3, character 14"),
        ("qa.jsonl", '{"question": "q", "answer": "a"}\n{"question": "q"}', "line 2: .*'answer'"),
        ("qa.json", '[{"question": "q", "answer": {"a": 1}}]', "record 1, column 'answer'"),
        ("qa.json", '[{"question": "q", "answer": "\\ud83d"}]', "half of a"),
        ("qa.json", '[{"question": "q", "answer": "a", "answer": "b"}]', "'answer' is repeated"),
        ("qa.json", '["q"]', "record 1: this is not an object"),
        pytest.param("qa.json", "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_faulty_file_is_refused_by_place(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


@pytest.mark.parametrize("layout", ["R", "[R]", '{"version": 1, "rows": [R]}'])
def test_json_records_are_found_and_numbers_stay_as_written(saved, layout):
    record = '{"Question": "q", "answer": 3.10, "extra": {"deep": []}}'
    assert read(saved(layout.replace("R", record), "qa.json")) == [["q", "3.10"]]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (1999.0, "General", "1999"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (7, "000", "007"),
        (2.665, "0.00", "2.67"),
        (0.07, "0%", "7%"),
        (-0.125, "0.0%", "-12.5%"),
        (0.125, "#.##%", "12.5%"),
        (1200, '"$"#,##0.00_);[Red]("$"#,##0.00)', "$1200.00"),
        (5, "#,##0\\ [$€-407]", "5 €"),
        (7, '#,###" €"', "7 €"),
        (2.5, '0.0#" kg"', "2.5 kg"),
        (5, 'General" kg"', "5 kg"),
        (5, "GENERAL", "5"),
        (-5, '"a;b"0', "-a;b5"),
        (0.5, ".00", "0.50"),
        (1500, '0.0,"k"', "1500"),
        (0, '0.00" €";-0.00" €";"free"', "free"),
        (0, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_)', "$0"),
        (-5, '0" over";0" under"', "5 under"),
        (-5, '0" kg";[Red]0" kg"', "-5 kg"),
        (1, '[=1]0" day";0" days"', "1 day"),
        (12, '[=1]0" day";0" days"', "12 days"),
        (12, '[>=1000]0" big";[<=12]0" small";0', "12 small"),
        (dt.date(2020, 3, 14), "dd/mm/yyyy", "2020-03-14"),
        (dt.time(9, 30), "hh:mm", "09:30"),
    ],
)
def test_a_spreadsheet_cell_reads_as_it_is_shown(saved, value, number_format, text):
    book = workbook([HEADER, ["q", value]])
    book.active["B2"].number_format = number_format
    assert read(saved(book)) == [["q", text]]


@pytest.mark.parametrize(("value", "message"), [("=1+1", "no stored result"), ("#N/A", "#N/A")])
def test_a_cell_without_a_value_is_refused_only_in_a_wanted_column(saved, value, message):
    assert read(saved(workbook([["note", *HEADER], [value, "q", "a"]]))) == [["q", "a"]]
    with pytest.raises(InputError, match=f"qa.xlsx, row 4, column 'answer': .*{message}"):
        read(saved(workbook([["Title"], HEADER, [], ["q", value]])))


def test_a_formula_reads_as_its_stored_result(saved, tmp_path):
    source = saved(workbook([HEADER, ["q", "=1+1"]]))
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(b"</f><v( />|></v>)", b"</f><v>2</v>", old.read(name)))
    assert read(tmp_path / "new.xlsx") == [["q", "2"]]


def test_a_merged_cell_fills_its_rows(saved):
    book = workbook([HEADER, ["q1", "a"], ["q2"], ["q3"]])
    book.active.merge_cells("B2:B3")
    book.create_sheet("notes", 0).merge_cells("B3:B4")
    assert read(saved(book)) == [["q1", "a"], ["q2", "a"], ["q3", ""]]


def test_the_sheet_with_the_table_is_found_and_two_are_refused(saved):
    book = workbook([["Read me"]])
    for row in [HEADER, *ROWS]:
        (book["en"] if "en" in book else book.create_sheet("en")).append(row)
    assert read_table(saved(book), required=HEADER)[0].place == "sheet 'en', row 2"
    book.create_sheet("de").append(HEADER)
    with pytest.raises(InputError, match="'en', 'de' each hold a table"):
        read(saved(book))


def test_a_long_cell_is_read_up_to_the_limit(saved):
    assert len(read(saved("question,answer\nq," + "a" * MAX_CELL_CHARS))[0][1]) == MAX_CELL_CHARS
    with pytest.raises(InputError, match=r"row 2, column 'answer': .* 5,000,000 characters"):
        read(saved("question,answer\nq," + "a" * (MAX_CELL_CHARS + 1)))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "qa.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        read(tmp_path / "qa.csv")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_the_size_limit_applies_once_a_file_is_unpacked(tmp_path, monkeypatch, suffix):
    path = write(tmp_path / f"qa.{suffix}", [[f"{n:30000}", "a"] for n in range(40)])
    monkeypatch.setattr("langgap.core.files.text.MAX_FILE_BYTES", 2**20)
    assert path.stat().st_size < 2**20
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read(path)


def test_too_many_rows_are_refused(saved, monkeypatch):
    monkeypatch.setattr("langgap.core.files.text.MAX_ROWS", 1)
    with pytest.raises(InputError, match="limit of 1 rows"):
        read(saved(CLEAN))


@pytest.mark.parametrize(
    ("name", "message"), [("no.txt", "does not exist"), (".", "a folder"), ("x" * 300, "be read")]
)
def test_a_path_that_is_no_readable_file_is_explained(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name)
