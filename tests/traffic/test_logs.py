"""Reading logs. Every sample here is model-written."""

import csv
import gzip
import json
import random
import re
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from langgap.core.errors import InputError
from langgap.core.settings import Config, LogSettings
from langgap.core.traffic.logs import Share, read_traffic
from langgap.core.traffic.times import parse_since, read_time

DOC = Path(__file__).parents[2] / "docs" / "logs.md"
NOON, SECOND = datetime(2027, 1, 31, 12, tzinfo=UTC), timedelta(seconds=1)
SECRET = "I am Dana, on 0171 555 0123"


@pytest.fixture(autouse=True)
def identified(monkeypatch):
    """Tell a language by a word in the text, and keep the texts that were asked about."""
    seen = []
    marks = {"שלום": "he", "สวัสดี": "th", "你好": "zh", "hello": "en"}

    def identify(texts):
        seen.extend(texts)
        return [next((code for word, code in marks.items() if word in t), None) for t in texts]

    monkeypatch.setattr("langgap.core.traffic.sample.identify", identify)
    return seen


def write(path, rows):
    kind, names = path.suffixes[0], list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name) for name in names] for row in rows]
    flat = [names, *([json.dumps(c) if type(c) in (list, dict) else c for c in r] for r in cells)]
    if kind == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif kind == ".xlsx":
        book = openpyxl.Workbook()
        for row in flat:
            book.active.append(row)
        book.save(path)
    elif kind in (".csv", ".tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if kind == ".csv" else "\t").writerows(flat)
    elif kind == ".json":
        path.write_text(json.dumps(rows, indent=1))
    else:
        path.write_text("".join(f"{json.dumps(r, ensure_ascii=False)}\n" for r in rows), "utf-8")
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(path.read_bytes()))
    return path


def traffic(*paths, mapping=None, **options):
    def choose(shares):
        return [each.language for each in shares if each.language]

    defaults = {"since": None, "size": None, "seed": 0, "skip": None, "needs_answers": True}
    settings = LogSettings(**mapping or {})
    return read_traffic(list(map(str, paths)), settings, **{"choose": choose} | defaults | options)


@pytest.fixture
def read(tmp_path):
    return lambda rows, name="a.jsonl", **options: traffic(write(tmp_path / name, rows), **options)


def exchanges(found):
    return sorted((e for own in found.drawn.values() for e in own), key=lambda e: e.question)


def words(exchange):
    history = [each.content for each in exchange.history]
    return history, exchange.question, exchange.answer, exchange.sources


def row(question="hello", answer="a", **more):
    return {"question": question, "answer": answer} | more


def user(content):
    return {"role": "user", "content": content}


def bot(content, **more):
    return {"role": "assistant", "content": content} | more


CALL = bot(None, tool_calls=[{"id": "1", "function": {"name": "search"}}])
IMAGE = {"type": "image_url", "image_url": {"url": "data:"}}


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
def test_every_format_gives_the_same_exchanges_under_the_same_ids(read, kind, packing):
    rows = [
        row("שלום", "א\nב", sources=["s", "t"], history=[user("h"), bot("i")], time=1801396800),
        row("สวัสดี", None, sources=[], history=[], time=1801396801),
        row("你好", "好", sources=None, history=None, time=1801396802),
    ]
    found = exchanges(read(rows, f"b.{kind}{packing}"))
    assert list(map(words, found)) == [
        (["h", "i"], "שלום", "א\nב", ("s", "t")),
        ([], "สวัสดี", "", ()),
        ([], "你好", "好", None),
    ]
    assert found == exchanges(read(rows))
    assert exchanges(read(rows, f"b.{kind}{packing}", since=NOON + SECOND)) == found[1:]


