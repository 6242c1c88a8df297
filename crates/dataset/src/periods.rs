//! `periods.parquet`: the results for each member of each family.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use nimsweep_core::game::{Status, Stop, Summary};
use nimsweep_core::period::{Pattern, Thresholds};
use nimsweep_core::rule::Rule;
use nimsweep_core::structure::Structure;

super::table::table!("periods.parquet",
    /// The results for one member of one family.
    PeriodRow {
        /// The family's name.
        family: String,
        /// The family's template with its placeholders substituted, without canonicalization.
        label: String,
        /// The game's canonical string, which is the join key for the other tables.
        game: String,
        /// The digits substituted for `x` in the template, if it has that placeholder.
        digits: Option<String>,
        /// The member's value of the parameter `k`.
        k: Option<u64>,
        /// The sizes substituted for `$set` in the template, if it has that placeholder.
        set: Option<Vec<u64>>,
        /// `proved`, `observed` or `open`.
        #[serde(serialize_with = "serialize_name")]
        status: Status,
        /// The theorem's name.
        proof: Option<String>,
        /// The first heap of the periodic part. Null if `status` is `open`.
        preperiod: Option<u64>,
        /// The least period. Null if `status` is `open`.
        period: Option<u64>,
        /// The increase in value per period. Null if `status` is `open`.
        saltus: Option<u64>,
        /// The last heap that the row's results are based on.
        computed_to: u64,
        /// The proof's certificate, as JSON.
        certificate: Option<String>,
        /// The last heap stored in `values/`.
        stored_to: u64,
        /// The reason that the computation stopped.
        #[serde(serialize_with = "serialize_name")]
        stopped_by: StoppedBy,
        /// The largest value up to `computed_to`. Null in misère play.
        max_value: Option<u64>,
        /// The first heap with `max_value`.
        max_heap: Option<u64>,
        /// The bits of the mask that classifies heaps as common or rare.
        rare_mask: Option<u64>,
        /// Whether the heap's parity counts as an additional mask bit.
        rare_parity: Option<bool>,
        /// The number of rare heaps up to `computed_to`.
        rare_count: Option<u64>,
        /// The last rare heap up to `computed_to`.
        last_rare: Option<u64>,
        /// A hash of the values up to `computed_to`, as 32 hexadecimal digits.
        digest: String,
        /// The first heap at which the game differs from `reference`, if one was found.
        first_difference: Option<u64>,
        /// The compute time, in seconds.
        seconds: f64,
        /// The canonical string of the member's reference game.
        reference: Option<String>,
        /// The last heap that was compared with `reference`.
        compared_to: Option<u64>,
        /// The least last heap at which the pattern is proved or meets the thresholds.
        settled_at: Option<u64>,
        /// The reason that an observed pattern has no proof.
        unproved_because: Option<String>,
        /// The least pre-period of the win/loss sequence of single heaps.
        outcome_preperiod: Option<u64>,
        /// The least period of the win/loss sequence of single heaps.
        outcome_period: Option<u64>,
        /// In misère play, the order of the quotient.
        quotient_order: Option<u64>,
        /// In misère play, the size of the quotient's P-portion.
        quotient_p: Option<u64>,
        /// In misère play, whether the quotient is tame.
        tame: Option<bool>,
        /// For a game with no pattern, `per-residue`, `2-automatic` or `none`. Null if not tested.
        structure: Option<String>,
        /// The closed form that `structure` names, as JSON.
        structure_detail: Option<String>,
    }
    ..
    /// This member's value, if any, for each parameter in the dataset other than `k`.
    params
);

/// The reason that a game's computation stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StoppedBy {
    /// The pattern was proved.
    Proof,
    /// The requested last heap was reached.
    Heaps,
    /// The time limit was reached.
    Time,
    /// The memory limit was reached.
    Memory,
    /// The run was interrupted.
    Interrupt,
    /// The next value does not fit in 32 bits.
    Overflow,
    /// The misère quotient exceeded `quotient_bound`.
    Bound,
}

