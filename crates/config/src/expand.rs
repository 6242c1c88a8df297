//! Family expansion: parses each member and reference as a rule, and assigns it a game index.

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use super::document::ConfigError;
use super::family::{Family, ReferenceIndices};
use super::family_spec::FamilySpec;
use super::{Config, GameSet, compute_default_thread_count};
use nimsweep_core::engine::general::get_heap_limit;
use nimsweep_core::rule::{Rule, RuleError, truncate_for_display};

/// Members per parallel batch. A family of at most this size is expanded without a thread pool.
const BATCH_SIZE: usize = 1 << 14;

/// The reason that a member or its reference is invalid. `label` is its text, truncated for display.
#[derive(Debug, thiserror::Error)]
enum MemberError {
    #[error("`{label}` is not a rule: {error}")]
    InvalidRule { label: String, error: RuleError },
    #[error(
        "the values of `{label}` are indices into its own misère quotient, and are not comparable \
         with another game's; remove this family's `reference`"
    )]
    MisereReference { label: String },
    #[error(
        "`{label}` cannot be computed beyond heap {limit}, but `heaps` is {max_heap}; lower \
         `heaps`, or move this rule to a family with its own `heaps`"
    )]
    HeapLimitExceeded { label: String, limit: u64, max_heap: u64 },
}

/// Expands `spec`, and adds its family, games and references to `config`.
pub(super) fn expand_family(spec: FamilySpec, config: &mut Config) -> Result<(), ConfigError> {
    let FamilySpec { mut family, rules, reference, .. } = spec;
    let (max_heap, thread_count) = (config.resolve_max_heap(&family), config.thread_count);

    let has_reference = reference.is_some();
    if let Some((value, template)) = reference {
        let canonicalize_member = |member| {
            let label = template.substitute_bindings(&family.decode_member_index(member).1);
            canonicalize_label(&label, max_heap, has_reference).map_err(|error| {
                if template.is_constant() {
                    value.make_error(error)
                } else {
                    value.make_error(add_error_context(&family, member, error))
                }
            })
        };
        family.references = match template.is_constant() {
            true => ReferenceIndices::Common(config.references.insert(&canonicalize_member(0)?)),
            false => ReferenceIndices::ByMember(intern_games(
                family.len(),
                canonicalize_member,
                &mut config.references,
                thread_count,
            )?),
        };
    }
    let canonicalize_member = |member| {
        let to_error = |error| {
            rules[family.decode_member_index(member).0]
                .make_error(add_error_context(&family, member, error))
        };
        canonicalize_label(&family.format_label(member), max_heap, has_reference).map_err(to_error)
    };
    family.games =
        intern_games(family.len(), canonicalize_member, &mut config.games, thread_count)?;
    config.families.push(family);
    Ok(())
}

fn add_error_context(family: &Family, member: usize, error: MemberError) -> String {
    let (block, bindings) = family.decode_member_index(member);
    family.get_block_combinations(block).add_error_context(bindings.values, error)
}

/// Inserts each member's canonical string into `games`, and returns the members' game indices.
fn intern_games(
    member_count: usize,
    canonicalize_member: impl Fn(usize) -> Result<String, ConfigError> + Sync,
    games: &mut GameSet,
    thread_count: Option<usize>,
) -> Result<Vec<u32>, ConfigError> {
    let start_pool = || {
        ThreadPoolBuilder::new()
            .num_threads(thread_count.unwrap_or_else(compute_default_thread_count))
            .build()
            .ok()
    };
    let pool = (member_count > BATCH_SIZE).then(start_pool).flatten();
    let mut game_indices = Vec::with_capacity(member_count);
    for start in (0..member_count).step_by(BATCH_SIZE) {
        let batch = start..member_count.min(start + BATCH_SIZE);
        // Collect results in order, so that the reported error is independent of thread scheduling.
        let canonical_texts: Vec<_> = match &pool {
            Some(pool) => {
                pool.install(|| batch.into_par_iter().map(&canonicalize_member).collect())
            }
            None => batch.map(&canonicalize_member).collect(),
        };
        for canonical_text in canonical_texts {
            game_indices.push(games.insert(&canonical_text?) as u32);
        }
    }
    Ok(game_indices)
}

/// Parses `label`, checks that the rule is computable to `max_heap`, and returns its canonical string.
fn canonicalize_label(
    label: &str,
    max_heap: Option<u64>,
    has_reference: bool,
) -> Result<String, MemberError> {
    let truncate_label = || truncate_for_display(label);
    let rule: Rule = label
        .parse()
        .map_err(|error| MemberError::InvalidRule { label: truncate_label(), error })?;
    match (get_heap_limit(&rule), max_heap) {
        _ if rule.is_misere() && has_reference => {
            Err(MemberError::MisereReference { label: truncate_label() })
        }
        (Some(limit), Some(max_heap)) if max_heap > limit => {
            Err(MemberError::HeapLimitExceeded { label: truncate_label(), limit, max_heap })
        }
        _ => Ok(rule.to_string()),
    }
}