def test_parquet_with_nanoseconds_and_a_map(tmp_path):
    table = {
        "time": pa.array([1801396800 * 10**9 + 7], pa.timestamp("ns", "Asia/Tokyo")),
        "at": pa.array([[("q", "hello"), ("a", "b")]], pa.map_(pa.string(), pa.string())),
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    mapping = {"question": "at.q", "answer": "at.a"}
    [found] = exchanges(traffic(tmp_path, mapping=mapping, since=NOON))
    assert found.answer == "b"
    with pytest.raises(InputError, match="The latest is of 2027-01-31 12:00 UTC"):
        traffic(tmp_path, mapping=mapping, since=NOON + SECOND)


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl"])
def test_rows_and_places_do_not_depend_on_where_the_pieces_end(tmp_path, monkeypatch, kind):
    rows = [row(f'hello "{n}"\nשלום', "x" * n, id=n) for n in range(1, 30)]
    path = write(tmp_path / f"a.{kind}", rows)
    whole = traffic(path).drawn
    monkeypatch.setattr("langgap.core.files.text._PIECE", 37)
    assert traffic(path).drawn == whole
    path.write_text(json.dumps(rows).replace(', "id": 29', ' "id": 29'))
    column = path.read_text().index('"id": 29') + 1
    with pytest.raises(InputError, match=f"line 1, character {column}: this is not valid JSON"):
        traffic(path)


def test_a_folder_or_a_glob_gives_each_table_once(tmp_path, monkeypatch):
    (tmp_path / "day[1]").mkdir()
    for name, text in [("a.jsonl", 1), ("day[1]/b.csv.gz", 2), ("c.jsonl.1", 3), (".d.jsonl", 4)]:
        write(tmp_path / name.replace(".d", "d"), [row(f"hello {text}")]).rename(tmp_path / name)
    write(tmp_path / "copy.jsonl", [row("hello 1")])
    write(tmp_path / "e.log", [row("hello 5")])
    (tmp_path / "empty.csv").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    found = traffic("~", tmp_path / "a.jsonl")
    assert [each.question[-1] for each in exchanges(found)] == ["1", "2", "3"]
    assert "left out: 1, such as" in found.remarks[0]
    assert [each.question[-1] for each in exchanges(traffic("~/*.log", "~/day[1]"))] == ["2", "5"]
    with pytest.raises(InputError, match=r"no log at '~/\*\.xlsx'"):
        traffic("~", "~/*.xlsx")
    with pytest.raises(InputError, match=r"empty\.csv has no rows"):
        traffic("~/empty.csv")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"messages": [{"role": "developer", "content": "x"}, user("h"), bot("i"), user("q")]},
            (["h", "i"], "q", "", None),
        ),
        ({"messages": json.dumps([user("q"), bot("a"), bot("b")])}, ([], "q", "a\n\nb", None)),
        ({"messages": repr([user("q"), bot("a")])}, ([], "q", "a", None)),
        ({"messages": "user: q\nassistant: a"}, ([], "q", "a", None)),
        ({"messages": [user("q")], "answer": "a"}, ([], "q", "a", None)),
        ({"messages": [user("q"), bot(None, refusal="No")]}, ([], "q", "No", None)),
        ({"messages": [user("Context: c. Q: q")]} | row("q"), ([], "q", "a", None)),
        ({"messages": [user("h"), bot("i")]} | row("q"), (["h", "i"], "q", "a", None)),
        (
            row("q", history=[user("h"), bot("i"), user("q"), bot("a")]),
            (["h", "i"], "q", "a", None),
        ),
        (row("q", history=[user("q"), bot("i")]), (["q", "i"], "q", "a", None)),
        (row('["q"]', '{"role": "admin"}'), ([], '["q"]', '{"role": "admin"}', None)),
        (row("q", {"messages": [bot("i"), user("q"), bot("a")]}), ([], "q", "a", None)),
        (
            {"messages": [user([IMAGE]), bot("i"), user([{"text": "q"}, IMAGE, {"text": "r"}])]},
            (["i"], "q\nr", "", None),
        ),
        (
            {
                "messages": [
                    *(user("h"), CALL, {"role": "tool", "content": "old"}, bot("i"), user("q")),
                    *(CALL | {"content": "Wait"}, {"role": "tool", "content": "new"}, bot("a")),
                ]
            },
            (["h", "i"], "q", "a", ("new", "old")),
        ),
        (
            {
                "messages": [
                    user("q"),
                    bot([{"type": "thinking", "thinking": "hm"}, {"type": "tool_use"}]),
                    user([{"type": "tool_result", "content": [{"type": "text", "text": "s"}]}]),
                    bot([{"type": "text", "text": "a"}]),
                ]
            },
            ([], "q", "a", ("s",)),
        ),
        (
            {"messages": [user("q"), {"role": "tool", "content": "t"}, bot("a")], "sources": "s"},
            ([], "q", "a", ("s",)),
        ),
    ],
)
def test_a_row_is_its_last_exchange(read, given, expected):
    [found] = read([given | {"language": "de"}, row()]).drawn["de"]
    assert words(found) == expected


