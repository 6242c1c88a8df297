//! A list that is truncated for display.

use anyhow::Result;
use serde::Serialize;

/// A prefix of a list, with the length of the full list.
#[derive(Debug, Serialize)]
pub struct TruncatedList<T> {
    pub entries: Vec<T>,
    pub total_count: usize,
}

impl<T> TruncatedList<T> {
    pub fn from_first(limit: usize, items: impl IntoIterator<Item = T>) -> Self {
        let mut items = items.into_iter();
        let entries: Vec<_> = items.by_ref().take(limit).collect();
        Self { total_count: entries.len() + items.count(), entries }
    }

    pub fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<TruncatedList<U>> {
        let entries = self.entries.into_iter().map(convert).collect::<Result<_>>()?;
        Ok(TruncatedList { entries, total_count: self.total_count })
    }
}
