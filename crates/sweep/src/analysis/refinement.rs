//! Finds classes of equal sequences by partition refinement over prefixes of increasing length.
//!
//! Sequences are compared without their leading zeros, and a proved sequence is infinite. In the
//! trie of all sequences, a class is the set of games that end on one non-branching path. Its
//! members agree on all known values; a short game that is a prefix of two different longer games
//! joins neither class. Prefix hashes decide nearly every step, so values are read only when games
//! agree on the longest prefix for which all of them have a hash.

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::{CompactSummary, ValueReader};

/// An unproved game is read up to this length or its stored length, whichever is greater. Later
/// values are compared only by hash, since recomputing them can take as long as the run did.
const MIN_READ_LIMIT: u64 = 1 << 12;

/// Partitions games into classes whose sequences agree.
pub struct PartitionRefiner<'a> {
    summaries: &'a [CompactSummary],
    read_values: &'a ValueReader<'a>,
    read_limit: u64,
}

/// Games whose first `common_prefix_len` values are equal.
struct PrefixGroup {
    games: Vec<usize>,
    common_prefix_len: u64,
}

/// Equal keys imply equal values over the compared range. Unequal keys imply nothing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum EqualityKey {
    Pattern((u64, u64, u64)),
    Prefix(u64),
    Digest(u64, u128),
}

impl<'a> PartitionRefiner<'a> {
    pub fn new(
        summaries: &'a [CompactSummary],
        read_values: &'a ValueReader<'a>,
        store_heaps: u64,
    ) -> Self {
        Self {
            summaries,
            read_values,
            read_limit: store_heaps.saturating_add(1).max(MIN_READ_LIMIT),
        }
    }

    /// Returns the number of values of `game` that can be compared, or `u64::MAX` if it is proved.
    pub fn compute_comparable_len(&self, game: usize) -> u64 {
        match self.summaries[game].compute_stripped_len() {
            _ if self.summaries[game].proved => u64::MAX,
            len if len > self.read_limit => {
                self.read_limit.max(1 << self.summaries[game].prefix_hashes.len() >> 1)
            }
            len => len,
        }
    }

    /// Partitions `games` and returns the classes that have at least two members.
    pub fn find_classes(&self, games: Vec<usize>) -> Result<Vec<Vec<usize>>> {
        let mut classes = Vec::new();
        let mut groups = vec![PrefixGroup { games, common_prefix_len: 0 }];
        while !groups.is_empty() {
            let steps = groups.into_par_iter().map(|group| self.refine_until_branch(group));
            groups = Vec::new();
            for (class, branches) in steps.collect::<Result<Vec<_>>>()? {
                classes.extend(
                    self.partition_by_digest(class).into_iter().filter(|class| class.len() > 1),
                );
                groups.extend(branches.into_iter().filter(|branch| branch.games.len() > 1));
            }
        }
        Ok(classes)
    }

    /// Refines `group` until it branches. Returns the games whose sequences end before the branch
    /// point, and the branches.
    fn refine_until_branch(
        &self,
        mut group: PrefixGroup,
    ) -> Result<(Vec<usize>, Vec<PrefixGroup>)> {
        let mut class = Vec::new();
        loop {
            let PrefixGroup { mut games, common_prefix_len } = group;
            class
                .extend(games.extract_if(.., |game| {
                    self.compute_comparable_len(*game) <= common_prefix_len
                }));
            let pattern = games
                .first()
                .and_then(|&game| self.get_determining_pattern(game, common_prefix_len));
            let has_same_pattern =
                |&game: &usize| self.get_determining_pattern(game, common_prefix_len) == pattern;
            if games.len() <= 1 || pattern.is_some() && games.iter().all(has_same_pattern) {
                class.extend(games);
                return Ok((class, Vec::new()));
            }
            match <[_; 1]>::try_from(self.refine_group(games, common_prefix_len)?) {
                Ok([single_group]) => group = single_group,
                Err(branches) => return Ok((class, branches)),
            }
        }
    }

