//! Writes the `cycles` and `rare_heaps` tables from the heap lists that class members hold.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use super::tables::SweepSnapshot;
use crate::analysis::{EquivalenceEvidence, GameEquivalence};
use nimsweep_dataset::{CycleRow, GameResult, RareHeapRow, TableRow, write_grouped_table};

impl SweepSnapshot<'_> {
    /// Writes both tables to `directory`. `links` is each game's row of the equivalences table.
    pub(super) fn write_class_tables(
        &self,
        directory: &Path,
        links: &[GameEquivalence],
    ) -> Result<()> {
        let mut games: Vec<_> = (0..links.len()).collect();
        games.sort_by_key(|&game| (links[game].same_as, links[game].same_as != game));
        let list_classes = || games.chunk_by(|&a, &b| links[a].same_as == links[b].same_as);
        let to_rows = |(game, pairs): (usize, Vec<(u64, u64)>)| {
            (self.plan.get_game_name(game), pairs.into_iter().map(Into::<[u64; 2]>::into))
        };
        let (cycle_result, rare_heap_result) = rayon::join(
            || {
                let cycles = list_classes().filter_map(|class| self.find_cycle(class, links));
                write_grouped_table(
                    &directory.join(CycleRow::FILE),
                    CycleRow::COLUMNS,
                    cycles.map(to_rows),
                )
            },
            || {
                let lists = list_classes().filter_map(|class| self.find_rare_heaps(class, links));
                write_grouped_table(
                    &directory.join(RareHeapRow::FILE),
                    RareHeapRow::COLUMNS,
                    lists.map(to_rows),
                )
            },
        );
        cycle_result.and(rare_heap_result)
    }

    /// Returns the cycle of `class`, with the game that names it. That is the representative, unless
    /// it is only observed to equal the proved member.
    fn find_cycle(
        &self,
        class: &[usize],
        links: &[GameEquivalence],
    ) -> Option<(usize, Vec<(u64, u64)>)> {
        let is_observed = |game: usize| links[game].evidence == EquivalenceEvidence::Observed;
        let [exact, observed] =
            [false, true].map(|kind| class.iter().filter(move |&&game| is_observed(game) == kind));
        exact.chain(observed).find_map(|&game| {
            let GameEquivalence { same_as, shift, .. } = links[game];
            let (name, shift) = if is_observed(game) { (game, 0) } else { (same_as, -shift) };
            Some((name, self.get_record(game)?.list_cycle(shift)?))
        })
    }

    /// Returns the representative of `class` and its rare heaps, from the deepest member that has
    /// its standard form. Whether a heap is rare depends on the rule as well as on the values.
    fn find_rare_heaps(
        &self,
        class: &[usize],
        links: &[GameEquivalence],
    ) -> Option<(usize, Vec<(u64, u64)>)> {
        let members =
            class.iter().filter(|&&game| links[game].evidence == EquivalenceEvidence::Rules);
        let holds_list = |(_, result): &(_, GameResult)| result.rare_heaps.is_some();
        let mut holders: Vec<_> = members
            .filter_map(|&game| Some((links[game], self.get_record(game)?)))
            .filter(holds_list)
            .collect();
        // The sort is stable, and the representative is the first member of its class.
        holders.sort_by_key(|(_, result)| Reverse(result.depth()));
        let representative = self.get_record(class[0]);
        let min_depth = representative.map_or(0, |result| result.depth());
        holders
            .iter()
            .filter(|(_, result)| result.depth() >= min_depth)
            .find_map(|(link, result)| Some((link.same_as, result.list_rare_heaps(-link.shift)?)))
    }
}