def test_a_step_of_an_agent_is_no_exchange_unless_nothing_follows_it(read):
    asked, result = user("hello"), {"role": "tool", "content": "s"}
    steps = [[asked, CALL], [asked, CALL, result, bot("a")], [user("hello 2"), CALL]]
    found = read([{"messages": each} for each in steps])
    assert [(e.question, e.answer) for e in exchanges(found)] == [("hello", "a"), ("hello 2", "")]
    assert "no reply in 1 of 2 rows" in found.remarks[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (json.dumps(row(SECRET))[:-1], r"line 2, character \d+: this is not valid JSON"),
        (json.dumps({"question": SECRET}), "line 2: there is no column 'answer'"),
        (json.dumps({"prompt": SECRET, SECRET: 1}), r"line 2: .* 'messages' \(found: prompt\)"),
        (json.dumps({"messages": [user([IMAGE]), bot(SECRET)]}), "line 2, .* only an image"),
        (json.dumps({"messages": SECRET}), "line 2, column 'messages': these are not turns"),
        (json.dumps({"messages": [{"role": SECRET}]}), "line 2, .* role is none of"),
        (json.dumps(row(answer={"reply": SECRET})), "line 2, column 'answer': this object"),
        (json.dumps(row(language=SECRET)), "line 2, column 'language': this is not a language"),
        ('{"question": "caf\udce9", "answer": "a"}', "line 2, column 'question': .* not UTF-8"),
    ],
)
def test_a_bad_line_gets_one_message_that_quotes_no_user_and_can_be_skipped(
    tmp_path, line, message
):
    good, path = json.dumps(row("שלום שלום"), ensure_ascii=False), tmp_path / "a.jsonl"
    path.write_text(f"{good}\n{line}\n{good}\n", "utf-8", "surrogateescape")
    with pytest.raises(InputError, match=rf"a\.jsonl, {message}.* --skip-bad-rows") as raised:
        traffic(path)
    said = []
    found = traffic(path, skip=said.append)
    assert (found.shares, found.n_skipped) == ([Share("he", 2, 2, 2)], 1)
    assert said[0].startswith("1 of 3 rows")
    assert "Dana" not in f"{raised.value} {said}"


def test_a_log_with_hardly_a_reply_is_refused_unless_replies_are_not_needed(read):
    rows = [row(), row(answer=""), row(answer=None)]
    with pytest.raises(InputError, match="line 2: there is no reply, as in 2 of 3 rows"):
        read(rows)
    found = read([*rows, {"question": "hello"}], needs_answers=False)
    assert (len(found.drawn["en"]), found.remarks) == (4, ())


def traced(question="hello", **output):
    nested = {"chunks": [{"text": "s", "score": 0.9}, {"text": "t", "score": 0.1}]}
    return {"input": {"messages": [user(question)]}, "output": {"text": "a"} | nested | output}


def documented():
    blocks = re.findall(r"```toml\n(.*?)```", DOC.read_text("utf-8"), re.DOTALL)
    return [Config(**tomllib.loads(each)).logs.model_dump(exclude_none=True) for each in blocks]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_a_mapping_steps_into_cells_and_tells_a_null_from_a_missing_field(read, kind):
    mapping = documented()[0] | {"sources": "output.chunks[?score > `0.5`].text"}
    rows = [traced(), traced(), traced("hello 2", text=None), traced("hello 3") | {"output": None}]
    rows = [each | {"session": None} for each in rows]
    assert list(map(words, exchanges(read(rows, f"a.{kind}", mapping=mapping))))[1:] == [
        ([], "hello", "a", ("s",)),
        ([], "hello 2", "", ("s",)),
        ([], "hello 3", "", None),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question": "input.["}, r"\[logs\]: question is not JMESPath"),
        ({"question": "last(input)"}, "line 1: question under .* Unknown function"),
        ({"question": "input.text"}, """line 1: 'input.text' finds no question .*"messages": """),
        ({"answer": "output.reply"}, "line 1: 'output.reply' finds no answer"),
        ({"sources": "output.chunks[].txt"}, "line 1: .* finds no sources .* any other row"),
        ({"conversation_id": "sesion"}, "line 1: 'sesion' finds no conversation_id"),
        ({"rows": "spans"}, "line 1: 'spans' finds no rows"),
    ],
)
def test_a_wrong_path_is_named_even_where_bad_rows_are_skipped(read, change, message):
    rows = [traced(SECRET) | {"session": "c"}] * 2
    with pytest.raises(InputError, match=message) as raised:
        read(rows, mapping=documented()[0] | change, skip=print)
    assert "Dana" not in str(raised.value)


