// Adds export buttons to each chart and table.
const EXPORT_FORMATS = {
  SVG: { extension: "svg", mimeType: "image/svg+xml", serialize: formatSvg },
  CSV: { extension: "csv", mimeType: "text/csv", serialize: formatCsv },
  LaTeX: { extension: "tex", mimeType: "application/x-tex", serialize: formatLatex },
};
const MAX_FILE_STEM_LENGTH = 80;
const usedFileStems = new Set();

// Converts `title` to a file name without an extension, which no other chart or table uses.
function reserveFileStem(title) {
  const words = title.toLowerCase().match(/[\p{L}\d]+/gu) ?? ["export"];
  const base = words.join("-").slice(0, MAX_FILE_STEM_LENGTH);
  let stem = base;
  for (let number = 2; usedFileStems.has(stem); number++) stem = `${base}-${number}`;
  usedFileStems.add(stem);
  return stem;
}

function createExportButton(source, title, fileStem, format) {
  const { extension, mimeType, serialize } = EXPORT_FORMATS[format];
  const button = createElement("button", format);
  button.dataset.fileName = `${fileStem}.${extension}`;
  button.setAttribute("aria-label", `Save as ${format}`);
  button.setAttribute("aria-description", title);
  button.addEventListener("click", () => {
    const href = URL.createObjectURL(new Blob([serialize(source)], { type: mimeType }));
    Object.assign(createElement("a"), { href, download: button.dataset.fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return button;
}

function addExportButtons() {
  let [heading, subheading] = ["", ""];
  for (const source of document.querySelectorAll("main :is(h2, h3, h4, svg, .cells, table)")) {
    if (source.matches("h2, h3")) [heading, subheading] = [source.textContent, ""];
    if (source.matches("h4")) subheading = source.textContent;
    if (source.matches("h2, h3, h4, .list-view details table")) continue;
    const isTable = source.matches("table");
    const truncation = isTable && findTruncationNote(source) ? "truncated" : "";
    const title = [heading, source.getAttribute("aria-label") ?? subheading, truncation].filter(Boolean).join(", ");
    const fileStem = reserveFileStem(title);
    const buttons = createElement("p", "", "export-buttons");
    buttons.append(...(isTable ? ["CSV", "LaTeX"] : ["SVG"]).map((format) => createExportButton(source, title, fileStem, format)));
    (source.closest(".scroll-container") ?? source).after(buttons);
  }
}

addExportButtons();
