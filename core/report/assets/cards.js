// One failure as a card: what was done to its question, in order, and which step went wrong.

// A row is a condition and a repeat, then places in `lists`, and then places in `texts`.
const LISTS = ["passage", "twin", "checks", "steps", "sources", "choices", "golds", "grounds", "history", "quotes"];
const TEXTS = ["cause", "failedStep", "id", "file", "question", "answer", "detail"];
const AT = Object.fromEntries([...LISTS, ...TEXTS].map((name, n) => [name, n + 2]));
// These lists are in groups of this size. Each opens with a name, or a twin's result.
const GROUP = { twin: 4, checks: 3, steps: 4 };
const TWIN_RESULTS = { served: "Served", failed: "Not served", unscored: "Unscored" };
// What was translated, where the card has the translation in a line of its own.
const ORIGINALS = {
  "translate test_question": ["The test's question was translated from"],
  "translate test_choice": ["The test's choices were translated from"],
  "translate test_history": ["The earlier turns were translated from"],
  "translate test_answer": ["The gold answer was translated from"],
  "translate gold_answer": ["The gold answer was translated from"],
  "translate choice": ["The choices were translated from", "translate_input"],
  "translate context": ["The passage was translated from", "translate_input"],
};

const none = (text) => element("i", "", text);
const field = (title, ...values) => element("div", "", element("dt", "", title), element("dd", "", ...values));

const pointsOf = (gold) => (gold?.startsWith("- ") ? gold.slice(2).split("\n- ") : [gold]);

function listOf(row, name, { lists, texts }) {
  const [all, size] = [(lists[row[AT[name]]] ?? []).map((place) => texts[place]), GROUP[name]];
  return size ? Array.from({ length: all.length / size }, (_, n) => all.slice(n * size, (n + 1) * size)) : all;
}

function unpacked(row, data) {
  const own = { condition: data.conditions[row[0]], repeat: row[1], isPassageLeftOut: row[AT.passage] < 0 };
  for (const name of TEXTS) own[name] = data.texts[row[AT[name]]];
  for (const name of LISTS) own[name] = listOf(row, name, data);
  return own;
}

// A gold answer of several points is a list.
function writtenGold(gold, language, sought) {
  const items = pointsOf(gold).map((point) => written(point, language, [], sought));
  if (!items[1]) return items[0];
  for (const item of items) item.role = "listitem";
  return Object.assign(element("div", "points", ...items), { role: "list", dir: direction(gold, language) });
}

// Return the lines of a card. Each has a title, texts, their language, and its `failed_step`.
function linesOf(row) {
  const { language, filters, model_language: readIn, user_language: askedIn, gold_language: goldIn } = row.condition;
  const line = (title, texts, lang = "", stage = null, more = {}) => ({ title, texts, lang, stage, ...more });
  const [test, way, grading] = [[], [line(row.condition.is_twin ? "The twin" : "The user's question", [row.question], askedIn)], []];
  if (row.history.length) way.unshift(line("Earlier in the conversation", row.history, askedIn));
  const given = [];
  if (row.choices.length) given.push(line("The choices", row.choices, readIn));
  if (row.passage.length || row.isPassageLeftOut) {
    // Documents are translated whole, in no row's steps.
    const hasOwnStep = row.steps.some(([name]) => name === "translate context");
    const stage = filters.route[0].startsWith("documents") && !hasOwnStep ? "translate_input" : null;
    const title = `The ${stage ? "translated " : ""}text to answer from`;
    const more = { lack: "left out, to keep the file small", isPassage: true };
    given.push(line(title, [row.passage.join("\n\n")], readIn, stage, more));
  }
  const found = row.steps.findLast(([name]) => name === "retrieve")?.[2];
  if (row.sources.length ? row.sources.join("\n") !== found : row.failedStep === "retrieve" && found === undefined) {
    given.push(line("The answerer's sources", row.sources, "", "retrieve", { isPassage: true }));
  }
  const lastAnswer = row.steps.findLast(([name]) => name === "answer");
  for (const step of row.steps) {
    const [name, input, stored, reply] = step;
    const output = stored === "" ? row.answer : stored;
    const broke = { isBroken: stored === null };
    if (name in ORIGINALS || (name === "translate question" && output === row.question && input !== output)) {
      const [title, stage] = ORIGINALS[name] ?? ["The question was translated from", "translate_input"];
      const lines = /gold/.test(title) ? grading : /test|question/.test(name) ? test : way;
      if (lines === grading && row.golds.includes(input) && !broke.isBroken) continue; // The original is the key.
      if (lines.at(-1)?.title !== title) lines.push(line(title, [], "", stage));
      lines.at(-1).texts.push(input);
      lines.at(-1).isBroken ||= broke.isBroken;
    } else if (name === "check test_question") {
      const isBroken = step === row.steps.at(-1);
      test.push(line("A model's check that the translation asks the same", [output], "", null, { isBroken }));
    } else if (name === "translate question") {
      way.push(line("The question's translation", [output], readIn, "translate_input", broke));
    } else if (name === "retrieve") {
      way.push(line("Searched for", [input]), line("Found", [output], "", "retrieve"));
    } else if (name === "answer") {
      if (step === lastAnswer) way.push(...given.splice(0), line("The answerer's reply", [output], readIn, name, broke));
    } else if (name === "translate answer") {
      way.push(line("The reply's translation", [output], language, "translate_answer", broke));
    } else if (name.startsWith("judge")) {
      const title = name === "judge" ? "The judge" : name === "judge declines" ? "The judge, on whether it declines" : name;
      grading.push(line(title, [reply], "", name === "judge" ? name : null, { ...broke, finding: output ?? "nothing" }));
    } else if (name.startsWith("A reviewer")) grading.push(line(name, [output]));
    else if (input ?? output) way.push(line(name, [output], "", name));
  }
  const last = way.at(-1);
  const got = row.cause.endsWith("translation_failed") ? null : row.answer;
  if (got && last.stage?.endsWith("answer") && last.texts[0] === got) last.title += ", which the user got";
  else way.push(...given, line("What the user got", [got], language));
  way.at(-1).quotes = row.quotes;
  if (row.grounds.length) way.push(line("The sources that it was held against", row.grounds, "", null, { isPassage: true }));
  const golds = line(row.golds[1] ? "Gold answers" : "Gold answer", row.golds, goldIn, null, { lack: "none", isGold: true });
  return [...test, ...way, ...(row.condition.is_of_logs ? [] : [golds]), ...grading.toSorted((a, b) => !!a.finding - !!b.finding)];
}

