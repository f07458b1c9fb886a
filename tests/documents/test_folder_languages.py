"""Folders in several languages. The texts are model-written."""

from contextlib import closing

import pytest

from langgap.core.calls.cache import Cache, Sqlite
from langgap.core.documents.folder_languages import sort_by_language
from langgap.core.documents.read import read_documents
from langgap.core.store.layout import Store

EN = "You can send any item back to us within fourteen days, and we will refund your money."
SHIPPING = "Shipping to Germany costs nine euros, and takes five days with our partner. "
DE = "Sie können jeden Artikel innerhalb von vierzehn Tagen kostenlos an uns zurückschicken."
FR = "Vous pouvez nous renvoyer chaque article dans les quatorze jours, sans aucun frais."
JA = "商品は十四日以内であれば、無料で返品することができます。代金はお返しします。"
PT = "Você pode devolver qualquer produto em até catorze dias, e nós devolvemos o seu dinheiro."
TW = "您可以在收到商品後十四天內辦理退貨，運費由我們承擔，請聯繫客服。"
WO = "Mën nga delloo bépp marsandiis ci diiru fukki fan ak ñeent, te dinañu la delloo sa xaalis."


def sort(root, cache_folder, wanted=None):
    (store := Store(cache_folder)).create()
    with closing(Cache(Sqlite(store))) as cache:
        documents = read_documents(sorted(root.rglob("*.md*")), cache).values()
        return sort_by_language(root, documents, wanted, cache)