    /// Runs one refinement step on `games`, which are all longer than `common_prefix_len`: either
    /// splits them or extends their common prefix.
    fn refine_group(&self, games: Vec<usize>, common_prefix_len: u64) -> Result<Vec<PrefixGroup>> {
        let to_groups = |parts: Vec<Vec<usize>>, common_prefix_len| {
            Ok(parts.into_iter().map(|games| PrefixGroup { games, common_prefix_len }).collect())
        };
        let summary = |game: usize| &self.summaries[game];
        let all_proved = games.iter().all(|&game| summary(game).proved);
        let first_pattern = summary(games[0]).compute_stripped_pattern();
        if all_proved
            && games.iter().any(|&game| summary(game).compute_stripped_pattern() != first_pattern)
        {
            return to_groups(
                group_by_key(games, |game| summary(game).compute_stripped_pattern()),
                common_prefix_len,
            );
        }
        let min_hash_count =
            games.iter().map(|&game| summary(game).prefix_hashes.len()).min().unwrap_or(0);
        if let Some(hash_index) =
            min_hash_count.checked_sub(1).filter(|hash_index| 1 << hash_index > common_prefix_len)
        {
            return to_groups(
                group_by_key(games, |game| summary(game).prefix_hashes[hash_index]),
                1 << hash_index,
            );
        }
        if common_prefix_len >= self.read_limit && !all_proved {
            // Separate the games that have further prefix hashes from those with only a pattern.
            let pattern = |game: usize| match summary(game).proved {
                true => summary(game).compute_stripped_pattern(),
                false => self.get_determining_pattern(game, common_prefix_len),
            };
            return to_groups(group_by_key(games, pattern), common_prefix_len);
        }
        let min_len =
            games.iter().map(|&game| self.compute_comparable_len(game)).min().unwrap_or(0);
        let max_readable_len = if all_proved { u64::MAX } else { self.read_limit };
        let end = min_len.min(max_readable_len).min((common_prefix_len + 1).next_power_of_two());
        to_groups(self.partition_by_values(games, common_prefix_len, end)?, end)
    }

    /// Returns the pattern of `game` if the pattern and the first `common_prefix_len` values
    /// determine the rest of the sequence.
    fn get_determining_pattern(
        &self,
        game: usize,
        common_prefix_len: u64,
    ) -> Option<(u64, u64, u64)> {
        self.summaries[game]
            .compute_stripped_pattern()
            .filter(|(preperiod, period, _)| preperiod + period <= common_prefix_len)
    }

    /// Partitions `games` by their values in `common_prefix_len..end`, with as few reads as
    /// possible.
    fn partition_by_values(
        &self,
        games: Vec<usize>,
        common_prefix_len: u64,
        end: u64,
    ) -> Result<Vec<Vec<usize>>> {
        let equal_groups = group_by_key(games, |game| {
            let summary = &self.summaries[game];
            let prefix = summary
                .prefix_hashes
                .get(compute_covering_hash_index(end))
                .map(|&hash| EqualityKey::Prefix(hash));
            // Equal digests imply equal values only if the digests cover the range up to `end`.
            let digest_key = match summary.compute_stripped_len() >= end {
                true => Ok(EqualityKey::Digest(summary.computed_to, summary.digest)),
                false => Err(game),
            };
            self.get_determining_pattern(game, common_prefix_len)
                .map(EqualityKey::Pattern)
                .or(prefix)
                .map_or(digest_key, Ok)
        });
        if equal_groups.len() == 1 {
            return Ok(equal_groups);
        }
        let hash = |games: &Vec<usize>| {
            let leading_zeros = self.summaries[games[0]].leading_zeros;
            let mut hasher = Xxh3::new();
            let is_read = (self.read_values)(
                games[0],
                leading_zeros + common_prefix_len..leading_zeros + end,
                &mut |values| {
                    hasher.update(bytemuck::cast_slice(values));
                },
            )?;
            // A game whose values are unavailable gets a unique key, so it matches no other game.
            Ok(if is_read { Ok(hasher.digest128()) } else { Err(games[0]) })
        };
        let hashes = equal_groups.par_iter().map(hash).collect::<Result<Vec<_>>>()?;
        let parts = group_by_key((0..equal_groups.len()).collect(), |index| hashes[index]);
        let games = |part: Vec<usize>| {
            part.iter().flat_map(|&index| &equal_groups[index]).copied().collect()
        };
        Ok(parts.into_iter().map(games).collect())
    }

    /// Splits `class` if its digests show a difference beyond the compared values.
    fn partition_by_digest(&self, class: Vec<usize>) -> Vec<Vec<usize>> {
        let digest_key = |game: usize| {
            let summary = &self.summaries[game];
            ((summary.leading_zeros, summary.computed_to), summary.digest)
        };
        let unread = class.iter().filter(|&&game| {
            self.compute_comparable_len(game) < self.summaries[game].compute_stripped_len()
        });
        let mut unread: Vec<_> = unread.map(|&game| digest_key(game)).collect();
        unread.sort_unstable();
        match unread.array_windows().any(|[a, b]| a.0 == b.0 && a.1 != b.1) {
            true => group_by_key(class, digest_key),
            false => vec![class],
        }
    }
}

/// Returns the index of the first prefix hash that covers `len` values.
fn compute_covering_hash_index(len: u64) -> usize {
    len.next_power_of_two().ilog2() as usize
}

/// Groups `items` by equal `key`, in ascending key order.
fn group_by_key<K: Ord>(items: Vec<usize>, key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let mut keyed: Vec<_> = items.into_iter().map(|item| (key(item), item)).collect();
    keyed.sort_unstable();
    let parts = keyed.chunk_by(|a, b| a.0 == b.0);
    parts.map(|part| part.iter().map(|pair| pair.1).collect()).collect()
}
