"use strict";
const cards = [...document.querySelectorAll(".card")];
const byId = (id) => document.getElementById(id);
const candidatesOf = (card) => [...card.querySelectorAll(".candidates button")];
const filters = byId("filters");
const dialog = byId("comparing");
const form = dialog.querySelector("form");

// Filters

function filter() {
  const { decision, person, file } = Object.fromEntries(new FormData(filters));
  for (const card of cards) {
    card.hidden = !(
      (!decision || card.dataset.decision === decision) &&
      (!file || card.dataset.file === file) &&
      (!person || candidatesOf(card)[0]?.dataset.name === person)
    );
  }
  const shown = cards.filter((card) => !card.hidden).length;
  byId("filtered").textContent = shown < cards.length ? `A filter shows ${shown} of the ${cards.length}.` : "";
}

function follow(link) {
  filters.reset();
  filters.person.value = link.dataset.person ?? "";
  filter();
  document.querySelector(link.hash).open = true;
}

// Verdicts. Each has a key of its own in the browser's storage, so two tabs undo nothing.

const unkept = new Map();
const keyOf = (card, rank) => `crossres:${card.dataset.key}:${rank}:${candidatesOf(card)[rank].dataset.name}`;

function stored(key) {
  try {
    return unkept.get(key) ?? JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function store(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    unkept.delete(key);
  } catch {
    unkept.set(key, value);
    byId("kept").textContent = "This browser cannot keep what you type. Save the verdicts before you leave.";
    byId("kept").className = "warning";
  }
}

function verdictsOf(card) {
  return candidatesOf(card)
    .map((button, rank) => ({ ...button.dataset, rank: rank + 1, ...stored(keyOf(card, rank)) }))
    .filter((own) => own.verdict || own.note);
}

function showVerdicts(card) {
  card.querySelectorAll(".verdict").forEach((line) => line.remove());
  for (const own of verdictsOf(card)) {
    const textContent = `${own.examiner || "An examiner"} on candidate ${own.rank}, ${own.name}: ${own.verdict || "no verdict yet"}. ${own.note}`;
    card.append(Object.assign(document.createElement("p"), { className: "verdict", textContent }));
    card.open = true;
  }
}

function save() {
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const text = (value) => `"${value.replace(/^(?='*(\s*[=+\-@]|[\t\r]))/, "'").replaceAll('"', '""')}"`;
  const rows = ["probe,face,start,end,decision,rank,candidate,score,log10_lr,verdict,note,examiner,recorded,probe_sha256,model_sha256"];
  for (const card of cards) {
    const { file, face, start, end, decision, sha256 } = card.dataset;
    for (const own of verdictsOf(card)) {
      const answer = [text(file), face, start, end, decision, own.rank, text(own.name), own.score, own.ratio];
      const verdict = [own.verdict, text(own.note), text(own.examiner), own.recorded];
      rows.push([...answer, ...verdict, sha256, document.querySelector("main").dataset.model].join());
    }
  }
  const href = URL.createObjectURL(new Blob(["\ufeff", rows.join("\n"), "\n"], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "verdicts.csv" }).click();
}

// Comparing a face with one candidate

let compared = null;

function showFrame(button) {
  for (const other of byId("frames").children) other.ariaPressed = other === button;
  byId("face").replaceChildren(button.firstChild.cloneNode());
  byId("moment").textContent = `${button.firstChild.title}, as captured`;
}

function openCard(card) {
  const frames = [...card.querySelectorAll(".frame")].map((frame) => {
    const button = Object.assign(document.createElement("button"), { type: "button", onclick: () => showFrame(button) });
    button.append(frame.cloneNode());
    return button;
  });
  byId("frames").replaceChildren(...frames);
  byId("frames").hidden = frames.length < 2;
  if (frames.length) showFrame(frames[0]);
  byId("compared").textContent = card.querySelector(".where").textContent;
  byId("context").replaceChildren(card.querySelector(".scene")?.cloneNode(true) ?? "");
  dialog.showModal();
}

function compare(card, rank) {
  const candidates = candidatesOf(card);
  const own = stored(keyOf(card, rank)) ?? {};
  compared = { card, rank };
  byId("portrait").className = candidates[rank].firstChild.className;
  byId("whose").textContent = `Candidate ${rank + 1} of ${candidates.length}: ${candidates[rank].dataset.name}`;
  byId("support").textContent = card.dataset.decision === "undecided" ? card.querySelector(".trust").textContent : candidates[rank].title;
  byId("earlier").disabled = rank === 0;
  byId("later").disabled = rank === candidates.length - 1;
  for (const radio of form.verdict) radio.checked = radio.value === (own.verdict ?? "");
  form.note.value = own.note ?? "";
  form.examiner.value = own.examiner ?? stored("crossres:examiner") ?? "";
}

if (cards.length) {
  filters.hidden = false;
  filters.onchange = filter;
  byId("save").onclick = save;
  byId("earlier").onclick = () => compare(compared.card, compared.rank - 1);
  byId("later").onclick = () => compare(compared.card, compared.rank + 1);
  form.oninput = () => {
    const own = { ...Object.fromEntries(new FormData(form)), recorded: new Date().toISOString() };
    store(keyOf(compared.card, compared.rank), own);
    store("crossres:examiner", own.examiner);
    showVerdicts(compared.card);
  };
  document.querySelector("main").onclick = ({ target }) => {
    const link = target.closest('a[href^="#card-"]');
    const button = target.closest(".candidates button");
    if (link) follow(link);
    if (button) {
      const card = button.closest(".card");
      compare(card, candidatesOf(card).indexOf(button));
      openCard(card);
    }
  };
  addEventListener("beforeunload", (event) => unkept.size && event.preventDefault());
  addEventListener("pageshow", filter);
  cards.forEach(showVerdicts);
}
