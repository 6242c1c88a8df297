//! Tests of the misère quotient search, and their shared helpers.
mod published;
mod random;
mod resuming;

use super::{QuotientSearch, SearchLimits};
use crate::engine::Isa;
use crate::rule::Rule;
use crate::stop::Stop;

fn parse_misere_rule(text: &str) -> Rule {
    text.parse::<Rule>().unwrap().to_misere_play()
}

fn run_search(rule: &Rule, limits: SearchLimits) -> (QuotientSearch, Stop) {
    let mut search = QuotientSearch::new(rule);
    let stop_reason = search.advance(rule, Isa::best(), limits, &mut |_| false);
    (search, stop_reason)
}
