#!/bin/sh
# The four tables of "Evaluation Methodology for Large Language Models for Multilingual Document
# Question and Answer", by the paper's own method, on your models.
#
#   examples/paper-tables.sh TABLE MODELS [FLAG...]
#   examples/paper-tables.sh 1 openai:gpt-4o,openai:gpt-4o-mini
#   examples/paper-tables.sh 3 openai:gpt-4o --dataset my-questions.xlsx
#
# The paper's questions for table 3 are private: name your own with --dataset. The paper gives no
# temperature; its repeats vary, so these use the services' default of 1.
set -eu
table=$1 models=$2
shift 2

paper() {
    langgap qa --models "$models" --prompts paper --judge self --temperature 1 "$@"
}
translated() {
    paper --translation full,partial --translator self --single-call "$@"
}

case $table in
1)
    paper --dataset xquad --languages en --repeats 10 "$@"
    paper --dataset xquad --languages es,de,el,ru,tr,ar,vi,th,zh,hi "$@"
    ;;
2)
    paper --dataset squad --repeats 10 "$@"
    translated --dataset squad --languages nl,de,he "$@"
    ;;
3)
    paper --languages en --sample all --repeats 10 "$@"
    translated --languages nl,de --sample all "$@"
    ;;
4)
    paper --dataset heq "$@"
    translated --dataset heq --languages en "$@"
    ;;
*)
    echo "The paper has tables 1 to 4." >&2
    exit 2
    ;;
esac
langgap sql "from paper_table_$table"
