// Users' text: its direction, where a gold answer stands in it, and how it is searched.
// It enters the page only as text nodes.
"use strict";

const RIGHT_TO_LEFT = /[\p{sc=Hebr}\p{sc=Arab}\p{sc=Thaa}\p{sc=Syrc}\p{sc=Nkoo}\p{sc=Adlm}]/gu;
const RIGHT_TO_LEFT_SCRIPTS = ["Hebr", "Arab", "Thaa", "Syrc", "Nkoo", "Adlm"];
const UNSPACED = /[\p{scx=Hani}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}]/u;
const JOINS_PARTICLES = /[\p{scx=Hebr}\p{scx=Arab}\p{sc=Hang}\p{sc=Ethi}]/u;
const IN_A_WORD = /[\p{L}\p{M}\p{N}]/u;
const DIGIT = /[\p{Nd}〇零一二三四五六七八九十]/u;
// What writers use or leave out at will: accents, the points of Hebrew, Arabic and Syriac, the Indic
// nukta, and what does not show. Thai and Indic vowels, and a hamza that stands alone, are letters.
const OPTIONAL = new RegExp(
  String.raw`[[\p{M}&&[\u0300-\u08ff\u135d-\u135f\u1ab0-\u1aff\u1dc0-\u1dff\ufb1e\ufe20-\ufe2f]]--[\p{sc=Thaa}]` +
    String.raw`]|[\u0640\u093c\u09bc\u0a3c\u0abc\u0b3c\u0c3c\u0cbc\p{Cf}\p{DI}]`,
  "gv",
);
const ALIKE = {
  ß: "ss", ø: "o", ł: "l", đ: "d", ħ: "h", ı: "i", æ: "ae", œ: "oe", ς: "σ", "׳": "'", "״": '"', "־": "-",
  "‘": "'", "’": "'", ʼ: "'", ʻ: "'", "“": '"', "”": '"', "„": '"', "‐": "-", "–": "-",
  // Arabic, Persian and Urdu keyboards
  "\u0671": "\u0627", "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0629": "\u0647",
  "\u06c1": "\u0647", "\u06d5": "\u0647",
  // Hindi's two signs for a nasal, and the Bengali and Malayalam letters that have two encodings
  "\u0901": "\u0902", ৎ: "ত্", ൺ: "ണ്", ൻ: "ന്", ർ: "ര്", ൽ: "ല്", ൾ: "ള്",
};
const HAS_LIKE = new RegExp(`[${Object.keys(ALIKE).join("")}]`, "g");
const LETTER_WITH_MARKS = /[^][\p{M}\p{DI}\u1160-\u11ff\uff9e\uff9f]*/gu;
const [EXCERPT, LONGEST_UNFOLDED] = [360, 600];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// Unicode keeps every script's digits in runs from 0 to 9.
function valueOf(digit) {
  let n = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0) - n - 1))) n++;
  return n % 10;
}

// The form in which a text and a search are compared.
function fold(text) {
  if (!/[^\0-\x7f]/.test(text)) return text.toLowerCase();
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(OPTIONAL, "")
    .replace(HAS_LIKE, (letter) => ALIKE[letter])
    .replace(/[\p{Nd}--[0-9]]/gv, valueOf)
    .normalize("NFC");
}

// Return a search's pattern and the form of the texts that it is for, or null for an empty one.
// Marks that were typed alone fold to nothing, and are sought as they are.
function searchFor(query) {
  const form = fold(query).trim() ? fold : (text) => text;
  const words = form(query).match(/\S+/g)?.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  return words ? { form, pattern: new RegExp(words.join("\\s+"), "g") } : null;
}

// Where a search finds something. Folding changes lengths, so each letter is traced through it.
function findHits(text, sought) {
  if (!sought || sought.form(text).search(sought.pattern) < 0) return [];
  const [origins, forms] = [[], new Map()];
  const folded = text.replace(LETTER_WITH_MARKS, (letter, at) => {
    if (!forms.has(letter)) forms.set(letter, sought.form(letter));
    for (let n = forms.get(letter).length; n; n--) origins.push([at, at + letter.length]);
    return forms.get(letter);
  });
  return [...folded.matchAll(sought.pattern)].map(({ index, 0: hit }) => [
    origins[index][0],
    origins[index + hit.length - 1][1],
  ]);
}

