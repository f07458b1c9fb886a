"""Write an equation on one line, as in `x=(a+1)/2`, from Office's markup or from MathML."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from selectolax.lexbor import LexborNode

_WHOLE = re.compile(r"[\d.,]*|.|\([^()]*\)")
_INVISIBLE = str.maketrans("\u2061\u2063\u2064", " , ", "\u2062\u200b")
# By element, where its arguments go, in the order in which they are stored.
_FORMS = {
    **dict.fromkeys(["f", "mfrac"], "{}/{}"),
    **dict.fromkeys(["sSup", "limUpp", "msup", "mover"], "{}^{}"),
    **dict.fromkeys(["sSub", "limLow", "msub", "munder"], "{}_{}"),
    **dict.fromkeys(["sSubSup", "msubsup", "munderover"], "{}_{}^{}"),
    "sPre": "_{}^{} {}",
    "mroot": "{}^(1/{})",
}
_LISTS = {"m": "; ", "eqArr": "; ", "mtable": "; ", "mr": ", ", "mtr": ", ", "func": " "}
_UNSEEN = ("del", "moveFrom", "annotation", "annotation-xml", "mphantom")


def office_formula(element: Element) -> str:
    def sign(name: str, default: str) -> str:
        found = element.find(f"{element.tag}Pr/{name}")
        return default if found is None else found.get("val", "")

    if element.tag == "t":
        return (element.text or "").translate(_INVISIBLE)
    own = [each for each in element if not each.tag.endswith("Pr") and each.tag not in _UNSEEN]
    parts = list(map(office_formula, own))
    match element.tag, parts:
        case "d", _:
            return sign("begChr", "(") + sign("sepChr", "|").join(parts) + sign("endChr", ")")
        case "rad", [degree, body]:
            return f"{_grouped(body)}^(1/{_grouped(degree)})" if degree else f"√{_grouped(body)}"
        case "nary", [low, high, body]:
            limits = "".join(mark + _grouped(x) for mark, x in [("_", low), ("^", high)] if x)
            return f"{sign('chr', '∫')}{limits} {body}"
        case "f", [above, below] if sign("type", "") == "noBar":
            return f"{above}; {below}"
        case (("acc" | "bar"), [body]):
            return _grouped(body) + sign("chr", "\u0302" if element.tag == "acc" else "\u0305")
    return _formed(element.tag, parts) or _joined(zip((x.tag for x in own), parts, strict=True))


def web_formula(node: LexborNode) -> str:
    own = [each for each in node.iter() if each.tag not in _UNSEEN]
    if not own:
        return node.text().strip().translate(_INVISIBLE)
    parts = list(map(web_formula, own))
    text = _formed(node.tag, parts) or _joined(zip((x.tag for x in own), parts, strict=True))
    if node.tag == "mfenced":
        return f"({', '.join(parts)})"
    return f"√{_grouped(text)}" if node.tag == "msqrt" else text


def _formed(tag: str | None, parts: list[str]) -> str | None:
    if tag in _LISTS:
        return _LISTS[tag].join(each.strip() for each in parts)
    if tag not in _FORMS or len(parts) != _FORMS[tag].count("{}"):
        return None
    is_word = parts[0].isalpha() and "/" not in _FORMS[tag]  # Such as sin, in sin^2.
    return _FORMS[tag].format(
        parts[0] if is_word else _grouped(parts[0]), *map(_grouped, parts[1:])
    )


def _grouped(text: str) -> str:
    return text.strip() if _WHOLE.fullmatch(text.strip()) else f"({text.strip()})"


def _joined(parts: Iterable[tuple[str | None, str]]) -> str:
    """Join terms so that none runs into the next: 2 and 1/2 must not read 21/2."""
    terms = [("", ""), *(each for each in parts if each[1]), ("", "")]
    joined = []
    for (_, before), (tag, text), (_, after) in zip(terms, terms[1:], terms[2:], strict=False):
        touches = after[:1].isalnum() or after[:1] == "("
        if tag in ("f", "mfrac") and (touches or before[-1:].isalnum()):
            joined.append(f"{' ' * before[-1:].isdigit()}({text})")
        else:
            joined.append(f"{text} " if touches and (tag in _FORMS or tag == "rad") else text)
    return "".join(joined)