@pytest.mark.parametrize("kind", ["jsonl", "csv", "json"])
def test_the_documented_mapping_reads_langfuse(read, kind):
    def observation(number, asked, answered, parent=""):
        return {
            "id": f"o{number}",
            "trace_id": f"t{number}",
            "parent_observation_id": parent,
            "start_time": f"2027-01-31 12:00:0{number}.000000",
            "session_id": "s" if number < 2 else "",
            "input": asked if isinstance(asked, str) else json.dumps(asked),
            "output": answered if isinstance(answered, str) else json.dumps(answered),
        }

    rows = [
        observation(1, {"question": "hello 1"}, {"answer": "b"}),
        observation(0, '"hello 0"', "a"),
        observation(0, [user("hello, rewrite this")], bot("x"), parent="o0"),
        observation(2, {"messages": [user("hello 2")]}, {"choices": [{"message": bot("c")}]}),
        observation(3, [user("h"), bot("i"), user("hello 3")], bot("d")),
        observation(4, "hello 4", ""),
    ]
    found = exchanges(read(rows, f"a.{kind}", mapping=documented()[1], since=NOON))
    assert [(each.id, *words(each)[:3]) for each in found] == [
        ("t0", [], "hello 0", "a"),
        ("t1", ["hello 0", "a"], "hello 1", "b"),
        ("t2", [], "hello 2", "c"),
        ("t3", ["h", "i"], "hello 3", "d"),
        ("t4", [], "hello 4", ""),
    ]
    trace = {"id": "t", "timestamp": "2027-01-31T12:00:00.000Z", "sessionId": "s"}
    trace |= {"input": [user("hello")], "output": bot("a")}
    [found] = exchanges(read([trace], f"b.{kind}", mapping=documented()[1], since=NOON))
    assert (found.id, found.conversation_id, found.answer) == ("t", "s", "a")


@pytest.mark.parametrize("is_otlp", [False, True])
def test_the_documented_mappings_read_opentelemetry(tmp_path, is_otlp):
    def message(role, kind, **part):
        return {"role": role, "parts": [{"type": kind, **part}]}

    def span(name, asked=None, answered=None):
        own = {"gen_ai.input.messages": asked, "gen_ai.output.messages": answered}
        own = {key: json.dumps(value) for key, value in own.items() if value}
        own["gen_ai.conversation.id"] = "c"
        if not is_otlp:
            return {"context": {"span_id": name}, "start_time": f"{NOON}", "attributes": own}
        listed = [{"key": key, "value": {"stringValue": value}} for key, value in own.items()]
        return {"spanId": name, "startTimeUnixNano": "1801396800000000000", "attributes": listed}

    asked, call = message("user", "text", content="שלום"), message("assistant", "tool_call")
    result = message("tool", "tool_call_response", response={"found": "s"})
    reply = message("assistant", "text", content="a")
    reply["parts"].insert(0, {"type": "reasoning", "content": "hm"})
    spans = [
        span("http"),
        span("step", [asked], [call]),
        span("answer", [message("system", "text", content="x"), asked, call, result], [reply]),
        span("failed", [asked, reply, message("user", "text", content="עוד")]),
    ]
    lines = [
        {"resourceSpans": [{"scopeSpans": [{"spans": own}]}]} for own in (spans[:1], spans[1:])
    ]
    texts = map(json.dumps, lines) if is_otlp else (json.dumps(each, indent=4) for each in spans)
    (tmp_path / "spans.json").write_text("\n".join(texts))
    found = traffic(tmp_path, mapping=documented()[2 + is_otlp], since=NOON).drawn["he"]
    assert [(each.id, each.conversation_id, *words(each)) for each in found] == [
        ("answer", "c", [], "שלום", "a", ("s",)),
        ("failed", "c", ["שלום", "a"], "עוד", "", None),
    ]


def test_a_language_is_told_from_the_users_side_of_the_whole_conversation(read, identified):
    found = read(
        [
            row("ok", "hello", conversation_id="c", language="und"),
            row("שלום", "hello", conversation_id="c"),
            row("ok", "hello", history=[user("你好"), bot("hello")]),
            row("ok?", "hello", language="auto"),
            row("ok!", "hello", conversation_id="null"),
            row("ok.", "hello", conversation_id="null"),
        ]
    )
    assert found.shares == [Share("he", 2, 1, 2), Share("zh", 1, 1, 1), Share(None, 3, 3, 0)]
    assert "hello" not in "".join(identified)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (["en-US", "en_us", None], {"en-US": 3}),
        (["de_DE.UTF-8", "de_DE@euro", "C.UTF-8"], {"de-DE": 2, "en": 1}),
        (["en-US", "en-GB", "English", None], {"en": 4}),
        (["zh-TW", "zh-HK", "zh-CN", "zh"], {"zh-Hant": 2, "zh": 2}),
        (["hi", "hi-Latn"], {"hi": 1, "hi-Latn": 1}),
    ],
)
def test_regions_are_one_language_and_scripts_are_not(read, stated, expected):
    shares = read([row(language=each) for each in stated]).shares
    assert {each.language: each.n_rows for each in shares} == expected


