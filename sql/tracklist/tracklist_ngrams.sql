-- One row per run, model, answer about a head or tail term, and one of its best three n-grams.
--
-- item_id: The answer, in tracklist_results.
-- audience: Whom the reference was written for, if the terms say.
-- band: head or tail.
-- rank: 1 for the n-gram that is most like the term.
-- ngram: Two to five words of the answer, without case or punctuation.
-- similarity: The cosine between the sentence embeddings of the n-gram and the term.
-- is_inside_term: Whether the n-gram is the term or a part of it, and so always occurs with it.
-- count: How often the term and the n-gram occur together, in unit. Null if unknown.
-- term_count: How often the term occurs, in unit.
-- probability: count over term_count: the TrackList paper's Equation 3.
-- detail: Why there is no count.
select corpus, unit, model, ngrams.*, is_latest
from stored('tracklist_ngrams') as ngrams
join tracklist_conditions using (run_id, condition_id)