// Return the lines at which it went wrong. Where the row cannot tell, these are all that may have.
function blamed(lines, { cause, failedStep }) {
  const broken = lines.filter((line) => line.isBroken);
  if (broken.length && /^unscored_|^translation_failed$/.test(cause)) return broken.slice(0, 1);
  const own = lines.filter((line) => failedStep && line.stage?.startsWith(failedStep));
  return failedStep === "retrieve" ? own.slice(-1) : own;
}

function twinOf({ condition, twin: [[result, question, answer, gold]] }, sought) {
  const [language, name] = condition.baseline ?? [];
  if (!language) return null;
  const word = element("b", { served: "up", failed: "down" }[result], TWIN_RESULTS[result] ?? "Not asked");
  const text = (value) => (value ? written(value, language, [], sought) : none("none"));
  const fields = [field("Question", text(question)), field("Reply", text(answer)), field("Gold answer", gold ? writtenGold(gold, language, sought) : none("none"))];
  if (condition.is_of_logs) fields.pop();
  const heading = element("p", "", word, condition.is_of_logs ? " as its twin, translated into " : " in ", element("bdi", "", name));
  return element("div", "twin", heading, result && element("dl", "", ...fields));
}

function card(packed, data, sought) {
  const row = unpacked(packed, data);
  const { filters, who, repeats } = row.condition;
  const [title, meaning, isFailed] = data.causes[row.cause];
  const inline = (text) => element("bdi", "", ...marked(text, findHits(text, sought)));
  const facts = [
    ...[who, filters.route[1], repeats > 1 && `repeat ${row.repeat}`].map((fact) => fact && element("bdi", "", fact)),
    ...[row.file, row.id].filter(Boolean).map(inline),
  ];
  const head = element(
    "header",
    "",
    element("b", "cause", row.cause === "unknown" ? "Cause unknown" : title),
    element("span", "", meaning),
    element("small", "", ...facts),
  );
  const lines = linesOf(row);
  const wrong = blamed(lines, row);
  // On a pivot, only the baseline's gold answer is in the passage's language.
  const golds = [...row.golds, row.twin[0][3]].flatMap(pointsOf);
  const steps = lines.map((line) => {
    const write = (text) => written(text, line.lang, line.isPassage ? golds : [], sought, line.quotes);
    const texts = line.texts.filter(Boolean).map((text) => (line.isGold ? writtenGold(text, line.lang, sought) : write(text)));
    const finding = line.finding && element("div", "finding", `Its finding: ${line.finding}`);
    const node = field(line.title, ...texts, finding || (!texts.length && none(line.lack ?? "nothing")));
    node.classList.toggle("passage", !!line.isPassage);
    node.classList.toggle("wrong", wrong.includes(line));
    const fault = wrong[1] ? "May have gone wrong" : "Went wrong here";
    if (wrong.includes(line)) node.firstChild.append(" ", element("b", "fault", fault));
    return node;
  });
  const checks = row.checks.map(([name, reason, undecided]) => {
    // A quote may run the other way than the reason around it.
    const why = reason ? [": ", ...reason.split(/(«[^«»]+»)/).map((text, n) => element("span", n % 2 && "name", inline(text)))] : [];
    const rule = new Map(row.condition.rules).get(name);
    const own = [undecided !== null && " (undecided)", ...why, rule && element("small", "", "The rule: ", element("bdi", "", rule))];
    return element("div", "check", element("bdi", "down", name), ...own);
  });
  const afterReply = lines.findIndex((line) => line.quotes) + 1;
  if (checks.length) steps.splice(afterReply, 0, field(checks[1] ? "Checks not passed" : "Check not passed", ...checks));
  if (row.detail && !row.checks.some(([, reason]) => reason === row.detail)) {
    steps.push(field("Detail", written(row.detail, "", [], sought)));
  }
  const word = element("b", isFailed && "down", isFailed ? "Not served" : "Unscored");
  const own = element("div", "own", element("p", "", word, ` in ${filters.language[1]}`), element("dl", "", ...steps));
  return element("li", "", head, own, twinOf(row, sought));
}
