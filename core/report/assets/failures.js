// The list of failures. What it shows follows from the address alone.

const PAGE = 10;

// Return a function that shows the rows which an address asks for.
// That function returns the address's `after`. `go` changes the address.
function failureList(section, go) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const search = section.querySelector("input");
  const selects = [...section.querySelectorAll("select")];
  const status = section.querySelector("[role=status]");
  const list = section.querySelector("ol");
  const buttons = [...section.querySelectorAll("button[value]")];
  const dated = section.querySelector(".dated");
  const [latest] = section.querySelector("[data-runs]").dataset.runs.split(" ");
  // Each gives a row's values of a filter, which are for the address, with the texts that stand for them.
  const readers = {
    check: (row) => [...new Set([
      ...listOf(row, "checks", data).flatMap(([name, , undecided]) => (undecided === null ? [name] : [])),
      ...listOf(row, "steps", data).flatMap(([step, , names]) => (step === "A reviewer fails it on" ? names.split(", ") : [])),
    ])].map((name) => [name, name]),
    cause: (row) => [[data.texts[row[AT.cause]], data.causes[data.texts[row[AT.cause]]][0]]],
    baseline: (row) => [[data.texts[data.lists[row[AT.twin]][0]], TWIN_RESULTS[data.texts[data.lists[row[AT.twin]][0]]]]],
  };
  const reader = (name) => readers[name] ?? ((row) => [data.conditions[row[0]].filters[name]]);
  let folded;
  let [page, after] = [1, latest];

  function matching(sought) {
    const standing = new Set(data.runs[after]);
    let rows = data.rows.filter((row) => standing.has(row[0]));
    for (const { name, value } of selects.filter((select) => select.value)) {
      const read = reader(name);
      rows = rows.filter((row) => read(row).some(([own]) => own === value));
    }
    if (!sought) return rows;
    const texts = sought.form === fold ? (folded ??= data.texts.map((text) => fold(text ?? ""))) : data.texts;
    const hits = texts.map((text) => text?.search(sought.pattern) >= 0);
    const isListed = (row, name) => data.lists[row[AT[name]]]?.some((place, n) => hits[place] && n % GROUP[name] !== 0);
    const searched = TEXTS.slice(TEXTS.indexOf("id"));
    return rows.filter((row) => searched.some((name) => hits[row[AT[name]]]) || LISTS.some((name) => isListed(row, name)));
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
    after = Object.hasOwn(data.runs, address.get("after")) ? address.get("after") : latest;
    dated.hidden = after === latest;
    dated.querySelector("code").textContent = after;
    dated.querySelector("a").href = changed({ after: latest, page: "" });
    const sought = searchFor(search.value);
    const found = matching(sought);
    const last = Math.max(1, Math.ceil(found.length / PAGE));
    page = Math.min(last, Math.max(1, parseInt(address.get("page")) || 1));
    const first = (page - 1) * PAGE;
    const rows = found.slice(first, first + PAGE);
    const [from, to, all] = [first + 1, first + rows.length, found.length].map((n) => n.toLocaleString("en"));
    list.replaceChildren(...rows.map((row) => card(row, data, sought)));
    status.textContent = rows.length ? `${from}–${to} of ${all}` : "No rows match";
    // A disabled button would drop the keyboard's focus.
    for (const button of buttons) button.ariaDisabled = page === (button.value < 0 ? 1 : last);
    return after;
  }

  const refine = (changes, options) => go({ run: "", after, section: "failures", page: "", ...changes }, options);
  for (const select of selects) {
    // A condition without failures is listed too, since a link may lead to it.
    const { name } = select;
    const all = name in readers ? data.rows.flatMap(readers[name]) : data.conditions.map((each) => each.filters[name]);
    const choices = [...new Map(all)].filter(([value]) => value).sort((a, b) => a[1].localeCompare(b[1]));
    select.append(...choices.map(([value, text]) => new Option(text, value)));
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
