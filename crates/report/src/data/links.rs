//! Reads `equivalences`, replacing each game string by its index in [`Dictionaries::games`].

use anyhow::{Context, Result};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::Dictionaries;
use nimsweep_dataset::{Dataset, EquivalenceRow, TableRow};

/// The equivalence between a game and its class representative.
#[derive(Clone, Copy)]
pub struct EquivalenceLink {
    pub same_as: usize,
    pub shift: i64,
    pub evidence: Evidence,
    /// The number of heaps compared, if `evidence` is [`Evidence::Observed`].
    pub heap_count: Option<u64>,
}

/// The `evidence` column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Rules,
    Periods,
    Observed,
}

impl EquivalenceLink {
    pub fn is_certain(&self) -> bool {
        self.evidence != Evidence::Observed
    }
}

pub fn read_links(
    dataset: &Dataset,
    dictionaries: &Dictionaries,
) -> Result<Vec<Option<EquivalenceLink>>> {
    let Some(rows) = dataset.stream_table::<EquivalenceRow>()? else { return Ok(Vec::new()) };
    let mut links = vec![None; dictionaries.games.len()];
    for row in rows {
        let EquivalenceRow { game, same_as, shift, evidence, heaps } = row?;
        let evidence = Evidence::deserialize(StrDeserializer::<ValueError>::new(&evidence))
            .with_context(|| format!("{}: invalid `evidence` value", EquivalenceRow::FILE))?;
        let indices =
            dictionaries.games.get_index_of(&game).zip(dictionaries.games.get_index_of(&same_as));
        if let Some((game, same_as)) = indices {
            links[game] = Some(EquivalenceLink { same_as, shift, evidence, heap_count: heaps });
        }
    }
    Ok(links)
}
