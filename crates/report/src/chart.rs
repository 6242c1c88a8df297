//! SVG chart geometry. The template emits the elements and the style sheet sets their colours.
//!
//! Marks are snapped to the pixel grid and merged with adjacent marks, so a chart's size in bytes
//! depends on its area rather than on the point count.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

/// Margins around the plot area for ticks and titles, in pixels.
const LEFT_MARGIN: i32 = 42;
const RIGHT_MARGIN: i32 = 14;
const TOP_MARGIN: i32 = 24;
const BOTTOM_MARGIN: i32 = 36;

pub struct ChartAxis {
    title: String,
    from: u64,
    to: u64,
    logarithmic: bool,
}

impl ChartAxis {
    pub fn linear(title: &str, from: u64, to: u64) -> Self {
        Self { title: title.into(), from, to: to.max(from + 1), logarithmic: false }
    }

    /// Creates an axis from 0 to `to`, scaled by log(1 + n) so that 0 is representable.
    pub fn logarithmic(title: &str, to: u64) -> Self {
        Self { title: title.into(), from: 0, to: to.max(10), logarithmic: true }
    }

    /// Maps the value `n` to a pixel coordinate between `start` and `end`.
    fn to_pixel(&self, n: u64, start: i32, end: i32) -> i32 {
        let scale = |n: u64| if self.logarithmic { (n as f64).ln_1p() } else { n as f64 };
        let fraction = (scale(n) - scale(self.from)) / (scale(self.to) - scale(self.from));
        start + (fraction * f64::from(end - start)).round() as i32
    }

    /// Returns at most six round tick values within the axis range.
    fn compute_ticks(&self) -> Vec<u64> {
        if self.logarithmic {
            let decades = self.to.ilog10();
            if self.to < 300 {
                return [0, 1, 3, 10, 30, 100].into_iter().filter(|&n| n <= self.to).collect();
            }
            let step = decades.div_ceil(5);
            let powers = (step..=decades).step_by(step as usize).map(|power| 10u64.pow(power));
            return [0].into_iter().chain(powers).collect();
        }
        let step = iter_round_numbers().find(|step| (self.to - self.from) / step <= 5).unwrap_or(1);
        (self.from.div_ceil(step)..=self.to / step).map(|n| n * step).collect()
    }
}

/// Iterates over the 1-2-5 series: 1, 2, 5, 10, 20, 50 and so on.
pub fn iter_round_numbers() -> impl Iterator<Item = u64> {
    (0..19).flat_map(|power| [1, 2, 5].map(|mantissa| mantissa * 10u64.pow(power)))
}

/// Returns the colour at `fraction` of a light-to-dark gradient, which stays ordered in greyscale.
pub fn interpolate_color(fraction: f64) -> String {
    format!("#{:x}", colorous::YELLOW_GREEN_BLUE.eval_continuous(fraction))
}

#[derive(Serialize)]
struct ChartMark {
    class: &'static str,
    path: String,
    /// Stroke width in pixels; set only for bars.
    stroke_width: Option<i32>,
}

#[derive(Serialize)]
pub struct Chart {
    width: i32,
    height: i32,
    left: i32,
    right: i32,
    bottom: i32,
    x_title: String,
    y_title: String,
    /// Ticks as `(pixel coordinate, value)`.
    x_ticks: Vec<(i32, u64)>,
    y_ticks: Vec<(i32, u64)>,
    marks: Vec<ChartMark>,
    /// Legend entries as `(mark class, sample path, label)`.
    legend: Vec<(&'static str, &'static str, &'static str)>,
    #[serde(skip)]
    axes: (ChartAxis, ChartAxis),
}

pub type ChartPoint = (u64, u64);

impl Chart {
    pub fn new_small(x: ChartAxis, y: ChartAxis) -> Self {
        Self::new(320, 180, x, y)
    }

    pub fn new_large(x: ChartAxis, y: ChartAxis) -> Self {
        Self::new(420, 260, x, y)
    }

    fn new(width: i32, height: i32, x: ChartAxis, y: ChartAxis) -> Self {
        let (right, bottom) = (width - RIGHT_MARGIN, height - BOTTOM_MARGIN);
        Self {
            width,
            height,
            left: LEFT_MARGIN,
            right,
            bottom,
            x_title: x.title.clone(),
            y_title: y.title.clone(),
            x_ticks: x
                .compute_ticks()
                .into_iter()
                .map(|n| (x.to_pixel(n, LEFT_MARGIN + 6, right), n))
                .collect(),
            y_ticks: y
                .compute_ticks()
                .into_iter()
                .map(|n| (y.to_pixel(n, bottom, TOP_MARGIN), n))
                .collect(),
            marks: Vec::new(),
            legend: Vec::new(),
            axes: (x, y),
        }
    }

