"""QA over a folder, searched as one."""

from unittest.mock import Mock

import pytest

from langgap.core import retrieval
from langgap.core.errors import InputError
from langgap.core.qa.answering import answer_shard, retrieve_shard
from langgap.core.qa.options import QaOptions
from langgap.core.qa.study import QaStudy
from tests.direct import pass_through
from tests.documents.test_word_and_html import word_file
from tests.qa.test_qa_documents import PAGES, examiner, window

FLAGS = ("--documents", "help", "--retrieval", "lexical")


def about(animal, **changes):
    return {"id": animal, "question": f"Where does the {animal} live?", "answer": "a hut"} | changes


@pytest.fixture(autouse=True)
def help_centre(folder):
    (folder / "help/south").mkdir(parents=True)
    (folder / "help/north.txt").write_text("\f".join(PAGES[:6]))
    (folder / "help/south/park.md").write_text("\f".join(PAGES[6:]))


def study_of(direct, **options):
    options = {"documents": "help", "retrieval": "lexical", "models": "openai:m"} | options
    return direct.study(
        QaStudy, QaOptions(dataset=direct.write("qa.jsonl", [about("lynx")]), **options)
    )


def test_every_question_is_asked_of_the_whole_folder(direct, service):
    rows = [about("lynx"), about("viper", document="absent.pdf"), about("crane", context="No.")]
    direct.qa(rows, *FLAGS, "--passages", "1")
    assert direct.sql(
        "select sources, context, document, pages, is_retrieved from qa_results order by item_id"
    ) == [
        (["south/park.md, page 6"], f"File: south/park\n{PAGES[11]}", "help", None, True),
        (["north.txt, page 4"], f"File: north\n{PAGES[3]}", "help", None, True),
        (["south/park.md, page 4"], f"File: south/park\n{PAGES[9]}", "help", None, True),
    ]
    assert direct.one("select len(inputs) from runs") == 3


def test_a_model_may_abstain_and_the_judge_says_whether_it_did(direct, service):
    service.script = lambda seen: "No" if seen.is_judge else "Ask a ranger."
    service.declines = lambda reply: reply == "Ask a ranger."
    direct.qa([about("lynx")], *FLAGS)
    assert "unanswerable" in service.answer_calls[0].prompt
    assert direct.one("select is_abstention, is_correct from qa_results") == (True, False)


@pytest.mark.parametrize(("n_tokens", "n_sources"), [(100_000, 10), (400, 3)])
def test_a_row_holds_only_what_the_model_reads(direct, n_tokens, n_sources):
    window(direct, n_tokens)
    study = study_of(direct)
    assert [row.passages for row in pass_through(study)] == [()]
    [row] = pass_through(study, retrieve_shard, answer_shard)
    assert (row.sources[0], len(row.sources)) == ("north.txt, page 4", n_sources)
    assert {passage.source for passage in row.passages} == set(row.sources)
    assert row.context.startswith("File: north\nThe lynx lives near hut 4.")


def test_every_file_that_is_left_out_is_named_with_the_reason(direct, folder):
    (folder / "help/.git").mkdir()
    for name in (".git/notes.md", "~$pen.docx", "a.png", "south/b.doc", "cut.docx", "\udce9.txt"):
        (folder / "help" / name).write_text("Text")
    (folder / "help/loop").symlink_to(folder / "help")
    (folder / "help/gone.md").symlink_to("nowhere")
    direct.write("help/faq.html", "<nav>Home</nav><h1>Opening hours</h1>")
    direct.qa([about("lynx")], *FLAGS)
    notes = [
        note.replace(f"{folder.resolve()}/", "") for note in direct.one("select notes from runs")
    ]
    assert notes[:7] == [
        "Left out of help, as a name must be in UTF-8: \ufffd.txt",
        "Left out of help, as hidden or temporary: .git, ~$pen.docx",
        "Left out of help, as links to folders are not followed: loop",
        "Left out of help, as only PDF, Word (.docx), PowerPoint (.pptx), Excel (.xlsx), CSV, "
        "HTML, text and Markdown files are read: south/b.doc",
        "Left out of help, as pictures are not read (ocrmypdf makes a PDF with text of a scan): "
        "a.png",
        "help/cut.docx is damaged, or is not a Word file. Download or save it again.",
        "help/gone.md does not exist. Check the path.",
    ]
    assert direct.one("select status from qa_results") == "ok"


