// The dialog with a game's details, and keyboard navigation among the games of a chart or list.
function createElement(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function getGame(rowIndex) {
  const texts = DATA.games[rowIndex].map((index) => DATA.texts[index]);
  const [name, status, label, shortRule, commonName, aliases, values, ...fields] = texts;
  return { name, status, label, shortRule, commonName, aliases, values, fields };
}

const dialog = document.getElementById("details");

function createValueList(values) {
  const list = createElement("ol", "", "values");
  values.split(" ").forEach((value, heap) => {
    list.appendChild(createElement("li")).append(createElement("small", heap), createElement("b", value));
  });
  return list;
}

function showDetails(rowIndex) {
  const game = getGame(rowIndex);
  dialog.dataset.rowIndex = rowIndex;
  dialog.querySelector("h2").textContent = game.name;
  const subtitle = createElement("p", "", "note");
  const otherNames = [game.shortRule, game.commonName].filter((name) => name && name !== game.name);
  subtitle.append(createElement("span", game.status, `status ${game.status}`), ...otherNames.map((name) => createElement("code", name)));
  const list = createElement("dl");
  const appendField = (heading, content) => {
    list.append(createElement("dt", heading));
    list.appendChild(createElement("dd")).append(content);
  };
  game.fields.forEach((field, index) => {
    if (field) appendField(DATA.headings[index], field);
    if (index === 0 && game.values) appendField("First values", createValueList(game.values));
  });
  dialog.querySelector("div").replaceChildren(subtitle, list);
  dialog.showModal();
  dialog.scrollTop = 0;
}

// Roving tabindex: only the most recently focused game of a group is in the tab order.
function focusGame(game) {
  const group = game.closest("[data-roving]");
  group?.querySelector('[tabindex="0"]').setAttribute("tabindex", "-1");
  if (group) game.setAttribute("tabindex", "0");
  game.focus();
}

function getCenter(element) {
  const box = element.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

// Horizontal steps follow document order. Vertical steps choose the nearest game of the nearest row.
function findAdjacentGame(game, [stepX, stepY]) {
  const games = [...game.closest("[data-roving]").querySelectorAll("[data-game]")];
  if (stepX) return games[games.indexOf(game) + stepX];
  const [x, y] = getCenter(game);
  let [nearestGame, minDistance] = [undefined, Infinity];
  for (const candidate of games) {
    const [candidateX, candidateY] = getCenter(candidate);
    const verticalDistance = (candidateY - y) * stepY;
    const distance = verticalDistance * 1000 + Math.abs(candidateX - x);
    if (verticalDistance > 1 && distance < minDistance) [nearestGame, minDistance] = [candidate, distance];
  }
  return nearestGame;
}

const ARROW_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function activateGame(game) {
  focusGame(game);
  showDetails(game.dataset.game);
  saveViewState();
}

for (const group of document.querySelectorAll("[data-roving]")) {
  group.querySelectorAll("[data-game]").forEach((game, index) => {
    game.setAttribute("tabindex", index === 0 ? "0" : "-1");
    if (game instanceof SVGElement) game.setAttribute("role", "button");
  });
}
document.addEventListener("click", ({ target }) => {
  // The target of a click on the backdrop is the dialog itself.
  if (target === dialog) dialog.close();
  const game = target.closest("[data-game]");
  if (game) activateGame(game);
});
document.addEventListener("keydown", (event) => {
  const game = event.target.closest("[data-roving] [data-game]");
  if (!game || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in ARROW_STEPS) {
    event.preventDefault();
    focusGame(findAdjacentGame(game, ARROW_STEPS[event.key]) ?? game);
  } else if (event.key === "Enter" || event.key === " ") {
    event.preventDefault();
    activateGame(game);
  }
});
document.getElementById("hint").hidden = false;

// Expand all collapsed content while the page is printed.
addEventListener("beforeprint", () => {
  const collapsed = [...document.querySelectorAll("details:not([open])")];
  collapsed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => collapsed.forEach((details) => (details.open = false)), { once: true });
});
