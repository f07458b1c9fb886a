-- One row per cell of the QA paper's four tables, from the latest judged run that has the cell.
--
-- paper_table: 1 for XQuAD, 2 for SQuAD, 3 for any data set of documents, 4 for HeQ.
-- label: The language and translation mode, worded as in the paper.
-- is_source: Whether the language is the data set's own.
-- cell: Accuracy in percent, ± its standard deviation between repeats.
with labelled as (
    select
        paper_table(dataset, translation, retrieval) as paper_table,
        dataset,
        language_name || case translation
            when 'none' then ''
            else ' (' || upper(translation[1]) || translation[2:] || ' translation)'
        end as label,
        language = source_language as is_source,
        model,
        printf('%.1f%%', 100 * accuracy)
            || coalesce(printf(' ± %.1f%%', 100 * accuracy_sd), '')
            || case when not is_judge_trusted then ' (untrusted judge)' else '' end
            || case when is_stopped_early then printf(' (stopped early, n=%d)', n_scored) else '' end as cell,
        run_id,
        condition_id,
        started_at,
        is_stopped_early
    from qa_accuracy
    where accuracy is not null and scoring is null and context_language is null and variants() = []
)

select *
from labelled
where paper_table is not null
qualify row_number() over (
    partition by paper_table, dataset, label, model order by started_at desc, condition_id
) = 1
