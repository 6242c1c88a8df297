// Serializes a table as CSV or LaTeX.
function readCell(cell) {
  const clone = cell.cloneNode(true);
  clone.querySelectorAll("small").forEach((annotation) => annotation.remove());
  clone.querySelectorAll("sup").forEach((exponent) => exponent.replaceWith(`^(${exponent.textContent})`));
  clone.querySelectorAll(".linked-game, td > .game").forEach((game) => game.nextElementSibling && game.after(";"));
  const text = clone.textContent.replace(/\s+/g, " ").trim();
  const isCode = cell.querySelector("code, .game") !== null;
  return { text, isCode, isNumber: !isCode && /^\d[\d,]*$/.test(text) };
}

// Reads all rows of `table`, including those that are collapsed or on a later page.
function readTable(table) {
  const [, ...collapsedTables] = table.closest(".list-view")?.querySelectorAll("table") ?? [];
  const collapsedRows = collapsedTables.flatMap((collapsed) => [...collapsed.tBodies[0].rows]);
  const rows = table === catalogue ? [table.rows[0], ...matchingRows] : [...table.rows, ...collapsedRows];
  return rows.map((row) => [...row.cells].map(readCell));
}

// Returns the page's note that `table` omits rows of the dataset, or undefined if it is complete.
function findTruncationNote(table) {
  return table.closest(".list-view")?.querySelector(".truncation-note")?.textContent.replace(/\s+/g, " ");
}

