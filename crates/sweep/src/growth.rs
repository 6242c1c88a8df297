//! Extrapolation of one game's compute time and memory to a larger heap.
//!
//! The total time is modelled as a power of the heap count: about 1 for a sparse game or a finite
//! subtraction game, 2 for a dense game, and 3 for splits into three or more heaps. The memory is
//! modelled as linear in the heap count. Every estimate assumes that no proof ends the game first.

use nimsweep_core::{GameProgress, Rule};

/// Minimum ratio between the heaps of two stored samples, which bounds the number of samples.
const MIN_SAMPLE_RATIO: f64 = 1.1;
/// Minimum ratio between the heaps at the ends of each interval of a fit.
const FIT_INTERVAL_RATIO: f64 = 2.0;
/// An interval that took less time than this is dominated by noise and start-up costs.
const MIN_INTERVAL_SECONDS: f64 = 1e-3;
/// Bounds of a fitted time exponent.
const MIN_TIME_EXPONENT: f64 = 1.0;
const MAX_TIME_EXPONENT: f64 = 3.0;

/// A model of one game's cost after a reference heap.
#[derive(Clone, Copy, Debug)]
pub struct GrowthLaw {
    /// The reference heap, and the memory usage there.
    progress: GameProgress,
    /// The marginal cost of a heap at the reference heap.
    seconds_per_heap: f64,
    time_exponent: f64,
    bytes_per_heap: f64,
}

impl GrowthLaw {
    /// Builds the law of a game that has reached `progress` at a recent rate of `heaps_per_second`,
    /// with the exponent of the engine that `rule` and `is_sparse` select. Returns `None` if the
    /// rate is not positive or no heap has been computed.
    pub fn from_rate(
        rule: &Rule,
        is_sparse: bool,
        progress: GameProgress,
        heaps_per_second: f64,
    ) -> Option<Self> {
        let max_parts = rule.find_max_parts().unwrap_or(u32::MAX);
        let is_windowed = is_sparse && rule.is_octal();
        let time_exponent = match max_parts {
            3.. => 3.0,
            2 if is_windowed => 1.0,
            2 => 2.0,
            _ if rule.find_last_digit_index().is_some() && rule.irregular_takes().is_empty() => 1.0,
            _ => 1.5,
        };
        let average_bytes_per_heap = progress.memory_usage as f64 / progress.heap as f64;
        (heaps_per_second > 0.0 && progress.heap > 0).then_some(Self {
            progress,
            seconds_per_heap: heaps_per_second.recip(),
            time_exponent,
            bytes_per_heap: if is_windowed { 0.0 } else { average_bytes_per_heap },
        })
    }

    /// Estimates the compute time from the reference heap to `max_heap`, in seconds.
    pub fn estimate_seconds(&self, max_heap: u64) -> f64 {
        let heap = self.progress.heap as f64;
        let growth = (max_heap as f64 / heap).max(1.0).powf(self.time_exponent) - 1.0;
        self.seconds_per_heap * heap / self.time_exponent * growth
    }

    /// Estimates the heap reached after `seconds` more. It is the inverse of `estimate_seconds`.
    pub fn estimate_heap(&self, seconds: f64) -> u64 {
        let heap = self.progress.heap as f64;
        let growth = seconds * self.time_exponent / (self.seconds_per_heap * heap);
        (heap * (1.0 + growth).powf(self.time_exponent.recip())) as u64
    }

    /// Estimates the game's memory usage at `max_heap`, in bytes.
    pub fn estimate_memory(&self, max_heap: u64) -> u64 {
        let added_heap_count = max_heap.saturating_sub(self.progress.heap);
        (self.progress.memory_usage as f64 + self.bytes_per_heap * added_heap_count as f64) as u64
    }
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    progress: GameProgress,
    seconds: f64,
}

/// Measurements of a running game, to which a [`GrowthLaw`] is fitted.
#[derive(Clone, Debug, Default)]
pub struct GrowthCurve {
    /// Geometrically spaced samples, followed by the most recent sample.
    samples: Vec<Sample>,
}

