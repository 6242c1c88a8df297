//! The ways in which a misère quotient can fail its check.

/// A property of a valid quotient certificate that does not hold.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum QuotientMismatch {
    #[error("invalid row in quotients.parquet: {0}")]
    InvalidRow(String),
    #[error("the quotient's `products` or `elements` is null")]
    MissingTable,
    #[error("the quotient's order {0} exceeds the maximum of 65536")]
    OrderTooLarge(usize),
    #[error("the quotient is not commutative")]
    NotCommutative,
    #[error("heap {0} should be the next generator")]
    MissingGenerator(u64),
    #[error("the heaps' elements do not generate the quotient")]
    NotGenerated,
    #[error("the quotient is not reduced")]
    NotReduced,
    #[error("the quotient's elements are not numbered in order of least position")]
    IncorrectNumbering,
    #[error("the quotient's `products` or `p_portion` differs from misère Nim")]
    NotNimQuotient,
    #[error("heap {0} has no move, so its element must be the identity, outside the P-portion")]
    TerminalHeap(usize),
    #[error("a move in heap {0} leads from a P-position to a P-position")]
    MoveBetweenPPositions(usize),
    #[error("an N-position containing heap {0} has no winning move")]
    NoWinningMove(usize),
    #[error(
        "the position {position:?} is {outcome}, but the quotient predicts the opposite outcome"
    )]
    IncorrectOutcome { position: Vec<u64>, outcome: char },
    #[error("`preperiod` + `period` exceeds `computed_to` = {0}")]
    PatternOutOfRange(u64),
    #[error("`certificate` contains no normal-play proof")]
    MissingNormalProof,
    #[error("the normal-play pattern in `certificate` exceeds the computed range")]
    NormalPatternOutOfRange,
    #[error("the quotient periodicity theorem does not apply to this rule")]
    TheoremNotApplicable,
}
