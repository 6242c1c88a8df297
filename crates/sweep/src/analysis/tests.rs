//! Tests equivalence classes against a direct comparison of full sequences, and family comparisons
//! against their definition.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::equivalence::{EquivalenceEvidence, GameEquivalence};
use super::*;
use nimsweep_config::{Config, ConfigOverrides};
use nimsweep_core::engine::Isa;
use nimsweep_core::game::{Game, Goal};

/// Number of values taken from a proved game. Exceeds the first difference of any two test games.
const PROVED_VALUE_COUNT: u64 = 3000;

struct TestSweep {
    config: Config,
    summaries: Vec<CompactSummary>,
    values: Vec<Vec<u64>>,
}

impl TestSweep {
    /// Parses the config `text` and computes each game up to `max_heap_of(rule_text)`.
    fn new(text: &str, mut max_heap_of: impl FnMut(&str) -> u64) -> Self {
        let config = Config::parse(text, "test".as_ref(), &ConfigOverrides::default()).unwrap();
        let compute = |index: usize| {
            let mut game = Game::new(config.games.parse_rule(index), Isa::best());
            let heaps = max_heap_of(config.games.get_canonical_text(index));
            game.advance(&Goal { heaps, memory: 1 << 30, threads: 1 }, &mut |_| false).unwrap();
            let summary = CompactSummary::from(&game.summary(&config.thresholds).unwrap());
            let values =
                game.range(0..if summary.proved { PROVED_VALUE_COUNT } else { heaps + 1 }).unwrap();
            (summary, values)
        };
        let (summaries, values) = (0..config.games.len()).map(compute).unzip();
        Self { config, summaries, values }
    }

    fn from_rules(rules: &str, max_heap_of: impl FnMut(&str) -> u64) -> Self {
        Self::new(&format!("heaps = 2000\n[[family]]\nname = 'f'\nrules = {rules}"), max_heap_of)
    }

    /// Returns the equivalence rows and the number of value reads needed to compute them.
    fn compute_rows(&self) -> (Vec<GameEquivalence>, usize) {
        let read_count = AtomicUsize::new(0);
        let read = |game: usize, heaps: Range<u64>, visit: &mut dyn FnMut(&[u64])| {
            read_count.fetch_add(1, Ordering::Relaxed);
            self.values[game][heaps.start as usize..heaps.end as usize].chunks(7).for_each(visit);
            Ok(true)
        };
        (find_equivalences(&self.config, &self.summaries, &read).unwrap(), read_count.into_inner())
    }

    /// Returns the representative, shift and evidence of the game `rule_text`.
    fn find_row(&self, rule_text: &str) -> (&str, i64, EquivalenceEvidence) {
        let row = self.compute_rows().0[self.config.games.find_index(rule_text).unwrap()];
        (self.config.games.get_canonical_text(row.same_as), row.shift, row.evidence)
    }

    fn get_stripped_values(&self, game: usize) -> &[u64] {
        let values = &self.values[game];
        &values[values.iter().take_while(|&&value| value == 0).count()..]
    }

    fn sequences_agree(&self, a: usize, b: usize) -> bool {
        let (a, b) = (self.get_stripped_values(a), self.get_stripped_values(b));
        a.is_empty() == b.is_empty() && a.iter().zip(b).all(|(a, b)| a == b)
    }

    /// Asserts that each row matches the computed values and that all games of a class agree.
    fn assert_rows_valid(&self, rows: &[GameEquivalence]) {
        for (game, row) in rows.iter().enumerate() {
            let name = self.config.games.get_canonical_text(game);
            assert_eq!(rows[row.same_as].same_as, row.same_as, "{name}");
            for (n, &value) in self.values[row.same_as].iter().enumerate() {
                let heap = n.checked_add_signed(row.shift as isize);
                let actual = heap.map_or(Some(&0), |heap| self.values[game].get(heap));
                assert!(
                    actual.is_none_or(|&actual| actual == value),
                    "{name} differs from its representative at heap {n}"
                );
            }
            let proved = self.summaries[game].proved && self.summaries[row.same_as].proved;
            assert_eq!(
                row.evidence == EquivalenceEvidence::Periods,
                proved && row.evidence != EquivalenceEvidence::Rules
            );
            assert_eq!(
                row.compared_count.is_some(),
                row.evidence == EquivalenceEvidence::Observed,
                "{name}"
            );
            let min_len = self.values[game].len().min(self.values[row.same_as].len());
            assert!(row.compared_count.is_none_or(|heaps| heaps < min_len as u64), "{name}");
            for other in (0..game).filter(|&other| rows[other].same_as == row.same_as) {
                let mut pairs =
                    self.get_stripped_values(game).iter().zip(self.get_stripped_values(other));
                assert!(pairs.all(|(a, b)| a == b), "{name}");
            }
        }
    }
}

/// Config rules covering sparse, dense, restricted and quickly proved subtraction games.
const MIXED_RULES: &str = "['0.xxx', '4.xxx', 'grundy', '0.6[1]', '0.6 split-heap=1..400', \
    '0.0 take=$set', 'lasker some-part=$k']\nset = { subsets_of = '1..9' }\nk = '1..8'";