def test_a_locale_that_the_text_contradicts_is_remarked_on_with_a_remedy_that_works(read):
    rows = [row(text, language="en") for text in ["hello"] * 7 + ["שלום"] * 3]
    [remark] = read(rows).remarks
    assert "Of 10 conversations that the log gives as English, 3 seem" in remark
    mapping = tomllib.loads(re.search(r'language = ".*"', remark)[0])
    assert [each.n_rows for each in read(rows, mapping=mapping).shares] == [7, 3]
    assert not read(rows[:8]).remarks


def test_rows_with_history_join_their_opening_unless_it_is_everyones_greeting(read):
    def chain(*questions):
        turns = [turn for each in questions for turn in (user(each), bot("a"))]
        return [{"messages": turns[:end]} for end in range(2, len(turns) + 1, 2)]

    found = read([*chain("hello", "b", "c")[::-1], row("hello")])
    assert found.shares == [Share("en", 4, 2, 4)]
    assert "bc" in "".join(each.question for each in found.drawn["en"])
    greeted = [each for n in "1234" for each in chain("hello", n, "more")]
    assert read(greeted).shares == [Share("en", 12, 8, 12)]


def test_a_history_is_rebuilt_by_time_from_ten_rows_even_before_the_window(read):
    times = [NOON + timedelta(hours=n) for n in range(13)]
    rows = [row(f"hello {n}", f"{n}", conversation_id=7, time=f"{t}") for n, t in enumerate(times)]
    broken = row("", time="2020-01-01")
    [found] = read([broken, *rows[::-1]], since=times[-1]).drawn["en"]
    assert words(found)[0] == [text for n in range(2, 12) for text in (f"hello {n}", f"{n}")]
    with pytest.raises(InputError, match="The latest is of 2027-02-01 00:00 UTC"):
        read(rows, since=NOON + timedelta(days=9))
    with pytest.raises(InputError, match="line 14, column 'time': --since needs"):
        read([*rows, row()], since=NOON)
    with pytest.raises(InputError, match="line 14, column 'time': either the day or the month"):
        read([*rows, row(time="01/02/2027")], since=NOON)
    assert len(read([*rows, row(time="01/02/2027")]).drawn["en"]) == 14


def test_an_unmapped_session_and_questions_in_json_are_remarked_on(read):
    first, second = read([row('{"text": "hello"}', sessionId="c")]).remarks
    assert "column sessionId names the conversation" in first
    assert "are JSON" in second


def test_overlapping_exports_count_once_but_real_repeats_count(tmp_path):
    rows = [row(id="1"), row(time="01/02/2027"), row()]
    write(tmp_path / "a.jsonl", rows)
    write(tmp_path / "b.csv", [*rows, row("שלום", id="1.0")])
    found = traffic(tmp_path)
    ids = {each.id for each in exchanges(found)}
    assert len(ids) == sum(each.n_conversations for each in found.shares) == 5
    assert sum(each.startswith("1-") for each in ids) == 2
    assert found.remarks[0].endswith("left out: 2.")


@pytest.mark.parametrize("seed", range(4))
def test_the_draw_is_nested_by_conversation_and_the_same_in_any_files_or_window(tmp_path, seed):
    rng, rows = random.Random(seed), []
    for name in range(40):
        start, language = NOON + timedelta(days=rng.randrange(6)), rng.choice(["de", "th"])
        for turn in range(25 if name < 3 else rng.randint(1, 4)):
            time = f"{start + timedelta(hours=turn)}"
            rows.append(
                row(f"{turn}", time, conversation_id=name + 1, language=language, time=time)
            )
    path = write(tmp_path / "a.jsonl", rows)
    whole = traffic(path, seed=seed).drawn
    assert sum(map(len, whole.values())) == len(rows)
    for own in whole.values():
        turns = [(each.conversation_id, int(each.question)) for each in own]
        for before, (name, turn) in zip([None, *turns], turns, strict=False):
            assert turn % 10 == 0 or before == (name, turn - 1)
    size = rng.randint(1, 60)
    assert traffic(path, seed=seed, size=size).drawn == {k: v[:size] for k, v in whole.items()}
    rng.shuffle(rows)
    parts = write(tmp_path / "b.csv", rows[:70]), write(tmp_path / "c.jsonl", rows[50:])
    since = NOON + timedelta(days=2, hours=2)
    recent = {k: [each for each in own if each.answer >= f"{since}"] for k, own in whole.items()}
    assert traffic(*parts, seed=seed, since=since).drawn == recent
    assert traffic(path, seed=seed + 1).drawn != whole