impl StoppedBy {
    /// All variants, in declaration order.
    pub const ALL: [Self; 7] = [
        Self::Proof,
        Self::Heaps,
        Self::Time,
        Self::Memory,
        Self::Interrupt,
        Self::Overflow,
        Self::Bound,
    ];
}

impl From<Stop> for StoppedBy {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Proof => Self::Proof,
            Stop::Heaps => Self::Heaps,
            Stop::Memory => Self::Memory,
            Stop::Paused => Self::Interrupt,
            Stop::Overflow => Self::Overflow,
            Stop::Bound => Self::Bound,
        }
    }
}

impl fmt::Display for StoppedBy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Proof => "proof",
            Self::Heaps => "heaps",
            Self::Time => "time",
            Self::Memory => "memory",
            Self::Interrupt => "interrupt",
            Self::Overflow => "overflow",
            Self::Bound => "bound",
        })
    }
}

fn serialize_name<S: Serializer>(
    value: &impl fmt::Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

impl PeriodRow {
    /// Builds the row for `game` from `summary`. Columns that depend on the sweep are left empty.
    pub fn from_summary(
        rule: &Rule,
        game: &str,
        summary: &Summary,
        thresholds: &Thresholds,
        stopped_by: StoppedBy,
        seconds: f64,
    ) -> Self {
        let Summary { computed_to, proof, pattern, rarity, digest, outcome, .. } = summary;
        let proved_at = proof.as_ref().map(|proof| proof.computed_to);
        let max_entry = summary.counts.last().filter(|_| !rule.is_misere());
        let quotient = summary.misere.as_ref().map(|misere| &misere.quotient);
        Self {
            family: String::new(),
            label: String::new(),
            game: game.into(),
            digits: None,
            k: None,
            set: None,
            status: summary.status(),
            proof: proof.as_ref().map(|proof| proof.theorem.to_string()),
            preperiod: pattern.map(|pattern| pattern.preperiod),
            period: pattern.map(|pattern| pattern.period),
            saltus: pattern.map(|pattern| pattern.saltus),
            computed_to: *computed_to,
            certificate: proof.as_ref().map(|proof| proof.certificate.to_string()),
            stored_to: 0,
            stopped_by,
            max_value: max_entry.map(|max_entry| max_entry.value.into()),
            max_heap: max_entry.map(|max_entry| max_entry.first_heap),
            rare_mask: rarity.map(|rarity| rarity.mask.bits.into()),
            rare_parity: rarity.map(|rarity| rarity.mask.parity_offset.is_some()),
            rare_count: rarity.map(|rarity| rarity.count),
            last_rare: rarity.map(|rarity| rarity.last_heap),
            digest: format!("{digest:032x}"),
            first_difference: None,
            seconds,
            reference: None,
            compared_to: None,
            settled_at: pattern
                .and_then(|pattern| thresholds.find_settling_heap(rule, pattern, proved_at)),
            unproved_because: summary.unproved.as_ref().map(ToString::to_string),
            outcome_preperiod: outcome.map(|outcome| outcome.preperiod),
            outcome_period: outcome.map(|outcome| outcome.period),
            quotient_order: quotient.map(|quotient| quotient.order()),
            quotient_p: quotient.map(|quotient| quotient.p_count()),
            tame: quotient.map(|quotient| quotient.is_tame()),
            structure: summary.structure.as_ref().map(|structure| structure.name().into()),
            structure_detail: summary.structure.as_ref().and_then(Structure::to_detail_json),
            params: Default::default(),
        }
    }

    /// Returns the proved or observed pattern, or `None` if the game is open.
    pub fn pattern(&self) -> Option<Pattern> {
        Some(Pattern { preperiod: self.preperiod?, period: self.period?, saltus: self.saltus? })
    }
}
