"""The public data sets: their formats, where their files come from, and what they hash to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from langgap.core.calls.download import fetch, fetch_member
from langgap.core.datasets.table import Parsed, Record, Repeats, row_language
from langgap.core.errors import InputError
from langgap.core.files.digest import short_hash
from langgap.core.files.rows import BadRows, Row
from langgap.core.files.tables import read_table

_LANGUAGES = """
    en=eng_Latn acm=acm_Arab af=afr_Latn am=amh_Ethi apc=apc_Arab ar=arb_Arab ar-Latn=arb_Latn
    ars=ars_Arab ary=ary_Arab arz=arz_Arab as=asm_Beng az=azj_Latn bg=bul_Cyrl bm=bam_Latn
    bn=ben_Beng bn-Latn=ben_Latn bo=bod_Tibt ca=cat_Latn ceb=ceb_Latn ckb=ckb_Arab cs=ces_Latn
    da=dan_Latn de=deu_Latn el=ell_Grek es=spa_Latn et=est_Latn eu=eus_Latn fa=pes_Arab fi=fin_Latn
    fil=tgl_Latn fr=fra_Latn fuv=fuv_Latn gn=grn_Latn gu=guj_Gujr ha=hau_Latn he=heb_Hebr
    hi=hin_Deva hi-Latn=hin_Latn hr=hrv_Latn ht=hat_Latn hu=hun_Latn hy=hye_Armn id=ind_Latn
    ig=ibo_Latn ilo=ilo_Latn is=isl_Latn it=ita_Latn ja=jpn_Jpan jv=jav_Latn ka=kat_Geor
    kac=kac_Latn kea=kea_Latn kk=kaz_Cyrl km=khm_Khmr kn=kan_Knda ko=kor_Hang ky=kir_Cyrl
    lg=lug_Latn ln=lin_Latn lo=lao_Laoo lt=lit_Latn luo=luo_Latn lv=lvs_Latn mg=plt_Latn mi=mri_Latn
    mk=mkd_Cyrl ml=mal_Mlym mn=khk_Cyrl mr=mar_Deva ms=zsm_Latn mt=mlt_Latn my=mya_Mymr nb=nob_Latn
    ne=npi_Deva ne-Latn=npi_Latn nl=nld_Latn nso=nso_Latn ny=nya_Latn om=gaz_Latn or=ory_Orya
    pa=pan_Guru pl=pol_Latn ps=pbt_Arab pt=por_Latn ro=ron_Latn ru=rus_Cyrl rw=kin_Latn sd=snd_Arab
    shn=shn_Mymr si=sin_Sinh si-Latn=sin_Latn sk=slk_Latn sl=slv_Latn sn=sna_Latn so=som_Latn
    sq=als_Latn sr=srp_Cyrl ss=ssw_Latn st=sot_Latn su=sun_Latn sv=swe_Latn sw=swh_Latn ta=tam_Taml
    te=tel_Telu tg=tgk_Cyrl th=tha_Thai ti=tir_Ethi tn=tsn_Latn tr=tur_Latn ts=tso_Latn uk=ukr_Cyrl
    ur=urd_Arab ur-Latn=urd_Latn uz=uzn_Latn vi=vie_Latn war=war_Latn wo=wol_Latn xh=xho_Latn
    yo=yor_Latn zh=zho_Hans zh-Hant=zho_Hant zu=zul_Latn
