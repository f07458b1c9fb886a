-- One row per tracklist condition, audience, band and choice of n-grams, in its latest run: how an
-- n-gram's similarity to the term goes with their co-occurrence. The TrackList paper's Table 5.
--
-- band: head or tail. Null for both together.
-- is_inside_included: Whether n-grams inside the term are included.
-- n_points: The distinct pairs of a term and an n-gram.
select terms, corpus, unit, model, found.* exclude (measure, type)
from summary('tracklist_correlations') as found
join tracklist_conditions using (run_id, condition_id)
where is_latest and measure = 'cooccurrence'