def test_a_report_with_the_gold_answers_is_never_searched(direct):
    direct.processed.mkdir(parents=True)
    (direct.processed / "report.html").write_text("<p>a hut")
    [document] = study_of(direct, documents=".").library.documents.values()
    assert {page.file for page in document.pages} == {"help/north.txt", "help/south/park.md"}


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "is no file and no folder"), ("bare", "holds none of the")]
)
def test_a_folder_without_documents_is_refused(direct, folder, name, message):
    (folder / "bare").mkdir()
    with pytest.raises(InputError, match=f"{name} {message}"):
        study_of(direct, documents=name)


def test_an_edit_makes_a_new_edition_and_a_move_does_not(direct, folder, service):
    direct.qa([about("lynx")], *FLAGS)
    n_calls = len(service.seen)
    (folder / "help").rename(folder / "manual")
    direct.write("manual/logo.png", "")
    moved = study_of(direct, documents="manual")
    pass_through(moved, retrieve_shard, answer_shard)
    assert len(service.seen) == n_calls
    (folder / "manual").rename(folder / "help")
    direct.write("help/north.txt", "The lynx has left.")
    edited = study_of(direct)
    setup_id, edition = direct.one("select setup_id, edition from qa_conditions")
    assert (moved.setup_id, moved.dataset.edition) == (setup_id, edition)
    assert edited.setup_id == setup_id
    assert edited.dataset.edition != edition


@pytest.mark.slow
def test_a_drop_after_an_edit_to_the_folder_fails_the_run_and_names_the_edit(direct):
    rows = [about("lynx", id=n, answer="here") for n in range(8)]
    flags = (*FLAGS, "--passages", 1, "--judge", "none", "--fail-on-drift")
    direct.write("help/north.txt", "The lynx does live here.")
    direct.qa(rows, *flags)
    baseline = direct.one("select run_id from runs")
    direct.write("help/north.txt", "The lynx does live elsewhere.")
    for named in ((), ("--baseline", baseline)):
        said = direct.qa(rows, *flags, *named, status=1).err
        assert "fell from 100% to 0%" in said
        assert "after an edit to the documents or questions" in said


@pytest.mark.slow
def test_a_run_on_a_folder_is_another_setup_than_one_on_each_questions_document(direct):
    direct.qa([about("lynx", document="help/north.txt")], *FLAGS)
    direct.qa("qa.jsonl", "--retrieval", "lexical")
    assert direct.one("select count(distinct setup_id) from qa_conditions") == 2


def test_only_an_edited_file_is_indexed_again(direct, monkeypatch, tiny_encoder):
    def search():
        study = study_of(direct, encoder=str(tiny_encoder), retrieval="auto")
        pass_through(study, retrieve_shard)

    search()
    from langgap.core.models.local.encoder import Embedder

    embed = Mock(wraps=Embedder.embed)
    monkeypatch.setattr(Embedder, "embed", lambda *arguments: embed(*arguments))
    monkeypatch.setattr(retrieval, "terms", terms := Mock(wraps=retrieval.terms))
    direct.write("help/north.txt", "The lynx has left.")
    search()
    assert [call.args[1] for call in embed.mock_calls] == [["The lynx has left."]]
    assert [call.args[0] for call in terms.mock_calls] == [
        "north\nThe lynx has left.",
        "Where does the lynx live?",
    ]


def test_questions_are_written_from_word_and_html_files_too(direct, folder, service):
    service.script = examiner
    (folder / "site").mkdir()
    direct.write("site/otter.html", f"<p>{PAGES[0][:300]}")
    (folder / "site/heron.docx").write_bytes(word_file(PAGES[1][:300]))
    direct.write("site/map.png", "")
    outcome = direct.langgap("questions", "site", "--model", "openai:m", "--style", "fact")
    assert "map.png" in outcome.err
    kept = direct.sql("select document, answer from generated_questions where rejection is null")
    assert sorted(kept) == [("site/heron.docx", "hut 2"), ("site/otter.html", "hut 1")]