    fn to_pixel(&self, (x, y): ChartPoint) -> (i32, i32) {
        (
            self.axes.0.to_pixel(x, LEFT_MARGIN + 6, self.right),
            self.axes.1.to_pixel(y, self.bottom, TOP_MARGIN),
        )
    }

    fn with_mark(mut self, class: &'static str, path: String, stroke_width: Option<i32>) -> Self {
        self.marks.push(ChartMark { class, path, stroke_width });
        self
    }

    /// Adds a legend entry for the mark that was added last, unless that mark is empty.
    pub fn with_legend(mut self, label: &'static str) -> Self {
        if let Some(mark) = self.marks.last().filter(|mark| !mark.path.is_empty()) {
            let sample_path = match mark.stroke_width {
                Some(_) => "M10 -6v12",
                None if mark.class.starts_with("line") => "M0 0h22",
                None => "M10 0h0",
            };
            self.legend.push((mark.class, sample_path, label));
        }
        self
    }

    /// Adds a dot at each of `points`. Horizontally adjacent dots are merged into one stroke.
    pub fn with_dots(
        self,
        class: &'static str,
        points: impl IntoIterator<Item = ChartPoint>,
    ) -> Self {
        let mut pixels = BTreeSet::new();
        pixels.extend(points.into_iter().map(|point| self.to_pixel(point)).map(|(x, y)| (y, x)));
        let pixels = Vec::from_iter(pixels);
        let runs = pixels.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 <= 2);
        let stroke = |run: &[(i32, i32)]| {
            let ((y, x), (_, end)) = (run[0], run[run.len() - 1]);
            format!("M{x} {y}h{}", end - x)
        };
        self.with_mark(class, runs.map(stroke).collect(), None)
    }

    /// Adds a step function through `points`, extended to the right end of the x axis.
    pub fn with_step_line(
        self,
        class: &'static str,
        points: impl IntoIterator<Item = ChartPoint>,
    ) -> Self {
        let levels: BTreeMap<_, _> = points.into_iter().map(|point| self.to_pixel(point)).collect();
        let step =
            |(index, (x, y))| if index == 0 { format!("M{x} {y}") } else { format!("H{x}V{y}") };
        let mut path: String = levels.into_iter().enumerate().map(step).collect();
        if !path.is_empty() {
            path += &format!("H{}", self.right);
        }
        self.with_mark(class, path, None)
    }

    /// Adds a vertical bar for each of `points`, keeping only the tallest in each pixel column.
    pub fn with_bars(
        self,
        class: &'static str,
        points: impl IntoIterator<Item = ChartPoint>,
    ) -> Self {
        let mut tops = BTreeMap::new();
        for (x, y) in points.into_iter().map(|point| self.to_pixel(point)) {
            tops.entry(x).and_modify(|top: &mut i32| *top = y.min(*top)).or_insert(y);
        }
        let from = self.axes.0.from;
        let pitch = self.to_pixel((from + 1, 0)).0 - self.to_pixel((from, 0)).0;
        let path = tops.iter().map(|(x, y)| format!("M{x} {}V{y}", self.bottom)).collect();
        self.with_mark(class, path, Some((pitch * 2 / 3).clamp(1, 10)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_in_range() {
        assert_eq!(ChartAxis::linear("", 0, 2000).compute_ticks(), [0, 500, 1000, 1500, 2000]);
        assert_eq!(ChartAxis::linear("", 3, 3).compute_ticks(), [3, 4]);
        assert_eq!(ChartAxis::logarithmic("", 2000).compute_ticks(), [0, 10, 100, 1000]);
        assert!(ChartAxis::logarithmic("", i64::MAX as u64).compute_ticks().len() <= 6);
    }

    #[test]
    fn adjacent_dots_merge_into_one_stroke() {
        let chart =
            Chart::new_small(ChartAxis::linear("", 0, 1_000_000), ChartAxis::linear("", 0, 9));
        let chart = chart.with_dots("", (0..=1_000_000).map(|heap| (heap, 4)));
        assert_eq!(chart.marks[0].path.matches('M').count(), 1);
    }
}
