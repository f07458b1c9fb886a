# The deployments of `langgap serve`, for a work pool. See docs/deployments.md.
name: langgap

# Runs take place in the folder that `prefect deploy` ran in, with its data/, .env and
# langgap.toml. For a worker on another machine, name that machine's folder under `pull`.
build:
  - prefect.deployments.steps.run_shell_script:
      id: folder
      script: pwd
      stream_output: false

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ folder.stdout }}"

definitions:
  pool: &pool
    name: langgap
    job_variables:
      env:
        DO_NOT_TRACK: "1"
  qa: &qa
    entrypoint: langgap.flows.document_qa.document_qa
    work_pool: *pool
  paper: &paper
    prompts: paper
    judge: self
    temperature: 1.0
  translated: &translated
    <<: *paper
    translation: full,partial
    translator: self
    single_call: true

deployments:
  - name: default
    entrypoint: langgap.flows.advise.advise
    work_pool: *pool
  - <<: *qa
    name: default
  - name: default
    entrypoint: langgap.flows.traffic.traffic
    work_pool: *pool
  - name: default
    entrypoint: langgap.flows.generate_questions.generate_questions
    work_pool: *pool
  - name: default
    entrypoint: langgap.flows.judge_audit.judge_audit
    work_pool: *pool
  - name: default
    entrypoint: langgap.flows.big_bench.big_bench
    work_pool: *pool
  - name: default
    entrypoint: langgap.flows.vocabulary.vocabulary
    work_pool: *pool
  - name: default
    entrypoint: langgap.flows.tracklist.tracklist
    work_pool: *pool

  - <<: *qa
    name: paper-1-english
    parameters: {<<: *paper, dataset: xquad, languages: en, repeats: 10}
  - <<: *qa
    name: paper-1-languages
    parameters: {<<: *paper, dataset: xquad, languages: "es,de,el,ru,tr,ar,vi,th,zh,hi"}
  - <<: *qa
    name: paper-2-english
    parameters: {<<: *paper, dataset: squad, repeats: 10}
  - <<: *qa
    name: paper-2-translated
    parameters: {<<: *translated, dataset: squad, languages: "nl,de,he"}
  - <<: *qa
    name: paper-3-english
    parameters: {<<: *paper, languages: en, sample: all, repeats: 10}
  - <<: *qa
    name: paper-3-translated
    parameters: {<<: *translated, languages: "nl,de", sample: all}
  - <<: *qa
    name: paper-4-hebrew
    parameters: {<<: *paper, dataset: heq}
  - <<: *qa
    name: paper-4-translated
    parameters: {<<: *translated, dataset: heq, languages: en}