"""
# The FLORES code of each language, by its shortest tag.
FLORES_CODES = dict(pair.split("=") for pair in _LANGUAGES.split())

_TAGS = {flores: tag for tag, flores in FLORES_CODES.items()}
_CHOICES = {number: f"mc_answer{number}" for number in "1234"}
_COLUMNS = ["link", "question_number", "flores_passage", "question", "correct_answer_num"]

GITHUB = "https://raw.githubusercontent.com"
_META = "https://dl.fbaipublicfiles.com"

_XQUAD = "google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285"
_SQUAD = "rajpurkar/SQuAD-explorer/eee5fdbf62f8613a7812b03419e6b29617b74fd1/dataset"
_HEQ = (
    "NNLP-IL/Hebrew-Question-Answering-Dataset/"
    "f46d2ff1b796a95e897530f167ae0d5bed123fe1/data/data v1.1"
)

_XQUAD_SHA256 = {
    "en": "e4c57d1c9143aaa1c5d265ba5987a65f4e69528d2a98f29d6e75019b10344f29",
    "ar": "abdabd7afed5c635d99cca0f3f0d0c9d9ed0bc77451e963c2e4e0638c29e486d",
    "de": "990b5d746746ed65ed4702ea5f35f99ffa4e2f1c390c07d003642acd937916f9",
    "el": "821cf0f88e73fa258fd2f548b19b6ec39f7025059e16f6f9fc8cd797c9c3663e",
    "es": "dcbae93ec3a9f4b9e78fd834a171d6f96c1a875e10e15b7530b7e4ef4971e37e",
    "hi": "df2cce3532b37e9beb8979704b5c9a4bf874358f105395a298b89427b43b9d24",
    "ro": "94f8d54e93ad2b7dd2e76dd921a666b5b8eff2d4379df9f179c42b445f09643f",
    "ru": "208d5b1aa154c52b1b5c5eda16281e455e8fd198cdb9af3f469f0d6037d973bf",
    "th": "5cdda11d0e1e075f7872abf4e6ae830388ce7f617964d542308e9ae4257e0f43",
    "tr": "92179a564774b7696100d144c1e10870d0a966b6fccbdd254a65b9d2ab1971cc",
    "vi": "f619a1eb11fb42d3ab0834259e488a65f585447ef6154437bfb7199d85161a04",
    "zh": "691d0b3359bc6b8faa8de931dfdfe21d50a65861ae348e32a0d1a0190b0c8835",
}
_SHA256 = {
    "dev-v1.1.json": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
    "val v1.1.json": "18650c947b1a01adf180df7083c096e3bcb4279483cb7fdc67147cba1b7817ba",
    "test v1.1.json": "aa3c8107919bb04a95c8fc572121d07c38b23f35ac33630dea32a384d6aea5db",
}


def is_squad(content: dict[str, Any]) -> bool:
    """Return whether a JSON object is laid out as SQuAD is."""
    match content:
        case {"data": [{"paragraphs": _}, *_]}:
            return True
    return False


def parse_squad(path: Path, content: dict[str, Any]) -> Parsed:
    """Return the questions of a SQuAD-format file."""
    language = row_language(Row(path, "top level", content))
    contexts: dict[str, str] = {}
    bad, repeats = BadRows(path), Repeats("Give each question its own id.")

    def read(pair: tuple[Row, Row]) -> Record:
        paragraph, row = pair
        context = paragraph.filled("context")
        passage = short_hash(context)
        contexts[passage] = context
        record = Record(
            id=row.filled("id"),
            language=language,
            question=row.filled("question"),
            answers=_squad_answers(row),
            passage=passage,
            document=None,
            place=row.place,
        )
        repeats.check(row, "id", record["id"])
        return record

    rows = [
        (paragraph, row)
        for article in _children(Row(path, "", content), "data", "article")
        for paragraph in _children(article, "paragraphs", "paragraph")
        for row in _children(paragraph, "qas", "question")
    ]
    if not rows:
        raise InputError(f"{path} has no questions. Add at least one under 'qas'.")
    records = bad.sift(rows, read)
    return Parsed(records=records, contexts=contexts, is_table=False, faults=bad.faults)


def _children(parent: Row, key: str, noun: str) -> Iterator[Row]:
    children = parent.cells.get(key)
    if not isinstance(children, list) or not all(isinstance(each, dict) for each in children):
        raise InputError(
            f"{parent.path}, {parent.place or 'top level'}: '{key}' is not a list of objects. "
            "Follow the SQuAD format: data, paragraphs, qas."
        )
    for number, child in enumerate(children, 1):
        yield Row(parent.path, f"{parent.place}, {noun} {number}".removeprefix(", "), child)


def _squad_answers(row: Row) -> list[str]:
    is_impossible = row.cells.get("is_impossible")
    if not isinstance(is_impossible, bool | None):
        raise row.error(
            "is_impossible",
            "this is not a JSON true or false. HeQ v1.0 writes text here, with the meaning "
            "inverted: use v1.1 (--dataset heq). In a file of your own, write true or false.",
        )
    # An unanswerable question may still list the plausible but wrong answer.
    if is_impossible or row.cells.get("answers") == []:
        return []
    if answers := row.texts("answers"):
        return list(dict.fromkeys(answers))
    raise row.error("answers", "there is no answer. Add one, or set is_impossible to true.")


def is_belebele(path: Path) -> bool:
    """Return whether a table has Belebele's column of passages."""
    try:
        return bool(read_table(path, required=["flores_passage"], bad=BadRows(path)))
    except InputError:
        return False


