//! Selects the games that a run computes, and the maximum heap of each.

use anyhow::{Result, bail};

use nimsweep_config::{Config, InvalidInputError, MAX_COUNT};
use nimsweep_core::rule::{Rule, truncate_for_display};
use nimsweep_dataset::GameSelection;

/// Returns each game's maximum heap: the maximum count if it has only a time limit, or `None` if it
/// is not scheduled. A game in several families gets the largest of their maximum heaps.
pub fn resolve_max_heaps(
    config: &Config,
    only: Option<&GameSelection>,
) -> Result<Vec<Option<u64>>> {
    let mut is_selected = vec![false; config.games.len()];
    for rule_text in only.iter().flat_map(|only| &only.games) {
        let Some(game) = config.games.find_index(rule_text) else {
            let display_name =
                rule_text.parse::<Rule>().map_or(rule_text.clone(), |rule| rule.to_short_string());
            bail!(InvalidInputError(format!(
                "--only {}: no family in the config contains this game; add it to a family, or compute it \
                 with `nimsweep show`",
                truncate_for_display(&display_name)
            )));
        };
        is_selected[game] = true;
    }
    let names: Vec<_> = config.families.iter().map(|family| family.name.as_str()).collect();
    let mut requested_families = only.iter().flat_map(|only| &only.families);
    if let Some(unknown) = requested_families.find(|name| !names.contains(&name.as_str())) {
        let (unknown, names) =
            (truncate_for_display(unknown), names[..names.len().min(20)].join(", "));
        bail!(InvalidInputError(format!(
            "--only-family {unknown}: unknown family; the config defines {names}"
        )));
    }

    let mut max_heaps = vec![None; config.games.len()];
    for family in &config.families {
        // A command-line selection overrides `paused` in the config.
        let is_family_selected =
            only.map_or(!family.paused, |only| only.families.contains(&family.name));
        let max_heap = only.and_then(|only| only.heaps).or(config.resolve_max_heap(family));
        for game in (0..family.len()).map(|member| family.get_game_index(member)) {
            if !is_family_selected && !is_selected[game] {
                continue;
            }
            if max_heap.is_none() && config.time_limit.is_none() {
                let name = truncate_for_display(&family.name);
                bail!(InvalidInputError(format!(
                    "family {name} has no heap or time limit; pass --heaps or --time-limit"
                )));
            }
            max_heaps[game] = max_heaps[game].max(Some(max_heap.unwrap_or(MAX_COUNT)));
        }
    }
    Ok(max_heaps)
}
