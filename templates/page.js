// Sorting, filtering and search are added here, so that the page reads the same without a script.
const words = { ...document.currentScript.dataset };
const MOST_FOUND = 30;
const MOST_ROWS_UNSCROLLED = 30;

function made(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function folded(text) {
  return text.normalize("NFKC").toLowerCase();
}

// `show` gets a test for a text that holds every word typed, and returns what to say of the result.
function searchBox(label, show) {
  const box = made("input", { type: "search", placeholder: label, ariaLabel: label });
  const status = made("output");
  box.addEventListener("input", () => {
    const typed = folded(box.value).split(/\s+/).filter(Boolean);
    const said = show((text) => typed.every((word) => text.includes(word)), typed.join(" "));
    status.textContent = typed.length ? said : "";
  });
  const holder = made("div", { className: "search" });
  holder.append(box, status);
  return holder;
}

function addSorting(table, rows) {
  const sorted = rows.slice(0, rows.length - table.dataset.totals);
  for (const heading of table.querySelectorAll("th[data-ranks]")) {
    const ranks = heading.dataset.ranks.split(",").map((rank) => parseInt(rank));
    if (ranks.every(isNaN)) continue;
    const button = made("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const state = heading.ariaSort;
      const descending = state ? state === "ascending" : !heading.classList.contains("text");
      // Empty cells go last in either direction.
      const order = (a, b) => isNaN(ranks[a]) - isNaN(ranks[b]) || (descending ? -1 : 1) * (ranks[a] - ranks[b]) || a - b;
      table.tBodies[0].prepend(...[...sorted.keys()].sort(order).map((place) => sorted[place]));
      table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      heading.ariaSort = descending ? "descending" : "ascending";
    });
  }
}

function addFilter(block, rows) {
  const filter = searchBox(words.filter, (matches) => {
    const textOf = (row) => folded([...row.cells].map((cell) => cell.textContent).join(" "));
    const shown = rows.filter((row) => !row.classList.toggle("filtered", !matches(textOf(row))));
    return words.shown.replace("{count}", shown.length).replace("{total}", rows.length);
  });
  block.querySelector(".caption").after(filter);
}

function addSearch(contents) {
  const places = [...document.querySelectorAll("#features h3, section > h2")].map((heading) => ({
    href: `#${heading.parentElement.id}`,
    title: heading.textContent,
    text: folded(heading.textContent),
    names: [...heading.childNodes].map((node) => folded(node.textContent).trim()),
  }));
  const list = made("ul", { className: "found" });
  const search = searchBox(words.search, (matches, typed) => {
    const found = typed ? places.filter((place) => matches(place.text)) : [];
    // "x1" must lead to x1, even if x10 is attributed more.
    found.sort((a, b) => b.names.includes(typed) - a.names.includes(typed));
    list.replaceChildren();
    for (const { href, title } of found.slice(0, MOST_FOUND)) {
      list.appendChild(made("li")).append(made("a", { href, textContent: title }));
    }
    return words.found.replace("{count}", found.length);
  });
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) list.querySelector("a")?.click();
  });
  contents.prepend(search, list);
}

for (const block of document.querySelectorAll(".table:has([data-totals])")) {
  const table = block.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  addSorting(table, rows);
  if (block.classList.contains("long")) addFilter(block, rows);
  block.classList.toggle("tall", rows.length > MOST_ROWS_UNSCROLLED);
}

const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const isCut = target.scrollWidth > target.clientWidth + 1;
    requestAnimationFrame(() => target.classList.toggle("cut", isCut));
  }
});
document.fonts.ready.then(() => document.querySelectorAll(".scroll").forEach((scroll) => widths.observe(scroll)));

const searchHolder = document.querySelector("#contents") ?? document.querySelector("#features .guide");
if (searchHolder) addSearch(searchHolder);
