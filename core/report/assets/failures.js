// The list of failures. What it shows follows from the address alone.

const PAGE = 10;
// A row is a condition, a repeat, three places in `lists`, and then places in `texts`.
const [TWIN, CHECKS, STEPS, CAUSE] = [2, 3, 4, 5];
// A list holds places in `texts`, in groups of this size. Each opens with a name, or a twin's result.
const GROUP = { [TWIN]: 4, [CHECKS]: 2, [STEPS]: 3 };
const TWIN_RESULTS = { served: "Served", failed: "Failed too", unscored: "Unscored" };

function field(title, ...values) {
  return element("div", "", element("dt", "", title), element("dd", "", ...values));
}

const none = (text) => element("i", "", text);

function groupsOf(row, column, { lists, texts }) {
  const all = lists[row[column]].map((place) => texts[place]);
  const size = GROUP[column];
  return Array.from({ length: all.length / size }, (_, n) => all.slice(n * size, (n + 1) * size));
}

function twinOf(row, data) {
  const [language, name] = data.conditions[row[0]].baseline ?? [];
  if (!language) return null;
  const [[result, question, answer, gold]] = groupsOf(row, TWIN, data);
  const word = element("b", { served: "up", failed: "down" }[result], TWIN_RESULTS[result] ?? "Not asked");
  const fields = result && element(
    "dl",
    "",
    field("Question", written(question ?? "", language)),
    field("Gold answer", gold ? written(gold, language) : none("none: unanswerable")),
    field("Answer", answer ? written(answer, language) : none("none")),
  );
  return element("div", "twin", element("p", "", word, " in ", element("bdi", "", name)), fields);
}

function stepsOf(row, data) {
  const steps = groupsOf(row, STEPS, data);
  if (!steps.length) return null;
  const text = (value) => (value ? written(value, "") : none("nothing"));
  const fields = steps.map(([name, input, output], n) =>
    element("dl", "", field(`${n + 1}. ${name}`, text(input)), field("gave", text(output))),
  );
  const summary = element("summary", "", `Steps: ${steps.map(([name]) => name).join(" → ")}`);
  return element("details", "more steps", summary, ...fields);
}

function card(row, data) {
  const condition = data.conditions[row[0]];
  const [cause, passage, id, userQuestion, question, answer, modelAnswer, detail, file, choices, ...golds] = row
    .slice(CAUSE)
    .map((place) => data.texts[place]);
  const [title, meaning, isFailed] = data.causes[cause];
  // A translation that failed may have left the text in either language.
  const isAsked = cause !== "translation_failed" || modelAnswer !== null;
  const readIn = isAsked ? condition.model_language : "";
  const { language, model, route } = condition.filters;
  const facts = [model, route, file, id, condition.repeats > 1 && `repeat ${row[1]}`];
  const head = element(
    "header",
    "",
    element("b", "cause", cause === "unknown" ? "Cause unknown" : title),
    element("span", "", meaning),
    element("small", "", ...facts.filter(Boolean).map((fact) => element("bdi", "", fact))),
  );
  const goldTexts = golds.map((gold) => written(gold, condition.language));
  const checks = groupsOf(row, CHECKS, data);
  const check = ([name, reason]) =>
    element("div", "check", element("bdi", "down", name), reason && ": ", reason && element("bdi", "", reason));
  const fields = element(
    "dl",
    "",
    field("Question", written(userQuestion ?? question ?? "", userQuestion ? condition.user_language : readIn)),
    userQuestion && question && question !== userQuestion && field("As translated", written(question, readIn)),
    choices && field("Choices", ...choices.split("\n").map((choice) => written(choice, readIn))),
    field(golds[1] ? "Gold answers" : "Gold answer", ...(golds.length ? goldTexts : [none("none: unanswerable")])),
    field("Answer", answer ? written(answer, condition.language) : none("none")),
    condition.translator && modelAnswer && modelAnswer !== answer &&
      field("Before translation", written(modelAnswer, readIn)),
    checks.length && field(checks[1] ? "Failed checks" : "Failed check", ...checks.map(check)),
    detail && !checks.some(([, reason]) => reason === detail) && field("Detail", written(detail, "")),
  );
  const word = element("b", isFailed && "down", isFailed ? "Failed" : "Unscored");
  const own = element("div", "own", element("p", "", word, ` in ${language}`), fields);
  const source = passage && element("dl", "passage", field("Passage", written(passage, readIn, golds)));
  return element("li", "", head, own, twinOf(row, data), source, stepsOf(row, data));
}

