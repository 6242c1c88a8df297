//! Selection between two exact methods, based on the cost model and on measured times.
//!
//! The *baseline* method has a predictable cost, and the *alternative* may be much faster or slower.
//! The alternative is selected when its estimate is below the baseline's cost, and is kept while its
//! measured cost is too. The dense engine is the baseline for the sparse engine, and part lags are the
//! baseline for taps.

use super::tuning::{IMPROVEMENT_RATIO, MAX_SLOWER_REVIEWS, MAX_TIME_RATIO};

/// The cost model's nanoseconds per heap for both methods.
#[derive(Clone, Copy)]
pub struct CostEstimates {
    pub baseline: f64,
    pub alternative: f64,
}

pub struct MethodSelector {
    uses_alternative: bool,
    /// Ratio of measured to estimated time for the baseline, at its last review.
    baseline_ratio: f64,
    /// The same ratio for the alternative when it was last abandoned, or 1.
    alternative_ratio: f64,
    /// Number of consecutive reviews at which the alternative was slower than the baseline.
    slower_review_count: u32,
    /// The alternative's nanoseconds per heap at its last review, or 0 before the first.
    last_nanoseconds: f64,
    /// Minimum heap count at which the alternative may be selected again.
    retry_len: usize,
}

impl MethodSelector {
    /// Creates a selector that uses the baseline.
    pub fn new() -> Self {
        Self {
            uses_alternative: false,
            baseline_ratio: 1.0,
            alternative_ratio: 1.0,
            slower_review_count: 0,
            last_nanoseconds: 0.0,
            retry_len: 0,
        }
    }

    /// Returns the baseline's expected nanoseconds per heap, given the model's `estimate`.
    pub fn predict_baseline_cost(&self, estimate: f64) -> f64 {
        self.baseline_ratio * estimate
    }

    /// Returns whether to use the alternative after `heap_count` heaps. `nanoseconds` is the
    /// current method's time per heap since the last review, if it computed any.
    pub fn review_method(
        &mut self,
        heap_count: usize,
        estimates: CostEstimates,
        nanoseconds: Option<f64>,
    ) -> bool {
        if !self.uses_alternative {
            if let Some(nanoseconds) = nanoseconds {
                self.baseline_ratio = (nanoseconds / estimates.baseline).min(MAX_TIME_RATIO);
            }
            self.uses_alternative = heap_count >= self.retry_len
                && self.alternative_ratio * estimates.alternative
                    < self.predict_baseline_cost(estimates.baseline);
            // A game changes as it grows, so an old measurement counts for less at each review.
            self.alternative_ratio = self.alternative_ratio.powf(0.9);
        } else if let Some(nanoseconds) = nanoseconds {
            let is_improving = nanoseconds < IMPROVEMENT_RATIO * self.last_nanoseconds;
            let is_slower = nanoseconds > self.predict_baseline_cost(estimates.baseline);
            self.last_nanoseconds = nanoseconds;
            self.slower_review_count =
                if is_slower { self.slower_review_count + u32::from(!is_improving) } else { 0 };
            if self.slower_review_count == MAX_SLOWER_REVIEWS {
                self.alternative_ratio = (nanoseconds / estimates.alternative).min(MAX_TIME_RATIO);
                self.record_fallback(heap_count);
            }
        }
        self.uses_alternative
    }

    /// Records a fallback to the baseline at `heap_count`. Retries are delayed because each one
    /// repeats the alternative's start-up cost.
    pub fn record_fallback(&mut self, heap_count: usize) {
        (self.uses_alternative, self.slower_review_count, self.last_nanoseconds) = (false, 0, 0.0);
        self.retry_len = heap_count + heap_count / 4;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ESTIMATES: CostEstimates = CostEstimates { baseline: 100.0, alternative: 80.0 };

    /// Returns the decisions of `selector` at heap 1,000, given a time for each review.
    fn review_times<const N: usize>(selector: &mut MethodSelector, times: [f64; N]) -> [bool; N] {
        times.map(|nanoseconds| selector.review_method(1000, ESTIMATES, Some(nanoseconds)))
    }

    #[test]
    fn compares_estimate_with_measured_baseline() {
        assert_eq!(review_times(&mut MethodSelector::new(), [70.0, 90.0]), [false, true]);
        assert!(MethodSelector::new().review_method(1000, ESTIMATES, None));
    }

    #[test]
    fn clamps_baseline_outlier() {
        let estimates = CostEstimates { alternative: 1000.0, ..ESTIMATES };
        assert!(!MethodSelector::new().review_method(1000, estimates, Some(1e9)));
    }

    #[test]
    fn falls_back_after_consecutive_slow_reviews() {
        let decisions = review_times(&mut MethodSelector::new(), [100.0, 1e9, 90.0, 110.0, 110.0]);
        assert_eq!(decisions, [true, true, true, true, false]);
    }

    #[test]
    fn keeps_alternative_while_improving() {
        let decisions =
            review_times(&mut MethodSelector::new(), [100.0, 600.0, 250.0, 160.0, 150.0]);
        assert_eq!(decisions, [true, true, true, true, false]);
    }

    #[test]
    fn retry_uses_measured_alternative() {
        let mut selector = MethodSelector::new();
        assert_eq!(review_times(&mut selector, [100.0, 200.0, 200.0]), [true, true, false]);
        let slow_baseline = CostEstimates { baseline: 300.0, ..ESTIMATES };
        assert!(!selector.review_method(1100, slow_baseline, None));
        assert!(!selector.review_method(2000, ESTIMATES, None));
        assert!(selector.review_method(2000, slow_baseline, None));
    }

    #[test]
    fn baseline_prediction_follows_estimate() {
        let mut selector = MethodSelector::new();
        assert!(selector.review_method(1000, ESTIMATES, Some(100.0)));
        let later = CostEstimates { baseline: 1000.0, ..ESTIMATES };
        assert!((0..10).all(|_| selector.review_method(10_000, later, Some(300.0))));
    }
}