@pytest.fixture
def sorted_out(tmp_path):
    """Return the documents' language, and each page's files by language."""

    def run(texts, wanted=None):
        for name, text in texts.items():
            (path := tmp_path / "help" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        run.folder = folder = sort(tmp_path / "help", tmp_path / "store", wanted)
        pages = [{tag: own.pages[0].file for tag, own in page.items()} for page in folder.pages]
        return folder.language, sorted(pages, key=lambda page: sorted(page.values()))

    return run


@pytest.mark.parametrize(
    ("original", "translation", "text", "language"),
    [
        ("a/returns.md", "de/a/returns.mdx", DE, "de"),
        ("en/returns.md", "ja/returns.md", JA, "ja"),
        ("returns.md", "returns.de.md", DE, "de"),
        ("how-to.md", "how-to-de.md", DE, "de"),
        ("Returns_EN.md", "Returns (FR).md", FR, "fr"),
        ("returns/en.md", "returns/pt_BR.md", PT, "pt-BR"),
        ("English/returns.md", "Deutsch/returns.md", DE, "de"),
        ("returns.md", "zh/returns.md", TW, "zh-Hant"),
        ("returns.md", "wo/returns.md", WO, "wo"),
        ("hr/leave.md", "hr/de/leave.md", DE, "de"),
        ("docs/a.md", "i18n/de/docusaurus-plugin-content-docs/current/a.md", DE, "de"),
        ("returns.md", "de/returns.md", f"---\nlang: en\n---\n{DE}", "de"),
        ("content/a.md", "content.de/a.md", DE, "de"),
        ("docs/a.md", "docs_fr/a.md", FR, "fr"),
        ("blog/a.md", "i18n/de/docusaurus-plugin-content-blog/a.md", DE, "de"),
        ("EN_returns_v2.md", "DE_returns_v2.md", DE, "de"),
        ("returns.md", "jp/returns.md", JA, "ja-JP"),
        ("en/360012-Returns.md", "de/360012-Rueckgabe.md", DE, "de"),
        ("café.md", "de/cafe\u0301.md", DE, "de"),
    ],
)
def test_a_translation_is_paired_with_its_original(
    sorted_out, original, translation, text, language
):
    found = sorted_out({original: EN, translation: text})
    assert found == ("en", [{"en": original, language: translation}])
    assert [page.file for page in sorted_out.folder.as_one().pages] == [original]


@pytest.mark.parametrize("name", ["it", "hr", "api", "dev", "uk"])
@pytest.mark.parametrize(("text", "language"), [(EN, "en"), (DE, "de")])
def test_a_folder_that_only_reads_as_a_language_is_none(sorted_out, name, text, language):
    texts = {"index.md": text, f"{name}/index.md": f"{text} {text}", f"{name}/phones.md": "0800 12"}
    assert sorted_out(texts) == (language, [{language: each} for each in sorted(texts)])


@pytest.mark.parametrize(
    ("texts", "wanted", "language"),
    [
        ({"a.md": DE, "en/a.md": EN, "en/b.md": EN}, None, "de"),
        ({"de/a.md": DE, "de/b.md": DE, "en/a.md": EN}, None, "en"),
        ({"de/a.md": DE, "de/b.md": DE, "fr/a.md": FR}, None, "de"),
        ({"a.md": DE, "b.md": EN}, None, "en"),
        ({"a.md": DE, "b.md": DE, "c.md": DE, "readme.md": EN}, None, "de"),
        ({"a.md": EN, "de/a.md": DE}, "de", "de"),
        ({"a.md": EN, "pt-br/a.md": PT}, "pt", "pt"),
        ({"a.md": EN}, "de", "en"),
        ({"readme.md": DE, "en/a.md": EN * 20, "de/a.md": DE * 20}, None, "en"),
        ({"licence.md": EN, "de/a.md": DE * 20, "fr/a.md": FR * 9}, None, "de"),
        ({"a.md": "12"}, None, None),
    ],
)
def test_the_documents_language(sorted_out, texts, wanted, language):
    assert sorted_out(texts, wanted)[0] == language
    assert language in {each.language for each in sorted_out.folder.all_searched}


def test_a_page_without_an_original_is_searched_and_an_untranslated_copy_is_not(sorted_out):
    texts = {"a.md": EN, "de/a.md": EN, "de/b.md": DE, "de/c.md": EN, "retour.md": FR, "d.md": EN}
    sorted_out(texts | {"e.md": EN})
    folder = sorted_out.folder
    assert folder.copies == ["de/a.md"]
    assert {page.file: page.language for page in folder.as_one().pages} == {
        **dict.fromkeys(["a.md", "d.md", "e.md", "de/c.md"], "en"),
        "de/b.md": "de",
        "retour.md": "fr",
    }


def test_a_page_too_short_to_tell_goes_with_its_folder(sorted_out):
    _, pages = sorted_out({"a.md": EN, "de/a.md": DE, "b.md": "Gone.", "de/b.md": "Weg."})
    assert pages == [{"en": "a.md", "de": "de/a.md"}, {"en": "b.md", "de": "de/b.md"}]


@pytest.mark.parametrize(
    "others",
    [
        {"lexus.md": EN, "lexus-de.md": SHIPPING},
        {"index.md": EN, "de/index.md": SHIPPING},
        {"model-x-ray.md": EN, "i-klingon.md": SHIPPING},
        {"kettle.md": f"# Kettle\n\n{EN}", "kettle-pro.md": f"# Kettle Pro\n\n{EN}"},
        {"apple.md": EN, "apple-id.md": "- Sign in\n- Reset"},
        {"docs/a.md": SHIPPING, "languages/a.md": SHIPPING * 2, "a.mdx": SHIPPING * 3},
    ],
)
def test_no_page_is_lost_for_its_name(sorted_out, others):
    _, pages = sorted_out({"a.md": EN, "de/a.md": DE, "b.md": EN, "b-de.md": DE} | others)
    paired = [{"en": "a.md", "de": "de/a.md"}, {"en": "b.md", "de": "b-de.md"}]
    assert sorted(pages, key=str) == sorted(paired + [{"en": e} for e in others], key=str)


@pytest.mark.parametrize("body", [EN, "Monday to Friday"])
def test_a_copy_is_no_translation_though_its_title_is(sorted_out, body):
    texts = {"a.md": f"# Returns\n\n{body}", "ja/a.md": f"# 返品について\n\n{body}", "b.md": EN}
    assert sorted_out(texts) == ("en", [{"en": "a.md"}, {"en": "b.md"}])
    assert sorted_out.folder.copies == ["ja/a.md"]


def test_front_matter_names_a_language_that_the_text_cannot(sorted_out):
    _, pages = sorted_out({"a.md": EN * 3, "b.md": f"---\nlocale: pt-BR\n---\n{PT}"})
    assert pages == [{"en": "a.md"}, {"pt-BR": "b.md"}]


def test_code_does_not_decide_a_files_language(sorted_out):
    code = f"```\n{'// Return the value that the user has chosen for this page.' * 30}\n```"
    assert sorted_out({"a.md": f"{DE}\n\n{code}"})[0] == "de"


def test_a_renamed_file_or_an_edited_translation_is_another_edition(sorted_out, tmp_path):
    hashes = set()
    for texts in ({"a.md": EN, "de/a.md": DE}, {"de/a.md": f"{DE}!"}):
        sorted_out(texts)
        hashes.add(sorted_out.folder.sha256)
    (tmp_path / "help/a.md").rename(tmp_path / "help/b.md")
    sorted_out({})
    assert len({*hashes, sorted_out.folder.sha256}) == 3


def test_every_page_of_a_real_manual_has_its_language(tmp_path, real_data):
    root = real_data / "raw/docs-site"
    folder = sort(root, tmp_path)
    found = {each.path: tag for page in folder.pages for tag, each in page.items()}
    tags = {"de": "de", "ja": "ja", "hi": "hi", "pt-br": "pt-BR"}
    assert found == {
        path: tags.get(path.relative_to(root).parts[0], "en") for path in root.rglob("*.md*")
    }
    assert all("en" in page for page in folder.pages)
