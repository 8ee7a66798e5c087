"use strict";
// The page is whole without this: it adds folding, search and sorting, and only moves or hides what is there.

const itemsOf = (part) => [...part.querySelector("[data-items]").children];

function fold(part) {
  const more = part.querySelector(".more");
  const limit = Number(part.dataset.fold);
  const items = itemsOf(part).filter((item) => !item.hidden);
  items.forEach((item, at) => item.classList.toggle("folded", at >= limit));
  more.hidden = items.length <= limit;
  more.textContent = `Show all ${items.length.toLocaleString("en")}`;
}

function unfold(part) {
  const next = part.querySelector(".folded:not([hidden])");
  part.dataset.fold = Infinity;
  fold(part);
  next.tabIndex = -1; // the button has gone, and the keyboard's place with it
  next.focus();
}

// A key is on the page as words, and nobody types curly quotes.
function plain(text) {
  const bare = text.normalize("NFKD").replace(/[\p{M}`]/gu, "").toLowerCase();
  return bare.replace(/[‘’ʼ]/g, "'").replace(/[“”„]/g, '"').replace(/[‐–—]/g, "-").replace(/\.(?=\p{L})/gu, " ");
}

function addSearch(part) {
  const tools = part.querySelector(".tools");
  const box = tools.querySelector("input");
  const rows = itemsOf(part);
  const texts = rows.map((row) => plain(`${row.cells[0].textContent} ${row.cells[1].textContent} ${row.dataset.search}`));
  function filter() {
    const words = plain(box.value).split(/\s+/).filter(Boolean);
    rows.forEach((row, at) => (row.hidden = !words.every((word) => texts[at].includes(word))));
    const found = rows.filter((row) => !row.hidden).length;
    tools.querySelector("[role=status]").textContent = words.length ? `${found} of ${rows.length} match` : "";
    fold(part);
  }
  box.addEventListener("input", filter);
  addEventListener("pageshow", filter); // after Back, the browser may have filled the box or emptied it
  tools.hidden = false;
}

function sortBy(part, heading) {
  const isWords = "words" in heading.dataset;
  const current = heading.getAttribute("aria-sort");
  const ascends = current ? current === "descending" : isWords;
  const cell = (row) => row.cells[heading.cellIndex];
  const byWords = new Intl.Collator(undefined, { numeric: true }).compare;
  const sign = ascends ? 1 : -1;
  const rows = itemsOf(part).sort((one, other) => {
    if (isWords) return sign * byWords(cell(one).textContent, cell(other).textContent);
    const [first, second] = [one, other].map((row) => Number(cell(row).dataset.value));
    return (first < 0) - (second < 0) || sign * (first - second); // what was not counted comes last, either way
  });
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
  part.querySelector("[data-items]").append(...rows);
  fold(part);
}

function addSorting(part) {
  for (const heading of part.querySelectorAll("thead th")) {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(part, heading));
    heading.append(button);
  }
}

for (const part of document.querySelectorAll("[data-fold]:has([data-items])")) {
  fold(part);
  part.querySelector(".more").addEventListener("click", () => unfold(part));
}
for (const part of document.querySelectorAll("#lessons")) {
  addSearch(part);
  addSorting(part);
}