function formatCsvField({ text, isNumber }) {
  if (isNumber) return text.replaceAll(",", "");
  // Prevent formula injection: a spreadsheet evaluates a field that starts with one of these.
  const escaped = text.replace(/^[=+\-@]/, "'$&");
  return /[",]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}

function formatCsv(table) {
  const rows = readTable(table);
  const note = findTruncationNote(table);
  if (note) rows.push(rows[0].map((_, column) => ({ text: column === 0 ? `# Truncated. ${note}` : "" })));
  return rows.map((row) => row.map(formatCsvField).join(",") + "\r\n").join("");
}

const LATEX_ESCAPES = {
  "\\": "\\textbackslash{}", "^": "\\textasciicircum{}", "~": "\\textasciitilde{}", "<": "\\textless{}",
  ">": "\\textgreater{}", "|": "\\textbar{}", "[": "{[}", "*": "{*}", "’": "'", "…": "\\dots{}", "✓": "", "✗": "",
  "−": "$-$", "≈": "$\\approx$", "≡": "$\\equiv$", "≢": "$\\not\\equiv$", "≠": "$\\neq$", "·": "$\\cdot$",
  "⌊": "$\\lfloor$", "⌋": "$\\rfloor$", "⌈": "$\\lceil$", "⌉": "$\\rceil$", "²": "$^2$", "₂": "$_2$",
  "≤": "$\\leq$", "≥": "$\\geq$", "φ": "$\\varphi$",
};
// Dimensions of the default `article` class, in points.
const LATEX_LINE_WIDTH = 345;
const LATEX_COLUMN_PADDING = 12;
const LATEX_COMPACT_COLUMN_PADDING = 3;
// Font size commands from largest to smallest, each with its average character width in points.
const LATEX_FONTS = [["\\normalsize", 5.4], ["\\footnotesize", 4.5], ["\\scriptsize", 4.1], ["\\tiny", 3.5]];
// A table with more lines than this is a `longtable`, which can continue on the next page.
const MAX_TABULAR_LINE_COUNT = 40;
// A longer word may be broken at any character instead of widening its column.
const MAX_UNBROKEN_WORD_LENGTH = 14;
// Extra width of a word of proportional letters, in average characters.
const WIDE_LETTER_MARGIN = 2;

function sumNumbers(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

// Returns the font and column widths, in characters, with which `rows` fit the line when wrapped.
// Returns null if they fit without wrapping.
function computeLatexLayout(rows) {
  const measureColumns = (getLength) => rows[0].map((_, column) => rows.reduce((max, row) => Math.max(max, getLength(row[column].text)), 1));
  const maxWidths = measureColumns((text) => text.length);
  if (sumNumbers(maxWidths) * LATEX_FONTS[0][1] + maxWidths.length * LATEX_COLUMN_PADDING <= LATEX_LINE_WIDTH) return null;
  const minWidths = measureColumns((text) => Math.min(MAX_UNBROKEN_WORD_LENGTH, Math.max(...text.split(/[ -]/).map((word) => word.length))));
  const [minTotal, maxTotal] = [minWidths, maxWidths].map(sumNumbers);
  const getCapacity = ([, charWidth]) => (LATEX_LINE_WIDTH - maxWidths.length * LATEX_COMPACT_COLUMN_PADDING) / charWidth;
  const font = LATEX_FONTS.slice(1).find((font) => getCapacity(font) >= minTotal) ?? LATEX_FONTS.at(-1);
  const surplus = getCapacity(font) - minTotal;
  // A surplus goes to the columns that wrap. A deficit is taken from all columns proportionally.
  const getWeight = (column) => (surplus > 0 && maxTotal > minTotal ? (maxWidths[column] - minWidths[column]) / (maxTotal - minTotal) : minWidths[column] / minTotal);
  return { font: font[0], widths: minWidths.map((width, column) => width + surplus * getWeight(column)) };
}

// Escapes the cell's text, and allows line breaks inside each word that may be wider than `width`.
// Proportional letters such as M are wider than the average, so a word without digits needs a margin.
function formatLatexCell({ text, isCode }, width = Infinity) {
  const mayOverflow = (word) => word.length + (isCode || /\d/.test(word) ? 0 : WIDE_LETTER_MARGIN) > width;
  const escapeWord = (word) => [...word].map((char) => LATEX_ESCAPES[char] ?? char.replace(/[{}$&#_%]/, "\\$&")).join(mayOverflow(word) ? "\\allowbreak{}" : "");
  const escaped = text.split(" ").map(escapeWord).join(" ").trim();
  return isCode ? `\\texttt{${escaped}}` : escaped;
}

function formatLatex(table) {
  const rows = readTable(table);
  const layout = computeLatexLayout(rows);
  const alignments = rows[0].map((_, column) => (rows.slice(1).some((row) => row[column].isNumber) ? "r" : "l"));
  const formatCell = (cell, column) => (layout ? `\\${alignments[column]}cell ` : "") + formatLatexCell(cell, layout?.widths[column]);
  const [header, ...body] = rows.map((row) => `${row.map(formatCell).join(" & ")} \\\\`);
  const countLines = (row) => (layout ? Math.max(...row.map((cell, column) => Math.ceil(cell.text.length / layout.widths[column]))) : 1);
  const isLong = sumNumbers(rows.map(countLines)) > MAX_TABULAR_LINE_COUNT;
  const environment = isLong ? "longtable" : "tabular";
  const formatParagraphColumn = (width) => {
    const paddingFraction = LATEX_COMPACT_COLUMN_PADDING / LATEX_LINE_WIDTH;
    const fraction = (width / sumNumbers(layout.widths)) * (1 - paddingFraction * alignments.length);
    return `p{${(Math.floor(fraction * 1000) / 1000).toFixed(3)}\\linewidth}`;
  };
  const columns = (layout?.widths.map(formatParagraphColumn) ?? alignments).join("");
  let lines = [`\\begin{${environment}}{${columns}}`, "\\hline", header, "\\hline", ...(isLong ? ["\\endhead"] : [])];
  lines = [...lines, ...body, "\\hline", `\\end{${environment}}`];
  if (layout) {
    // `\raggedright` redefines `\\`, which must still end the row. Each `%` suppresses a space that would widen the line.
    lines = [
      `\\begingroup${layout.font}\\setlength{\\tabcolsep}{${LATEX_COMPACT_COLUMN_PADDING / 2}pt}%`,
      "\\def\\lcell{\\raggedright\\let\\\\\\tabularnewline}\\def\\rcell{\\raggedleft\\let\\\\\\tabularnewline}%",
      ...lines,
      "\\endgroup",
    ];
  }
  const note = findTruncationNote(table);
  const noteLines = note ? ["", formatLatexCell({ text: note })] : [];
  return [isLong ? "% \\usepackage{longtable}" : "\\noindent", ...lines, ...noteLines, ""].join("\n");
}
