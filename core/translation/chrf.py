"""How close a translation is to a reference, by character n-grams."""


def chrf(hypothesis: str, reference: str) -> float:
    """Return sacreBLEU's default chrF, from 0 to 1."""
    from sacrebleu.metrics.chrf import CHRF

    return float(CHRF().sentence_score(hypothesis, [reference]).score) / 100
