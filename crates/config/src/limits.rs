//! Size limits of a config. Costs are accumulated and checked before any family is expanded.

use std::time::Duration;

use super::document::{ConfigError, ConfigTable, ConfigValue};
use super::resources;
use nimsweep_core::rule::{MAX_SIZE, ParseCostEstimate};

/// Maximum members plus compared pairs in one config. It admits all seven-digit octal codes, with
/// leading digits 0 and 4.
pub const MAX_MEMBERS: u64 = 5_000_000;
/// Maximum total digits in one config. Expansion time is proportional: several seconds at the limit.
const MAX_DIGITS: u64 = 500_000_000;
/// Maximum characters that placeholders may add to one rule. It admits a million `{…}` digits.
const MAX_RULE_CHARS: u64 = 16 << 20;
/// Maximum parameter combinations on which `where` is evaluated: a few seconds at the limit.
const MAX_CANDIDATES: u64 = 100_000_000;
/// Maximum expression tokens evaluated in one config: a few seconds at the limit.
const MAX_TOKENS: u64 = 2_000_000_000;

#[derive(Default)]
pub(super) struct ExpansionLimits {
    member_count: u64,
    pair_count: u64,
    reference_count: u64,
    digit_count: u64,
    /// The part of `digit_count` that stays in memory as canonical strings.
    canonical_char_count: u64,
    candidate_count: u64,
    token_count: u64,
}

/// Adds `increment` to `total`, saturating, and returns whether `total` now exceeds `limit`.
fn add_and_check_limit(total: &mut u64, increment: u64, limit: u64) -> bool {
    *total = total.saturating_add(increment);
    *total > limit
}

/// Creates the error for `count` items that make the config exceed `limit`, in `limit_unit`.
fn make_limit_error(
    value: ConfigValue,
    count: u64,
    item_name: &str,
    limit: u64,
    limit_unit: &str,
) -> ConfigError {
    let count = if count == u64::MAX { "over 10^19".into() } else { count.to_string() };
    value.make_error(format!(
        "with these {count} {item_name}, the config exceeds its limit of {} million {limit_unit}; \
         narrow `x`, `set` or the parameters, or split the sweep into several configs",
        limit / 1_000_000
    ))
}

impl ExpansionLimits {
    pub fn add_members(
        &mut self,
        value: ConfigValue,
        member_count: u64,
    ) -> Result<(), ConfigError> {
        if add_and_check_limit(&mut self.member_count, member_count, MAX_MEMBERS - self.pair_count)
        {
            return Err(make_limit_error(value, member_count, "games", MAX_MEMBERS, "games"));
        }
        Ok(())
    }

    pub fn add_pairs(&mut self, value: ConfigValue, pair_count: u64) -> Result<(), ConfigError> {
        if add_and_check_limit(&mut self.pair_count, pair_count, MAX_MEMBERS - self.member_count) {
            return Err(make_limit_error(
                value,
                pair_count,
                "pairs",
                MAX_MEMBERS,
                "games and pairs",
            ));
        }
        Ok(())
    }

    pub fn add_references(&mut self, reference_count: u64) {
        self.reference_count += reference_count;
    }

    /// Adds the cost of `count` rules, each bounded by `estimate` plus `extra_chars` characters.
    pub fn add_rules(
        &mut self,
        value: ConfigValue,
        count: u64,
        estimate: ParseCostEstimate,
        extra_chars: u64,
    ) -> Result<(), ConfigError> {
        let length = estimate.canonical_len.saturating_add(extra_chars);
        let digit_count = count.saturating_mul(length.saturating_add(estimate.step_count));
        if add_and_check_limit(&mut self.digit_count, digit_count, MAX_DIGITS) {
            let limit_unit = "digits (`take=odd,1..500` is 500 digits)";
            return Err(make_limit_error(value, count, "games", MAX_DIGITS, limit_unit));
        }
        if extra_chars > MAX_RULE_CHARS {
            return Err(value.make_error(format!(
                "this rule would expand to {length} characters, and a code may have at most \
                 {MAX_SIZE} digits; lower the count of `$repeat`"
            )));
        }
        self.canonical_char_count += count * length;
        Ok(())
    }

    /// Adds the cost of `count` evaluations of a `where` expression with `token_count` tokens.
    pub fn add_candidates(
        &mut self,
        value: ConfigValue,
        count: u64,
        token_count: u64,
    ) -> Result<(), ConfigError> {
        if add_and_check_limit(&mut self.candidate_count, count, MAX_CANDIDATES) {
            return Err(make_limit_error(
                value,
                count,
                "combinations",
                MAX_CANDIDATES,
                "evaluations of `where`",
            ));
        }
        self.add_tokens(value, count * token_count)
    }

    pub fn add_tokens(&mut self, value: ConfigValue, token_count: u64) -> Result<(), ConfigError> {
        if add_and_check_limit(&mut self.token_count, token_count, MAX_TOKENS) {
            return Err(make_limit_error(
                value,
                token_count,
                "steps",
                MAX_TOKENS,
                "arithmetic steps",
            ));
        }
        Ok(())
    }

    /// Rejects a memory `limit` that is below the sweep's fixed memory overhead.
    pub fn check_memory(
        &self,
        root: &ConfigTable,
        limit: u64,
        is_default: bool,
    ) -> Result<(), ConfigError> {
        let required = resources::estimate_min_memory(
            self.member_count + self.reference_count,
            self.canonical_char_count,
        );
        if required <= limit {
            return Ok(());
        }
        let (limit, required) = (limit >> 20, required.div_ceil(1 << 20));
        let limit_name =
            if is_default { "the default memory limit here" } else { "the memory limit" };
        let message = format!(
            "{limit_name}, {limit}MiB, is below the minimum for {}; give `memory_limit = \"{required}MiB\"` \
             or --memory-limit {required}MiB, or more",
            self.describe_sweep()
        );
        Err(root.make_key_error("memory_limit", message))
    }

    /// Rejects a time `limit` that would expire before every game's row is written.
    pub fn check_time(&self, root: &ConfigTable, limit: Duration) -> Result<(), ConfigError> {
        let required = resources::estimate_min_time(
            self.member_count + self.reference_count,
            self.digit_count + self.token_count,
        );
        if required <= limit + resources::TIME_ESTIMATE_TOLERANCE {
            return Ok(());
        }
        let (limit, required) = (humantime::format_duration(limit), required.as_secs() + 1);
        let message = format!(
            "the time limit, {limit}, is too short to expand and write {}; give \
             `time_limit = \"{required}s\"` or --time-limit {required}s, or more",
            self.describe_sweep()
        );
        Err(root.make_key_error("time_limit", message))
    }

    fn describe_sweep(&self) -> String {
        format!(
            "a sweep of {} game{}",
            self.member_count,
            if self.member_count == 1 { "" } else { "s" }
        )
    }
}