impl GrowthCurve {
    /// Records that the game reached `progress` after `seconds` of compute time in total.
    pub fn record_sample(&mut self, progress: GameProgress, seconds: f64) {
        if let [.., previous, last] = self.samples[..]
            && (last.progress.heap as f64) <= MIN_SAMPLE_RATIO * previous.progress.heap as f64
        {
            self.samples.pop();
        }
        self.samples.push(Sample { progress, seconds });
    }

    /// Fits a law to the last two doublings of the heap count. Its reference heap is the most recent
    /// sample. Returns `None` if the samples do not span two measurable doublings.
    pub fn fit_law(&self) -> Option<GrowthLaw> {
        let find_interval_start = |end: &Sample| {
            self.samples.iter().rfind(|sample| {
                sample.progress.heap as f64 * FIT_INTERVAL_RATIO <= end.progress.heap as f64
                    && sample.seconds + MIN_INTERVAL_SECONDS <= end.seconds
            })
        };
        let last = self.samples.last().filter(|last| last.progress.heap > 0)?;
        let middle = find_interval_start(last).filter(|middle| middle.progress.heap > 0)?;
        let first = find_interval_start(middle)?;
        let [first_fraction, middle_fraction] =
            [first, middle].map(|sample| sample.progress.heap as f64 / last.progress.heap as f64);
        // The ratio of the two intervals' durations increases with the exponent, so bisect.
        let late_seconds = last.seconds - middle.seconds;
        let measured_ratio = late_seconds / (middle.seconds - first.seconds);
        let (mut low, mut high) = (MIN_TIME_EXPONENT, MAX_TIME_EXPONENT);
        while high - low > 1e-3 {
            let exponent = low.midpoint(high);
            let (early, late) = (first_fraction.powf(exponent), middle_fraction.powf(exponent));
            match (1.0 - late) / (late - early) < measured_ratio {
                true => low = exponent,
                false => high = exponent,
            }
        }
        let total_seconds = late_seconds / (1.0 - middle_fraction.powf(low));
        let added_bytes = last.progress.memory_usage.saturating_sub(middle.progress.memory_usage);
        Some(GrowthLaw {
            progress: last.progress,
            seconds_per_heap: total_seconds * low / last.progress.heap as f64,
            time_exponent: low,
            bytes_per_heap: added_bytes as f64 / (last.progress.heap - middle.progress.heap) as f64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fit_recovers_power_laws() {
        for exponent in [1.0, 1.5, 2.0, 3.0] {
            let compute_seconds = |heap: u64| 0.3 + (heap as f64 / 1e4).powf(exponent);
            let mut curve = GrowthCurve::default();
            assert!(curve.fit_law().is_none());
            for heap in (100..=50_000).step_by(100) {
                let progress = GameProgress { heap, memory_usage: 1000 + 4 * heap as usize };
                curve.record_sample(progress, compute_seconds(heap));
            }
            assert!(curve.samples.len() < 70);
            let law = curve.fit_law().unwrap();
            let expected_seconds = compute_seconds(1_000_000) - compute_seconds(50_000);
            assert!((law.estimate_seconds(1_000_000) / expected_seconds - 1.0).abs() < 0.01);
            assert_eq!(law.estimate_memory(1_000_000), 4_001_000);
            assert_eq!(law.estimate_seconds(10), 0.0);
            assert!(law.estimate_heap(law.estimate_seconds(1_000_000)).abs_diff(1_000_000) <= 1);
        }
    }

    #[test]
    fn rate_law_depends_on_sparseness() {
        let (rule, progress) =
            ("0.6".parse().unwrap(), GameProgress { heap: 100, memory_usage: 8 });
        let estimate = |is_sparse| {
            let law = GrowthLaw::from_rate(&rule, is_sparse, progress, 100.0).unwrap();
            (law.estimate_seconds(300), law.estimate_memory(300))
        };
        assert_eq!([true, false].map(estimate), [(2.0, 8), (4.0, 24)]);
        assert!(GrowthLaw::from_rate(&rule, true, progress, 0.0).is_none());
    }
}
