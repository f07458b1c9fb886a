"""Read, identify and sample a long log: python benchmarks/traffic.py [--rows N] [--format csv]

The log is made up: each text is a fresh draw of words from a few model-written sentences in its
language. A row has a question, an answer and two sources, and states no language. Each measurement
has a process of its own. Needs Linux, and about 2 GB of temporary space for a million rows.
"""

import argparse
import csv
import gzip
import json
import random
import re
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import chunked

from langgap.core.settings import LogSettings
from langgap.core.traffic.logs import read_traffic

# By language: its weight, and its words.
WORDS = {
    "en": (50, "how can I change the password of my account and where is the order that you sent "
           "last week why was my card charged twice please tell me when the refund will arrive"),
    "es": (15, "cómo puedo cambiar la contraseña de mi cuenta y dónde está el pedido que enviaron "
           "la semana pasada por qué me cobraron dos veces cuándo llegará el reembolso"),
    "de": (12, "wie kann ich das Passwort für mein Konto ändern und wo ist die Bestellung von "
           "letzter Woche warum wurde meine Karte zweimal belastet wann kommt die Erstattung"),
    "ar": (8, "كيف يمكنني تغيير كلمة المرور لحسابي وأين الطلب الذي أرسلتموه الأسبوع الماضي لماذا "
           "تم خصم المبلغ مرتين من بطاقتي متى يصل المبلغ المسترد"),
    "zh": (8, "我 怎么 修改 账户 的 密码 上周 发出 订单 在 哪里 为什么 银行卡 被 扣了 两次 退款"),
    "hi": (4, "मैं अपने खाते का पासवर्ड कैसे बदलूँ और पिछले हफ़्ते भेजा गया ऑर्डर कहाँ है पैसे कब मिलेंगे"),
    "hi-Latn": (3, "mera order kahan hai aur password kaise badlu paise kab wapas milenge mujhe "
                "batao card se do baar kyun kata abhi tak nahi aaya"),
}  # fmt: skip
START = datetime(2027, 1, 1, tzinfo=UTC)
SAMPLE = 1000
NESTED = LogSettings(
    question="input.messages[-1].content",
    answer="output.text",
    sources="output.chunks[].text",
    conversation_id="session",
)


def made_up(n_rows: int, most_turns: int, is_long: bool) -> Iterator[dict]:
    rng, left = random.Random(0), 0
    weights = [weight for weight, _ in WORDS.values()]
    words = {language: text.split() for language, (_, text) in WORDS.items()}

    def text(n_words: int) -> str:
        return ("" if language == "zh" else " ").join(rng.choices(words[language], k=n_words))

    def question() -> str:
        return text(300)[: rng.randint(300, 500)] if is_long else text(rng.randint(8, 20))

    for number in range(n_rows):
        if not left:
            [language], left = rng.choices([*WORDS], weights), rng.randint(1, most_turns)
            conversation = f"{rng.getrandbits(128):032x}"
        left -= 1
        yield {
            "id": f"{rng.getrandbits(128):032x}",
            "conversation_id": conversation,
            "time": (START + timedelta(seconds=number)).isoformat(),
            "question": f"{question()}?",
            "answer": f"{text(55)}.",
            "sources": [f"{text(70)}.", f"{text(70)}."],
        }


def nested(row: dict) -> dict:
    """Reshape a row as tracing tools do, with JSON inside text."""
    asked = {"messages": [{"role": "user", "content": row["question"]}]}
    answered = {"text": row["answer"], "chunks": [{"text": each} for each in row["sources"]]}
    cells = {"input": to_json(asked), "output": to_json(answered)}
    return {"id": row["id"], "time": row["time"], "session": row["conversation_id"]} | cells


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def write(path: Path, rows: Iterator[dict]) -> None:
    if path.suffix == ".parquet":
        with pq.ParquetWriter(path, (first := pa.Table.from_pylist([next(rows)])).schema) as file:
            for table in chain([first], map(pa.Table.from_pylist, chunked(rows, 100_000))):
                file.write_table(table)
        return
    options = {"mode": "wt", "encoding": "utf-8", "newline": ""}
    is_packed = path.suffix == ".gz"
    with gzip.open(path, compresslevel=1, **options) if is_packed else path.open(**options) as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            if path.suffix != ".csv":
                file.write(f"{to_json(row)}\n")
                continue
            cells = [to_json(each) if isinstance(each, list) else each for each in row.values()]
            writer.writerows([cells] if number else [row, cells])


def measure(path: Path, mapping: LogSettings) -> tuple[float, float, float, str]:
    """Return the seconds, the processor's seconds, the peak MiB and the shares."""
    started, used = time.perf_counter(), time.process_time()
    traffic = read_traffic(
        [str(path)],
        mapping,
        choose=lambda shares: [each.language for each in shares if each.language],
        since=START,
        size=SAMPLE,
        seed=0,
        skip=None,
        needs_answers=True,
    )
    seconds, used = time.perf_counter() - started, time.process_time() - used
    # `getrusage` would count the peak of the process that wrote the log.
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    shares = ", ".join(f"{each.language} {each.n_rows:,}" for each in traffic.shares[:8])
    return seconds, used, peak, shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", default="jsonl", help="or jsonl.gz, csv or parquet")
    parser.add_argument("--turns", type=int, default=4, help="the most in a conversation")
    parser.add_argument("--nested", action="store_true", help="read it through [logs]")
    parser.add_argument("--long", action="store_true", help="questions of 300 to 500 characters")
    arguments = parser.parse_args()
    times = []
    for n_rows in (arguments.rows // 10, arguments.rows):
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            path = Path(folder, f"log.{arguments.format}")
            rows = made_up(n_rows, arguments.turns, arguments.long)
            write(path, map(nested, rows) if arguments.nested else rows)
            mapping = NESTED if arguments.nested else LogSettings()
            seconds, used, peak, shares = pool.submit(measure, path, mapping).result()
            print(
                f"{n_rows:,} rows, {path.stat().st_size / 2**20:,.0f} MiB: {seconds:.1f} s, "
                f"{used:.1f} s of processor, {peak:,.0f} MiB at the peak ({shares})"
            )
        times.append((seconds, used))
    clock, processor = (large / small for small, large in zip(*times, strict=True))
    print(f"Ten times the rows: {clock:.1f} times the time, {processor:.1f} times the processor's")


if __name__ == "__main__":
    main()