def test_a_long_conversation_does_not_fill_the_sample(read):
    rows = [row(f"hello {n}", conversation_id=max(n, 199)) for n in range(220)]
    drawn = [each.question for each in read(rows).drawn["en"] if each.conversation_id == "199"]
    assert drawn != [f"hello {n}" for n in range(200)]
    assert len({each.conversation_id for each in read(rows, size=150).drawn["en"]}) > 5


def test_a_log_may_grow_between_the_passes_but_not_change(tmp_path):
    path = write(tmp_path / "a.jsonl", [row()])

    def saving(rows):
        return lambda _: write(path, rows) and ["en"]

    assert len(traffic(path, choose=saving([row(), row("hello 2")])).drawn["en"]) == 1
    with pytest.raises(InputError, match="changed while it was read"):
        traffic(path, choose=saving([row("hello 2"), row()]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"question": "' + b"a" * 10**6, "line 1: what starts here runs past"),
        ("a.csv", b"question,answer\n" + b"a" * 10**6, "line 2: what starts here runs past"),
        ("a.jsonl.gz", gzip.compress(b"\n" * 10**7), "500 times its size"),
        ("a.jsonl.gz", gzip.compress(json.dumps(row()).encode())[:-9], "breaks off"),
        ("a.jsonl", b"{\n" * 9, "limit of 5 rows"),
        ("a.csv", b"question,answer\n" + b"q,a\n" * 6, "limit of 5 rows"),
    ],
    ids=range(6),
)
def test_a_file_beyond_a_limit_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr("langgap.core.files.text.MAX_RECORD_CHARS", 1000)
    monkeypatch.setattr("langgap.core.traffic.logs.MAX_STREAM_ROWS", 5)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        traffic(tmp_path)


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "parquet"])
def test_a_log_is_not_held_to_the_limits_of_other_tables(read, monkeypatch, kind):
    monkeypatch.setattr("langgap.core.files.text.MAX_FILE_BYTES", 100)
    monkeypatch.setattr("langgap.core.files.text.MAX_ROWS", 2)
    assert read([row()] * 30, f"a.{kind}").shares[0].n_rows == 30


def test_times_as_programs_and_people_write_them():
    for text in [
        *(f"1801396800{zeros}" for zeros in ("", ".0", "000", "000000", "000000000")),
        *("2027-01-31 12:00:00.000000001", "2027-01-31T13:00+01:00", "2027-01-31 12:00:00 UTC"),
        *("31.01.2027 12:00", "1/31/27 12:00 PM", "2027/1/31 17:30 +05:30", "46418.5"),
        *("Sun, 31 Jan 2027 12:00:00 GMT", "January 31st, 2027 at 7:00 a.m. -0500"),
        *("31/Jan/2027:13:00:00 +0100", "20270131120000"),
        "Sun Jan 31 2027 13:00:00 GMT+0100 (Central European Standard Time)",
        *("2027-01-31 12:00:00 +0000 UTC", "2027-01-31 15:00:00.0 +0300 +03 m=+0.012"),
    ]:
        assert read_time(text) == NOON, text
    assert read_time("01.02.2027") == datetime(2027, 2, 1, tzinfo=UTC)
    for text in ["01/02/2027", "12:00", "2027-01-31 12:00 CET", "1.8E+12", "7", "2027-02-30"]:
        with pytest.raises(ValueError, match="Write times as"):
            read_time(text)


def test_since_is_a_span_or_a_time():
    hours = {"90m": 1.5, "36h": 36, "7d": 168, "2w": 336, "2027-01-31": 12}
    for text, n in (hours | {"2027-01-31T12:00+02:00": 2}).items():
        assert parse_since(text, NOON) == NOON - timedelta(hours=n)
    for text in ["7", "3M", "-1d", "yesterday", "99999999999d"]:
        with pytest.raises(InputError, match="neither a span nor a time"):
            parse_since(text, NOON)