#[test]
fn classes_match_pairwise_comparison() {
    let sweep = TestSweep::from_rules(MIXED_RULES, |_| 700);
    let (rows, read_count) = sweep.compute_rows();
    sweep.assert_rows_valid(&rows);
    for a in 0..rows.len() {
        for b in 0..a {
            let names = [a, b].map(|game| sweep.config.games.get_canonical_text(game));
            assert_eq!(
                rows[a].same_as == rows[b].same_as,
                sweep.sequences_agree(a, b),
                "{names:?}"
            );
        }
    }
    assert!(read_count < 2 * rows.len(), "too many value reads: {read_count}");
}

#[test]
fn truncated_games_do_not_merge_distinct_classes() {
    let mut random = fastrand::Rng::with_seed(5);
    for heap_limit in [8, 40, 600] {
        let sweep = TestSweep::from_rules(MIXED_RULES, |_| random.u64(0..heap_limit));
        sweep.assert_rows_valid(&sweep.compute_rows().0);
    }
}

#[test]
fn split_codes_map_to_octal_representatives() {
    let sweep = TestSweep::from_rules(
        "['4.4', '0.77', '4.44', '0.776', '0.7760000001', '0.0', '4.0']",
        |_| 500,
    );
    assert_eq!(sweep.find_row("4.4"), ("0.77", 1, EquivalenceEvidence::Rules));
    assert_eq!(sweep.find_row("4.44").0, "0.776");
    assert_eq!(sweep.find_row("0.0"), ("0.0", 0, EquivalenceEvidence::Rules));
}

#[test]
fn late_difference_splits_class() {
    let rules = "['0.161', '0.36']";
    for heaps in [500, 518] {
        assert_eq!(
            TestSweep::from_rules(rules, |_| heaps).find_row("0.161"),
            ("0.36", 0, EquivalenceEvidence::Observed)
        );
    }
    for heaps in [519, 2000] {
        assert_eq!(TestSweep::from_rules(rules, |_| heaps).find_row("0.161").0, "0.161");
    }
}

#[test]
fn compares_unproved_game_beyond_proof_range() {
    let (capped, rules) = ("0.77 split-heap=1..300", "['kayles', 'kayles split-heap=1..300']");
    let mut sweep = TestSweep::from_rules(rules, |_| 300);
    assert_eq!(
        sweep.find_row(capped).0,
        capped,
        "no computed heap exceeds the split-heap limit of 300"
    );
    sweep.config.thresholds.heaps = 1;
    assert_eq!(sweep.find_row(capped).0, "0.77");
    let mut sweep = TestSweep::from_rules(rules, |_| 310);
    sweep.config.thresholds.heaps = 1;
    assert_eq!(sweep.find_row(capped).0, capped);
}

#[test]
fn digests_distinguish_games_beyond_read_limit() {
    let config = TestSweep::from_rules("['0.6', '0.14']", |_| 0).config;
    let game = |digest| {
        let prefix_hashes = (0..=30).collect();
        CompactSummary { computed_to: 3 << 29, digest, prefix_hashes, ..CompactSummary::default() }
    };
    let row = |summaries: &[CompactSummary]| {
        find_equivalences(&config, summaries, &|_, _, _| panic!("unexpected value read")).unwrap()
            [1]
    };
    assert_eq!(row(&[game(1), game(1)]).compared_count, Some(1 << 30));
    assert_eq!(row(&[game(1), game(2)]).same_as, 1);
}

#[test]
fn comparison_uses_minimum_computed_heap() {
    let text = "heaps = 2000\ncompare = { name = 'c', base = 'a', other = 'b' }\nfamily = [\
        { name = 'a', rules = ['0.45', '0.44', '0.6', '0.3'] },\
        { name = 'b', rules = ['0.3', '0.6', '0.77', '0.7'] }]";
    let format_comparison = |max_heap: u64| {
        let sweep =
            TestSweep::new(text, |rule_text| if rule_text == "0.6" { max_heap } else { 2000 });
        compare_families(
            &sweep.config,
            sweep.config.max_heap,
            &sweep.config.comparisons[0],
            &sweep.summaries,
        )
        .to_string()
    };
    assert_eq!(
        format_comparison(2000),
        "c: 1 settled, 1 unsettled, 2 both, 0 neither (to heap 2000)"
    );
    // 0.45 is periodic from heap 498, so at heap 800 its pattern is observed but not yet proved.
    assert_eq!(
        format_comparison(800),
        "c: 1 settled, 1 unsettled, 2 both, 0 neither (to heap 800)"
    );
    assert_eq!(
        format_comparison(600),
        "c: 2 settled, 1 unsettled, 1 both, 0 neither (to heap 600)"
    );
    assert_eq!(
        format_comparison(100),
        "c: 1 settled, 0 unsettled, 1 both, 2 neither (to heap 100)"
    );
}
