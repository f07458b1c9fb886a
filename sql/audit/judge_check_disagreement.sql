-- One row per run, panel, language and check that two or more of its members can make: how often
-- they disagree. Planted answers and declines are left out. A panel stops at a majority,
-- so this is the rate among the first members to vote, two of three; another might have dissented.
--
-- judge: The panel.
-- n_answers: Answers put to the panel.
-- n_compared: Those on which all of first_members voted.
-- n_split: Those of n_compared on which they voted each way.
-- disagreement_rate: n_split as a share of n_compared. Its interval is clustered by question.
-- n_no_verdict: Answers without a majority.
-- n_missing_votes: How often a member was asked and gave no vote.
-- first_members: The members that are asked first, and so are those compared.
-- silent_members: The members behind n_missing_votes.
from summary('judge_disagreements')
semi join runs using (run_id)