// Return a function that shows the rows which an address asks for. `go` changes the address.
function failureList(section, go) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const search = section.querySelector("input");
  const selects = [...section.querySelectorAll("select")];
  const status = section.querySelector("[role=status]");
  const list = section.querySelector("ol");
  const buttons = [...section.querySelectorAll("button[value]")];
  const causeOf = (row) => data.causes[data.texts[row[CAUSE]]][0];
  const twinResult = (row) => TWIN_RESULTS[data.texts[data.lists[row[TWIN]][0]]];
  const reader = (name) =>
    ({ cause: causeOf, baseline: twinResult })[name] ?? ((row) => data.conditions[row[0]].filters[name]);
  let folded;
  let page = 1;

  function matching(address) {
    let rows = data.rows;
    for (const { name, value } of selects.filter((select) => select.value)) {
      const read = reader(name);
      rows = rows.filter((row) => read(row) === value);
    }
    const sought = fold((address.get("q") ?? "").trim());
    if (!sought) return rows;
    folded ??= data.texts.map((text) => fold(text ?? ""));
    const hits = folded.map((text) => text.includes(sought));
    const isHit = (place, column) => column > CAUSE && hits[place];
    const isListed = (row, column) => data.lists[row[column]].some((place, n) => n % GROUP[column] && hits[place]);
    return rows.filter((row) => row.some(isHit) || [TWIN, CHECKS, STEPS].some((column) => isListed(row, column)));
  }

  function show(address) {
    for (const select of selects) {
      const value = address.get(select.name) ?? "";
      // A value that no row has must match none, and not all.
      if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
      select.value = value;
      select.parentElement.hidden = !value && select.options.length < 3;
    }
    if (search.value !== (address.get("q") ?? "")) search.value = address.get("q") ?? "";
    section.querySelector(".clear").hidden = !search.value && !selects.some((select) => select.value);
    const found = matching(address);
    const last = Math.max(1, Math.ceil(found.length / PAGE));
    page = Math.min(last, Math.max(1, parseInt(address.get("page")) || 1));
    const first = (page - 1) * PAGE;
    const rows = found.slice(first, first + PAGE);
    const [from, to, all] = [first + 1, first + rows.length, found.length].map((n) => n.toLocaleString("en"));
    list.replaceChildren(...rows.map((row) => card(row, data)));
    status.textContent = rows.length ? `${from}–${to} of ${all}` : "No rows match";
    // A disabled button would drop the keyboard's focus.
    for (const button of buttons) button.ariaDisabled = page === (button.value < 0 ? 1 : last);
  }

  const refine = (changes, options) => go({ section: "failures", page: "", ...changes }, options);
  for (const select of selects) {
    const values = [...new Set(data.rows.map(reader(select.name)))].filter(Boolean).sort();
    select.append(...values.map((value) => new Option(value, value)));
    select.addEventListener("change", () => refine({ [select.name]: select.value }));
  }
  search.addEventListener("input", () => refine({ q: search.value }, { isTyping: true }));
  section.querySelector(".clear").addEventListener("click", () => {
    refine(Object.fromEntries([search, ...selects].map(({ name }) => [name, ""])));
    search.focus();
  });
  for (const button of buttons) {
    button.addEventListener("click", () => {
      if (button.ariaDisabled === "true") return;
      refine({ page: page + Number(button.value) });
      section.querySelector(".results").scrollIntoView();
    });
  }
  return show;
}
