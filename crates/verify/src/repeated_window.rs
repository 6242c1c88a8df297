//! Checks the fields of a repeated-window certificate. The streaming checker tests its heaps.

use super::job::create_mask;
use nimsweep_core::period::repeated_window::Certificate;
use nimsweep_core::period::{self, Proof, ProofError};
use nimsweep_core::rule::Rule;

/// Upper bound on `computed_to`, so that sums of heaps and buffer sizes do not overflow.
const MAX_HEAP: u64 = 1 << 50;

/// Returns the certificate of `proof` if it has the window that the theorem requires for `rule`.
pub fn check_certificate(rule: &Rule, proof: &Proof) -> Result<Certificate, ProofError> {
    let period::Certificate::RepeatedWindow(claimed) = proof.certificate else {
        return Err(ProofError::HypothesesNotMet);
    };
    let (mask, pattern) = (create_mask(rule, claimed.mask, claimed.parity), proof.pattern);
    let parameters = [claimed.max_small_part, pattern.preperiod, pattern.period];
    let is_valid = parameters.iter().all(|&parameter| parameter <= MAX_HEAP)
        && Certificate::new(rule, pattern, mask, 0, claimed.max_small_part) == Some(claimed)
        && claimed.window[1] == proof.computed_to;
    is_valid.then_some(claimed).ok_or(ProofError::HypothesesNotMet)
}

#[cfg(test)]
mod tests {
    use super::*;
    use nimsweep_core::period::Pattern;

    #[test]
    fn rejects_inconsistent_fields() {
        let rule = "0.77".parse().unwrap();
        let pattern = Pattern { preperiod: 71, period: 12, saltus: 0 };
        let mask = create_mask(&rule, 15, false);
        let valid = Certificate::new(&rule, pattern, mask, 0, 128).unwrap();
        assert_eq!(check_certificate(&rule, &valid.into_proof(pattern)), Ok(valid));
        let [first, last] = valid.window;
        for modified in [
            Certificate { max_small_part: 127, ..valid },
            Certificate { max_small_part: u64::MAX, ..valid },
            Certificate { parity: true, ..valid },
            Certificate { window: [first + 1, last], ..valid },
            Certificate { window: [first, last - 1], ..valid },
        ] {
            assert!(
                check_certificate(&rule, &modified.into_proof(pattern)).is_err(),
                "{modified:?}"
            );
        }
    }
}
