//! Size limits of the report page.
//!
//! These limits truncate only lists and charts, to keep the page readable and under about 10 MB.
//! Counts and conclusions always cover the full dataset, and the page notes each truncation.

/// Maximum row count of the table of all games, at about 500 bytes per row including details.
/// Games that are referenced elsewhere on the page are included even beyond this limit.
pub const MAX_CATALOGUE_ROWS: usize = 20_000;

/// Maximum number of comparisons, grids, or series of one kind that are rendered.
pub const MAX_SECTIONS_PER_KIND: usize = 8;

/// Maximum cell count of a grid: enough for all three-digit octal codes. More is unreadable.
pub const MAX_GRID_CELLS: usize = 512;

/// Maximum length of a list of families, codes, sets or classes.
pub const MAX_LIST_ENTRIES: usize = 300;

/// Maximum length of a list that is nested in another list's entry.
pub const MAX_EXAMPLES: usize = 16;

/// Maximum row count of a summary table, such as the longest periods or the counts by range.
pub const MAX_SUMMARY_ROWS: usize = 8;

/// Maximum number of minimal sets to find. Every set of the series is tested against each one.
pub const MAX_MINIMAL_SETS: usize = 64;

/// Maximum number of members in a strip chart. Each cell adds about 50 bytes.
pub const MAX_STRIPS: usize = 64;
/// Minimum and maximum last heap of a strip.
pub const STRIP_LAST_HEAP_BOUNDS: (u64, u64) = (47, 79);

/// Last heap of Lasker's Nim whose splits are analyzed. The cost is quadratic in this value.
pub const MAX_LASKER_HEAP: u64 = 1023;

/// Maximum number of open games that are plotted, at up to 60 kB each.
pub const MAX_PLOTTED_GAMES: usize = 36;

/// Last heap in a scatter plot of values. More points would saturate the plot.
pub const MAX_PLOTTED_HEAP: u64 = 100_000;

/// Last heap of the initial values in a game's details, which are computed for every table row.
pub const MAX_DETAILS_HEAP: u64 = 59;

/// Maximum number of members across all heat maps.
pub const MAX_HEAT_MAP_CELLS: usize = 20_000;
/// Maximum number of parameter values on one axis of a heat map.
pub const MAX_HEAT_MAP_AXIS_LEN: usize = 100;

/// Maximum parameter count for the conjecture and relation searches. The number of candidates grows
/// as the fourth power of the parameter count.
pub const MAX_SEARCH_PARAMS: usize = 6;
