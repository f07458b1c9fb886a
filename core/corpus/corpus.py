"""Turn a corpus's name into something that counts phrases in it."""

from langgap.core.corpus.counts import Corpus, Count, Trace
from langgap.core.corpus.phrases import normalise
from langgap.core.run import Run

__all__ = ["Corpus", "Count", "Trace", "normalise", "open_corpus"]


def open_corpus(name: str, run: Run, *, column: str = "text") -> Corpus:
    """Open a file, folder, glob or remote index. Refuse a missing corpus, column or key."""
    from langgap.core.corpus.local import LocalCorpus

    return LocalCorpus(name, run, column)
