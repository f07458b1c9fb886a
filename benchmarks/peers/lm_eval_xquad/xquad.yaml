task: xquad_judged
custom_dataset: !function judged.load
test_split: test
output_type: generate_until
doc_to_text: !function judged.prompt
doc_to_target: gold
generation_kwargs:
  until: []
  temperature: 0
process_results: !function judged.score
metric_list:
  - { metric: accuracy, aggregation: !function judged.accuracy, higher_is_better: true }
  - { metric: exact_match, aggregation: mean, higher_is_better: true }
