// Sorting and filtering are added here, so that the tables read the same without a script.
const filterLabel = document.currentScript.dataset.filter;

function numberIn(text) {
  return parseFloat(text.replaceAll("\u2212", "-").replaceAll(",", ""));
}

function sortBy(table, heading) {
  const numeric = !heading.classList.contains("text");
  const state = heading.getAttribute("aria-sort");
  const descending = state ? state === "ascending" : numeric;
  const sign = descending ? -1 : 1;
  const textOf = (row) => row.cells[heading.cellIndex].textContent;
  const order = (a, b) => {
    if (!numeric) return sign * textOf(a).localeCompare(textOf(b), undefined, { numeric: true });
    const [x, y] = [numberIn(textOf(a)), numberIn(textOf(b))];
    // Cells with no number go last in either direction.
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  };
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(order));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

for (const block of document.querySelectorAll(".table")) {
  const table = block.querySelector("table");
  for (const heading of table.querySelectorAll("th[scope]")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
  if (block.classList.contains("long")) {
    const box = Object.assign(document.createElement("input"), { type: "search", placeholder: filterLabel });
    box.setAttribute("aria-label", filterLabel);
    box.addEventListener("input", () => {
      const wanted = box.value.toLowerCase();
      for (const row of table.tBodies[0].rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
    });
    block.querySelector(".caption").after(box);
  }
}
