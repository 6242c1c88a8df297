// Serializes a chart or a grid as a standalone SVG document that includes its legend.
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const PAINT_PROPERTIES = ["fill", "stroke", "stroke-width", "stroke-linecap", "stroke-dasharray", "opacity", "shape-rendering"];
const FONT_PROPERTIES = ["font-family", "font-size", "font-weight", "font-style"];
const LEGEND_ROW_HEIGHT = 36;

function createSvgElement(tag, attributes) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return element;
}

// An exported chart has no style sheet, so each element gets the properties that it does not inherit.
function cloneChart(chart) {
  const clone = chart.cloneNode(true);
  const [originals, clones] = [chart, clone].map((root) => [root, ...root.querySelectorAll("*")]);
  originals.forEach((original, index) => {
    const [style, parentStyle] = [original, original.parentElement].map((element) => getComputedStyle(element));
    for (const name of [...PAINT_PROPERTIES, ...FONT_PROPERTIES]) {
      const value = style.getPropertyValue(name);
      if (index === 0 || value !== parentStyle.getPropertyValue(name)) clones[index].setAttribute(name, value);
    }
    if (original.matches(".hit-area")) clones[index].remove();
    for (const name of ["class", "style", "tabindex", "role", "data-game", "data-roving"]) clones[index].removeAttribute(name);
  });
  return clone;
}

// Appends the cells and text inside the HTML element `source` to `svg`, at their laid-out positions
// relative to `source` and moved down by `offsetY`.
function drawCells(svg, source, offsetY) {
  const origin = source.getBoundingClientRect();
  const getRelativeBox = (node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return { x: x - origin.x, y: y - origin.y + offsetY, width, height };
  };
  for (const cell of source.querySelectorAll(".cell")) {
    const style = getComputedStyle(cell);
    const { x, y, width, height } = getRelativeBox(cell);
    svg.append(createSvgElement("rect", {
      x: x + 1, y: y + 1, width: width - 2, height: height - 2, rx: 3,
      fill: style.backgroundColor === "rgba(0, 0, 0, 0)" ? "none" : style.backgroundColor,
      stroke: cell.matches(".settled, .unsettled") ? style.borderTopColor : style.getPropertyValue("--border"),
      "stroke-width": 1.5,
      "stroke-dasharray": style.borderTopStyle === "dashed" ? "5 3" : "none",
    }));
  }
  const textNodes = document.createTreeWalker(source, NodeFilter.SHOW_TEXT);
  while (textNodes.nextNode()) {
    const node = textNodes.currentNode;
    if (!node.data.trim()) continue;
    const range = new Range();
    range.selectNode(node);
    const [box, style] = [getRelativeBox(range), getComputedStyle(node.parentElement)];
    const position = { x: box.x + box.width / 2, y: box.y + box.height / 2 + parseFloat(style.fontSize) / 3 };
    const font = Object.fromEntries(FONT_PROPERTIES.map((name) => [name, style.getPropertyValue(name)]));
    svg.appendChild(createSvgElement("text", { ...position, ...font, "text-anchor": "middle", fill: style.color })).append(node.data);
  }
}

function drawGrid(grid) {
  const svg = createSvgElement("svg", {});
  let [width, height] = [grid.scrollWidth, grid.offsetHeight + 8];
  drawCells(svg, grid, 0);
  for (const entry of grid.closest("section").querySelectorAll(".legend li")) {
    drawCells(svg, entry, height);
    [width, height] = [Math.max(width, entry.scrollWidth), height + Math.max(LEGEND_ROW_HEIGHT, entry.offsetHeight)];
  }
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return svg;
}

// Exports always use the light theme, because they are meant for print.
function formatSvg(source) {
  document.documentElement.classList.add("light");
  const svg = source instanceof SVGElement ? cloneChart(source) : drawGrid(source);
  document.documentElement.classList.remove("light");
  const [, , width, height] = svg.getAttribute("viewBox").split(" ");
  Object.entries({ width, height }).forEach(([name, value]) => svg.setAttribute(name, value));
  return new XMLSerializer().serializeToString(svg) + "\n";
}
