"""Masking of addresses and numbers. All samples are model-written."""

import json
import time

import pytest

from langgap.core.text.personal import masked, masked_message

NUMBERS = [
    "+49 171 2345678",
    "+49 (0) 30/123 456-78",
    "(555) 123-4567",
    "555.123.4567",
    "1.800.555.1234",
    "555-1234",
    "06.12.34.56.78",
    "079.123.45.67",
    "06\u00a012\u202f34\u00a056\u00a078",
    "612 345 678",
    "20 12 34 56",
    "4111111111111111",
    "4111 - 1111 - 1111 - 1111",
    "3782\u2013822463\u201310005",
    "DE89 3704 0044 0532 0130 00",
    "DE89370400440532013000",
    "FR14 2004 1010 0505 0001 3M02 606",
    "MT84 MALT 0110 0001 2345 MTLC AST0 01S",
    "12345678",
    "٠٥٠ ١٢٣ ٤٥٦٧",
    "۰۹۱۲۳۴۵۶۷۸۹",
    "050\u200f-123\u200e-4567",
    "९८७६५ ४३२१०",
    "๐๘๑-๒๓๔-๕๖๗๘",
    "０９０ー１２３４ー５６７８",
    "（０３）１２３４－５６７８",
    "一三八〇〇一三八〇〇〇",
]
ADDRESSES = [
    "jo.o'neil+shop@mail.example.co.uk",
    "jürgen@müller.example",
    "иван@пример.рф",
    "דנה@דוגמה.ישראל",
    "राम@डाटामेल.भारत",
    "用户@例子.广告",
    "山田.taro@example.jp",
    "ｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐ",
    "13800138000@163.com",
    "priya@okbank",
    "jo (at) example.com",
    '"jo doe"@example.com',
]


@pytest.mark.parametrize("around", ["Use {}.", "אפשר {}, תודה", "«{}»"])
def test_numbers_and_addresses_are_masked_whole_in_any_script(around):
    for label, samples in {"[number]": NUMBERS, "[e-mail]": ADDRESSES}.items():
        wanted = dict.fromkeys(samples, around.format(label))
        assert {each: masked(around.format(each)) for each in samples} == wanted


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("メールはtaro@example.jpです", "メールは[e-mail]です"),
        ("電話は090-1234-5678です", "電話は[number]です"),
        ("โทร0812345678หรือsom@example.comค่ะ", "โทร[number]หรือ[e-mail]ค่ะ"),
        ("kim@example.com으로", "[e-mail]으로"),
        ("a@example.com,b@example.com", "[e-mail],[e-mail]"),
        ("be68539007547034", "be[number]"),
        ("On 2026-03-01 0171 2345678 10:30", "On 2026-03-01 [number] 10:30"),
        ("5551234567 $5", "[number] $5"),
        ("$20 555 123 4567", "$[number]"),
        ("account in EUR 12345678", "account in EUR [number]"),
        ("?to=jo%40example.com&tel=555%20123%204567", "?to=[e-mail]&tel=[number]"),
        (json.dumps("رقم ٠٥٠١٢٣٤٥٦٧"), '"رقم [number]"'),
        (repr("06\u00a012\u00a034\u00a056"), "'[number]'"),
        # Cut before they were stored.
        ("«card 4111 11…»", "«card [number]…»"),
        ("… 1111 11 is it", "… [number] is it"),
        ("write to jo.doe@exa", "write to [e-mail]"),
        ("write to jo.doe@…", "write to [e-mail]…"),
        ("write to jo.do…", "write to [e-mail]…"),
        ("x " * 100 + "+49 171 2", "x " * 100 + "[number]"),
    ],
)
def test_the_words_around_them_stay(text, shown):
    assert masked(text) == shown
    assert masked(shown) == shown


def test_ordinary_figures_stay():
    text = """
        2026-03-01, 01.03.2026 14:30, 3/1/2026, 2026-03-01T14:30:05.123456Z, ٢٠٢٦/٠٣/٠١,
        2026年3月1日, 2026-03-01 - 2026-03-08, room 12 2026-03-01, 9:00-17:30, 9.00-17.30,
        2025-2026, in 2024. 100 users, $1,299,000.50, 1 299 000,00 €, Rp 1.500.000, 1500000円,
        12345.67, 19.99 - 29.99, 3 for 120000, 1. 250 g, 120.0.6099.109, 10.0.19045, react@18.2.0,
        http://192.168.10.20:8000, @support, meet @ noon, claude-opus-4-20250514, 50%20, \\u00e9,
        20260301-143005-123456, 1234567a89bc, 550e8400-e29b-41d4-a716-446655440000,
        −12 [−20.5, −3.1] n=1,200
    """
    assert masked(text) == text


def test_a_message_is_masked_only_for_logs_and_keeps_its_file():
    text = "logs/1767225600000-traces.jsonl, line 7: 'jo@example.com 5551234567' is no time."
    shown = "logs/1767225600000-traces.jsonl, line 7: '[e-mail] [number]' is no time."
    assert masked_message("traffic", text) == shown
    assert masked_message("document-qa", text) == text


@pytest.mark.parametrize(
    ("units", "n"),
    [(["a", "1", "1 ", "a@", "字", "字.", "a'", "(1", '"', "AB12 ", "-"], 400), (["1."], 10_000)],
)
def test_time_is_linear(units, n):
    def seconds(n):
        start = time.process_time()
        for unit in units:
            masked_message("traffic", f"a@{unit * n}! {unit * n}! …")
        return time.process_time() - start

    assert seconds(10 * n) < 30 * seconds(n)
