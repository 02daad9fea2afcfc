// The page is complete without this: it adds searching, sorting and following a take.

function addSearch(box, rows) {
  const input = Object.assign(document.createElement("input"), {
    type: "search",
    placeholder: "Filter by name, status, operator…",
    ariaLabel: "Filter the takes",
  });
  const count = document.createElement("output");
  const texts = rows.map((row) => [...row.cells].map((c) => c.textContent).join(" ").toLowerCase());
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, i) => (row.hidden = !words.every((word) => texts[i].includes(word))));
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  });
  box.before(input, count);
}

function addSorting(box, rows) {
  const headers = [...box.querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });
  const figure = (text) => parseFloat(text.replaceAll(",", "")) || 0;
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    const compare = header.matches(".n") ? (a, b) => figure(a) - figure(b) : collator.compare;
    const text = (row) => row.cells[column].textContent;
    button.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => (other.ariaSort = null));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      // What is not known comes last either way.
      const sorted = [...rows].sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b)));
      sorted.forEach((row) => row.parentNode.append(row));
    });
  });
}

function addFollowing() {
  const marks = new Map();
  for (const mark of document.querySelectorAll(".line, .dot")) {
    marks.set(mark.textContent, [...(marks.get(mark.textContent) ?? []), mark]);
  }
  let followed = [];
  document.addEventListener("pointerover", ({ target }) => {
    followed.forEach((mark) => mark.classList.remove("followed"));
    followed = target.matches(".line, .dot") ? marks.get(target.textContent) : [];
    followed.forEach((mark) => mark.classList.add("followed"));
  });
}

for (const box of document.querySelectorAll(".searchable")) {
  const rows = [...box.querySelectorAll("tbody tr")];
  addSearch(box, rows);
  addSorting(box, rows);
}
addFollowing();
