//! Validates the tables against the config: each family member must have exactly one row.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::context::VerifyContext;
use super::mismatch::{Mismatch, check_equal};
use super::report::{UncheckedClaim, UncheckedProof, VerificationReport};
use super::stored_values::ValueFiles;
use nimsweep_config::FamilyMember;
use nimsweep_dataset::{CountRow, CycleRow, PeriodRow, RareHeapRow};

/// The data that the tables contain for one game.
#[derive(Default)]
pub struct GameEntry {
    /// The game's first `periods` row, with the family-specific columns cleared.
    pub row: Option<Box<PeriodRow>>,
    /// The family-specific columns of each of the game's rows.
    pub members: Vec<FamilyMembership>,
    /// Number of the game's rows in `counts`.
    pub count_row_count: u64,
    /// Number of the game's rows in `cycles` and `rare_heaps`.
    pub listed_heap_count: u64,
    /// The `heaps` column of the game's equivalence class, if the equivalence is observed.
    pub agreement_len: Option<u64>,
    /// Index of the first game with the same standard form.
    pub class: usize,
    /// The number of leading zeros in addition to those of the standard form.
    pub shift: u64,
    /// Whether a game with the same standard form may be proved or have a longer range.
    pub has_deeper_member: bool,
}

pub struct FamilyMembership {
    pub family: usize,
    /// Index of the member's reference game in `config.references`.
    pub reference: Option<usize>,
    pub first_difference: Option<u64>,
    pub compared_to: Option<u64>,
}

/// Groups the rows by the config's game index, and adds missing or unexpected rows to `report`.
/// If `selected_games` is not empty, the rows of other games are skipped.
pub fn load_entries(
    context: &VerifyContext,
    files: &ValueFiles,
    selected_games: &[usize],
    report: &mut VerificationReport,
) -> Result<Vec<GameEntry>> {
    let (config, games) = (&context.config, &context.config.games);
    let mut entries: Vec<_> = (0..games.len()).map(|_| GameEntry::default()).collect();
    let selected_games: HashSet<_> = selected_games.iter().copied().collect();
    let is_selected = |game: Option<usize>| {
        selected_games.is_empty() || game.is_some_and(|game| selected_games.contains(&game))
    };
    let mut unknown_games = files.unknown_games.clone();
    for row in context.stream_table::<CountRow>()?.into_iter().flatten() {
        let name = row?.game;
        match games.find_index(&name) {
            Some(game) => entries[game].count_row_count += 1,
            None => drop(unknown_games.insert(name)),
        }
    }
    let cycle_games = context
        .stream_table::<CycleRow>()?
        .into_iter()
        .flatten()
        .map(|row| row.map(|row| row.game));
    let rare_games = context
        .stream_table::<RareHeapRow>()?
        .into_iter()
        .flatten()
        .map(|row| row.map(|row| row.game));
    for name in cycle_games.chain(rare_games) {
        let name = name?;
        match games.find_index(&name) {
            Some(game) => entries[game].listed_heap_count += 1,
            None => drop(unknown_games.insert(name)),
        }
    }
    // The values and counts of an incomplete run may be newer or older than its other tables.
    for name in unknown_games.iter().filter(|_| context.is_complete() && is_selected(None)) {
        report.record_mismatch(name, Mismatch::UnknownGame);
    }

    let mut unmatched_members = HashMap::<_, Vec<_>>::new();
    for (index, family) in config.families.iter().enumerate() {
        let members = (0..family.len()).rev();
        for member in members.filter(|&member| is_selected(Some(family.get_game_index(member)))) {
            let key = (family.name.clone(), family.format_label(member));
            unmatched_members.entry(key).or_default().push((index, member));
        }
    }
    for row in context.dataset.stream_periods()? {
        let row = row?;
        if !is_selected(games.find_index(&row.game)) {
            continue;
        }
        report.row_count += 1;
        let key = (row.family.clone(), row.label.clone());
        let Some((family, member)) = unmatched_members.get_mut(&key).and_then(Vec::pop) else {
            // A run that has just started may not have replaced the table of an earlier config yet.
            if context.is_complete() {
                let family = format!("family {:?}", row.family);
                report.record_mismatch(&row.game, Mismatch::UnexpectedRow(family));
            } else if row.proof.is_some() {
                let (games, cpu_time, required_memory) = (vec![row.game], None, None);
                report.unchecked_proofs.push(UncheckedProof { games, cpu_time, required_memory });
                report.proof_count += 1;
            }
            continue;
        };
        let member = config.families[family].build_member(member);
        if let Err(mismatch) =
            check_and_add_row(context, family, &member, row, &mut entries[member.game])
        {
            report.record_mismatch(games.get_canonical_text(member.game), mismatch);
        }
    }

    let mut unmatched_members: Vec<_> = unmatched_members.into_values().flatten().collect();
    unmatched_members.sort_unstable();
    for (family, member) in unmatched_members {
        let family = &config.families[family];
        let game = family.get_game_index(member);
        let has_started = files.contains_game(game)
            || entries[game].count_row_count > 0
            || entries[game].row.is_some();
        let may_be_unscheduled =
            family.paused || context.has_selection() || config.time_limit.is_some();
        if context.is_complete() && (has_started || !may_be_unscheduled) {
            report.record_mismatch(
                games.get_canonical_text(game),
                Mismatch::MissingRow(format!("family {:?}", family.name)),
            );
        } else {
            report.record_unchecked(UncheckedClaim::NotStarted, games.get_canonical_text(game));
        }
    }
    Ok(entries)
}

/// Validates `row` against `member` and the game's other rows, then adds it to `entry`.
fn check_and_add_row(
    context: &VerifyContext,
    family: usize,
    member: &FamilyMember,
    row: PeriodRow,
    entry: &mut GameEntry,
) -> Result<(), Mismatch> {
    let config = &context.config;
    let actual = (&*row.game, &row.digits, row.k, &row.set);
    let expected =
        (config.games.get_canonical_text(member.game), &member.digits, member.k, &member.set);
    check_equal("[`game`, `digits`, `k`, `set`]", actual, expected)?;
    let names = &config.families[family].param_names;
    let expected =
        |name: &String| member.params[names.iter().position(|param_name| param_name == name)?];
    for name in names.iter().filter(|&name| name != "k").chain(row.params.keys()) {
        check_equal(&format!("`{name}`"), row.params.get(name).copied().flatten(), expected(name))?;
    }
    let PeriodRow { first_difference, compared_to, .. } = row;
    let reference = member.reference;
    let expected = reference.map(|index| config.references.get_canonical_text(index));
    match check_equal("`reference`", row.reference.as_deref(), expected) {
        Ok(()) => entry.members.push(FamilyMembership {
            family,
            reference,
            first_difference,
            compared_to,
        }),
        // The table of an incomplete run may still correspond to an earlier config.
        Err(_) if !context.is_complete() => {}
        Err(mismatch) => return Err(mismatch),
    }

    let game_row = PeriodRow {
        family: String::new(),
        label: String::new(),
        digits: None,
        k: None,
        set: None,
        params: Default::default(),
        reference: None,
        compared_to: None,
        first_difference: None,
        seconds: 0.0,
        ..row
    };
    match &entry.row {
        Some(first) if **first != game_row => {
            return Err(Mismatch::InconsistentRows);
        }
        Some(_) => {}
        None => entry.row = Some(Box::new(game_row)),
    }
    Ok(())
}