def parse_belebele(path: Path) -> Parsed:
    """Return the questions of a table with Belebele's columns."""
    bad, required = BadRows(path), [*_COLUMNS, *_CHOICES.values()]
    rows = read_table(path, required=required, optional=["dialect"], bad=bad)
    contexts: dict[str, str] = {}
    repeats = Repeats("Delete one of the two.")

    def read(row: Row) -> Record:
        context, number = row.filled("flores_passage"), row.text("correct_answer_num")
        if number not in _CHOICES:
            raise row.error("correct_answer_num", f"{number[:30]!r} is none of 1, 2, 3 and 4.")
        choices, right = [row.filled(column) for column in _CHOICES.values()], int(number) - 1
        record = Record(
            id=f"{row.filled('link')}#{row.filled('question_number')}",
            language=_TAGS.get(row.text("dialect")) or row_language(row, "dialect"),
            question=row.filled("question"),
            answers=[choices[right]],
            passage=short_hash(context),
            document=None,
            place=row.place,
            choices=choices,
            right_choice=right,
        )
        repeats.check(row, "link", (record["id"], record["language"]))
        contexts[record["passage"]] = context
        return record

    return Parsed(records=bad.sift(rows, read), contexts=contexts, is_table=True, faults=bad.faults)


@dataclass(frozen=True, slots=True)
class PublicFile:
    """A file on GitHub at a pinned commit, or in one of Meta's ZIP archives."""

    folder: str  # Under the raw folder. An archive is kept there too.
    origin: str  # Owner, repository, commit and folder; or the archive's path on its host.
    name: str  # Under `folder`.
    sha256: str | None = None  # If one is known for the upstream file. Meta publishes none.

    def obtain(self, raw_dir: Path, base_url: str | None = None) -> Path:
        """Return the local file, downloading or unpacking it unless it is there."""
        path = raw_dir / self.folder / self.name
        if path.exists():
            return path
        if self.origin.endswith(".zip"):
            archive = raw_dir / self.folder / Path(self.origin).name
            fetch_member(f"{base_url or _META}/{self.origin}", archive, path)
        else:
            fetch(f"{base_url or GITHUB}/{quote(f'{self.origin}/{self.name}')}", path, self.sha256)
        return path


@dataclass(frozen=True, slots=True)
class Traits:
    """How a data set differs from XQuAD."""

    default_languages: tuple[str, ...] = ()  # If not all.
    is_parallel: bool = True  # Otherwise each language has its own passages, and only some ids.
    parse: Callable[[Path], Parsed] | None = None  # If its format need not be found out.


def _squad(name: str) -> dict[str, PublicFile]:
    return {"en": PublicFile("squad", _SQUAD, name, _SHA256.get(name))}


def _heq(name: str) -> dict[str, PublicFile]:
    return {"he": PublicFile("heq", _HEQ, name, _SHA256.get(name))}


def _mlqa(split: str) -> dict[str, PublicFile]:
    """Return MLQA's monolingual files. Its 42 others pair these by id, as langgap does."""
    name = "{0}/{0}-context-{1}-question-{1}.json"
    return {
        language: PublicFile("mlqa", "MLQA/MLQA_V1.zip", name.format(split, language))
        for language in ("en", "ar", "de", "es", "hi", "vi", "zh")
    }


# By data set, split and language. The default split and the source language come first.
PUBLIC: dict[str, dict[str | None, dict[str, PublicFile]]] = {
    "xquad": {
        None: {
            language: PublicFile("xquad", _XQUAD, f"xquad.{language}.json", sha256)
            for language, sha256 in _XQUAD_SHA256.items()
        }
    },
    "squad": {split: _squad(f"{split}-v1.1.json") for split in ("dev", "train")},
    "squad-v2": {split: _squad(f"{split}-v2.0.json") for split in ("dev", "train")},
    "heq": {split: _heq(f"{split} v1.1.json") for split in ("val", "test", "train")},
    "belebele": {
        None: {
            language: PublicFile("belebele", "belebele/Belebele.zip", f"{flores}.jsonl")
            for language, flores in FLORES_CODES.items()
        }
    },
    "mlqa": {split: _mlqa(split) for split in ("dev", "test")},
}
TRAITS = {
    "belebele": Traits(default_languages=("en", "sw", "am", "fil"), parse=parse_belebele),
    "mlqa": Traits(is_parallel=False),
}


def resolve_split(name: str, split: str | None) -> str | None:
    """Return a data set's own name for a split, or its default; None if it has no splits."""
    splits = [each for each in PUBLIC.get(name, ()) if each]
    if not splits:
        if split:
            raise InputError(f"{name} has no splits. Leave out --split.")
        return None
    if not split or split.lower() in ("dev", "val", "validation"):
        return splits[0]
    if split.lower() not in splits:
        raise InputError(f"{name} has no split '{split}'. Use one of: {', '.join(splits)}.")
    return split.lower()