function isRightToLeft(language) {
  try {
    return RIGHT_TO_LEFT_SCRIPTS.includes(new Intl.Locale(language).maximize().script);
  } catch {
    return false; // The language is unknown.
  }
}

// dir="auto" goes by the first letter, and so turns a Hebrew sentence that opens with "NFL".
function direction(text, language) {
  const own = text.match(RIGHT_TO_LEFT)?.length ?? 0;
  const isMost = 2 * own > (text.match(/\p{L}/gu)?.length ?? 0);
  return own && (isMost || isRightToLeft(language)) ? "rtl" : "ltr";
}

// Whether a match that ends in `own` runs on into the characters `next` and `beyond`.
function runsOn(own, next = "", beyond = "", allowsParticles) {
  if (DIGIT.test(own) && (DIGIT.test(next) || (/[.,٫٬]/.test(next) && DIGIT.test(beyond)))) return true;
  if (!IN_A_WORD.test(own) || !IN_A_WORD.test(next) || UNSPACED.test(own + next)) return false;
  return !(allowsParticles && JOINS_PARTICLES.test(next));
}

// Where some words stand on their own, and not within a longer word or number.
function findWords(text, words, allowsParticles) {
  const found = [];
  for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + 1)) {
    const end = at + words.length;
    const isJoined =
      runsOn(words[0], text[at - 1], text[at - 2], allowsParticles) ||
      runsOn(words.at(-1), text[end], text[end + 1], allowsParticles);
    if (!isJoined) found.push([at, end]);
  }
  return found;
}

// Where a gold answer stands on its own, or else with a particle joined to it.
function findGold(text, golds) {
  const find = (allowsParticles) => golds.filter(Boolean).flatMap((gold) => findWords(text, gold, allowsParticles))[0];
  return find(false) ?? find(true);
}

// Where a judge's quotes stand, with those that overlap as one. A quote may be a part of a word.
function findQuotes(text, quotes) {
  const places = quotes.flatMap((quote) => {
    const [whole, at] = [findWords(text, quote, false), text.indexOf(quote)];
    return whole.length || at < 0 ? whole : [[at, at + quote.length]];
  });
  const spans = [];
  for (const [start, end] of places.sort((a, b) => a[0] - b[0])) {
    if (start <= spans.at(-1)?.[1]) spans.at(-1)[1] = Math.max(end, spans.at(-1)[1]);
    else spans.push([start, end, "quote"]);
  }
  return spans;
}

// The nodes of a stretch of text, with the spans that lie in it marked. Search hits may lie in a quote.
function marked(text, spans, from = 0, to = text.length) {
  const nodes = [];
  for (const [start, end, kind] of spans.toSorted((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (end <= from || start >= to) continue;
    const hits = kind === "quote" ? spans.filter((span) => !span[2]) : [];
    nodes.push(text.slice(from, start), element("mark", kind, ...marked(text, hits, Math.max(from, start), Math.min(to, end))));
    from = Math.min(to, end);
  }
  return [...nodes, text.slice(from, to)];
}

// A long text shows the part around its first hit or a gold answer, or else its start.
// One with quotes is whole, so that none is hidden.
function written(text, language, golds = [], sought = null, quotes = []) {
  const spans = [...findHits(text, sought), ...findQuotes(text, quotes)];
  const gold = findGold(text, golds);
  if (gold && !spans.some(([start, end]) => start < gold[1] && gold[0] < end)) spans.push([...gold, "gold"]);
  const dir = direction(text, language);
  const block = (...parts) => Object.assign(element("div", "text", ...parts), { lang: language, dir });
  if (text.length <= LONGEST_UNFOLDED || quotes.length) return block(...marked(text, spans));
  const unsplit = (at) => at + text.slice(at, at + 9).match(/^[\udc00-\udfff\p{M}]*/u)[0].length;
  const from = unsplit(Math.max(0, Math.min((spans[0]?.[0] ?? 0) - EXCERPT / 3, text.length - EXCERPT)));
  const to = unsplit(Math.min(text.length, from + EXCERPT));
  const excerpt = block(from && "… ", ...marked(text, spans, from, to), to < text.length && " …");
  const summary = element("summary", "", `Whole text (${text.length.toLocaleString("en")} characters)`);
  const whole = element("details", "more whole", summary, block(...marked(text, spans.slice(0, 1000))));
  return element("div", "long", excerpt, whole);
}
