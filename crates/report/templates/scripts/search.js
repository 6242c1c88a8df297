// Matches a search query against each game's aliases, which aliases.rs generates. This script does
// not parse rules.
const MATCH_SCORES = { none: 0, partial: 1, exact: 2 };

// Removes typographic differences: letter case, spacing, the kind of bracket, the order of a list
// of numbers, and the leading and trailing zeros of a decimal fraction.
function normalizeText(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u0306]/g, "")
    .replaceAll("·", ".")
    .replace(/^\s*0?\./, "0.")
    .replace(/^(\w\.\w*?)0*(?=\s|$)/, "$1")
    .replace(/['’]s\b|[\s'’]|(?<=[a-z])-/g, "")
    .replace(/=?[([{]+/g, "(")
    .replace(/[)\]}]+/g, ")")
    .replace(/(?<=^|[=(])\d+(,\d+)+(?![\d.,]|mod)/g, (list) => list.split(",").sort((a, b) => a - b).join(","));
}

// Returns a function that gives one of `MATCH_SCORES` for a game.
function createMatcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return () => MATCH_SCORES.partial;
  const normalizedQuery = normalizeText(query);
  // A list of numbers without brackets is also a query for that set.
  const keys = normalizedQuery.includes(",") ? [normalizedQuery, `(${normalizedQuery})`] : [normalizedQuery];
  return (game) => {
    game.keys ??= [game.label, game.shortRule, ...game.aliases.split("|")].map(normalizeText);
    if (keys.some((key) => game.keys.includes(key))) return MATCH_SCORES.exact;
    game.searchText ??= `${game.label} ${game.shortRule} ${game.commonName}`.toLowerCase();
    return words.every((word) => game.searchText.includes(word)) ? MATCH_SCORES.partial : MATCH_SCORES.none;
  };
}
