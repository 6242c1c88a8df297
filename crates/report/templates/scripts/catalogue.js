// Sorts, filters and paginates the table of all games. Only the visible rows stay in the document.
const catalogue = document.getElementById("catalogue");
const filterForm = document.getElementById("filters");
const showMoreButton = document.getElementById("show-more");
const headerCells = [...catalogue.tHead.rows[0].cells];
const entries = [...catalogue.tBodies[0].rows].map((row) => {
  const texts = [...row.cells].map((cell) => cell.textContent.trim());
  return { row, texts, game: getGame(row.querySelector("button").dataset.game) };
});
const FILTER_COLUMNS = { family: 1, status: 2, record: 9 };
const PAGE_SIZE = Number(catalogue.dataset.pageSize);
let rowLimit = PAGE_SIZE;
// `{ column, isDescending }`, or null for the order of periods.parquet.
let sortOrder = null;
let sortedEntries = entries;
let matchingRows = [];

function formatNumber(number) {
  return number.toLocaleString("en");
}

function renderCatalogue() {
  const getScore = createMatcher(filterForm.elements.rule.value);
  const filters = Object.entries(FILTER_COLUMNS).map(([name, column]) => [filterForm.elements[name].value, column]);
  const rowsByScore = [[], [], []];
  for (const { row, texts, game } of sortedEntries) {
    if (filters.every(([value, column]) => value === "" || texts[column] === value)) rowsByScore[getScore(game)].push(row);
  }
  matchingRows = [...rowsByScore[MATCH_SCORES.exact], ...rowsByScore[MATCH_SCORES.partial]];
  const visibleRows = matchingRows.slice(0, rowLimit);
  visibleRows.forEach((row) => (row.hidden = false));
  catalogue.tBodies[0].replaceChildren(...visibleRows);
  document.getElementById("row-count").value =
    `${formatNumber(visibleRows.length)} of ${formatNumber(matchingRows.length)} ${matchingRows.length === 1 ? "row" : "rows"}`;
  showMoreButton.hidden = visibleRows.length === matchingRows.length;
}

// Natural sort: 2 precedes 10. The digits after the point of a code are compared as text.
function getNaturalSortKey(text) {
  return text.replace(/^≈/, "").replace(/\.\.+|\.\w+|\d+/g, (token) => (token[0] === "." ? token : token.padStart(20, "0")));
}

function getNumericSortKey(text) {
  return text.endsWith("unbounded") ? Infinity : BigInt(text.replaceAll(",", ""));
}

function setSortOrder(order) {
  [sortOrder, sortedEntries] = [order, entries];
  headerCells.forEach((cell) => cell.removeAttribute("aria-sort"));
  if (!order) return;
  const { column, isDescending } = order;
  headerCells[column].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  const getSortKey = headerCells[column].matches(".numeric") ? getNumericSortKey : getNaturalSortKey;
  entries.forEach((entry) => (entry.key = getSortKey(entry.texts[column])));
  // Empty cells come last in both directions.
  const isEmpty = (entry) => entry.texts[column] === "";
  const sign = isDescending ? -1 : 1;
  sortedEntries = entries.toSorted((a, b) => isEmpty(a) - isEmpty(b) || sign * ((a.key > b.key) - (a.key < b.key)));
}

function getCatalogueState() {
  return { filters: Object.fromEntries(new FormData(filterForm)), sortOrder, rowLimit };
}

function setCatalogueState(state) {
  for (const [name, value] of Object.entries(state.filters)) filterForm.elements[name].value = value;
  setSortOrder(state.sortOrder);
  rowLimit = state.rowLimit;
  renderCatalogue();
}

function updateCatalogue() {
  renderCatalogue();
  saveViewState();
}

for (const [name, column] of Object.entries(FILTER_COLUMNS)) {
  for (const text of new Set(entries.map((entry) => entry.texts[column]))) {
    filterForm.elements[name].add(new Option(text, text));
  }
}
headerCells.forEach((cell, column) => {
  cell.addEventListener("click", () => {
    const isDescending = sortOrder?.column === column ? !sortOrder.isDescending : cell.matches(".numeric");
    setSortOrder({ column, isDescending });
    updateCatalogue();
  });
});
filterForm.addEventListener("submit", (event) => event.preventDefault());
filterForm.addEventListener("input", () => {
  rowLimit = PAGE_SIZE;
  updateCatalogue();
});
showMoreButton.addEventListener("click", () => {
  const firstNewRow = matchingRows[rowLimit];
  rowLimit *= 4;
  updateCatalogue();
  firstNewRow.querySelector("button").focus();
});
filterForm.hidden = false;
renderCatalogue();
