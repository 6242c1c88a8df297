//! Layered filter tables, which select the lowest pending values of each column for one round.
//!
//! A layer stores one row index per column. One table lookup and one comparison therefore test 64
//! splits against one value in every column, regardless of the size of the values.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64};

use super::block::BytePairVector;
use super::pending::PendingValues;
use super::sequence::compute_table_width;
use super::tuning::TILE_LEN;
use super::unreached::{compute_page_stride, ensure_len};
use crate::engine::Isa;
use crate::engine::simd::{AlignedBuffer, is_wide, load_vector, simd_kernel, store_vector};

/// The filter depths (layer counts) that the kernels are monomorphized for.
pub const FILTER_DEPTHS: [usize; 7] = [1, 2, 3, 4, 5, 6, 8];

/// Evaluates `$body` with the constant `$name` set to `$depth`, one of [`FILTER_DEPTHS`].
macro_rules! with_depth {
    ($depth:expr, $name:ident => $body:expr) => {
        with_depth!($depth, $name => $body, 1 2 3 4 5 6 8)
    };
    ($depth:expr, $name:ident => $body:expr, $($each:literal)*) => {
        match $depth {
            $($each => {
                const $name: usize = $each;
                $body
            })*
            depth => unreachable!("the filter depth must be one of FILTER_DEPTHS, got {}", depth),
        }
    };
}
pub(super) use with_depth;

/// The filter layers of one round, for every total of a tile.
#[derive(Default)]
pub struct FilterTables {
    pub depth: usize,
    /// Row indices, ordered by layer, total and column. Unused slots are padded with 255.
    rows: AlignedBuffer<u8>,
}

impl FilterTables {
    /// Rebuilds the tables from the lowest `depth` values of each column of `pending`.
    pub fn rebuild_tables(&mut self, isa: Isa, pending: &PendingValues, depth: usize) -> &Self {
        ensure_len(&mut self.rows, depth * compute_page_stride(compute_table_width(isa.is_wide())));
        self.depth = depth;
        build_filter_tables(isa, pending, depth, &mut self.rows);
        self
    }

    /// Returns whether the filter of the total at `total_index` matches splits with `value`.
    #[inline(always)]
    pub fn contains_value<S: Simd>(&self, simd: S, total_index: usize, value: usize) -> bool {
        let width = compute_table_width(is_wide(simd));
        let (rows, row) =
            (&self.rows[total_index * width + value % width..], (value / width) as u8);
        rows.iter()
            .step_by(compute_page_stride(width))
            .take(self.depth)
            .any(|&filter_row| filter_row == row)
    }

    /// Loads the layers of the total at `total_index`. `DEPTH` must equal `self.depth`.
    #[inline(always)]
    pub fn load_filter<S: Simd, const DEPTH: usize>(
        &self,
        simd: S,
        total_index: usize,
    ) -> SplitFilter<S, DEPTH> {
        let width = compute_table_width(is_wide(simd));
        let mut tables = [[u8x64::splat(simd, 0); 2]; DEPTH];
        for (layer, table) in tables.iter_mut().enumerate() {
            let rows =
                &self.rows[layer * compute_page_stride(width) + total_index * width..][..width];
            *table = if is_wide(simd) {
                [load_vector(simd, rows, 0), load_vector(simd, rows, 64)]
            } else {
                [u8x64::block_splat(load_vector::<S, u8x16<S>>(simd, rows, 0)); 2]
            };
        }
        SplitFilter(tables)
    }

    /// Returns the row indices of one layer for all totals. Requires wide vectors.
    #[inline(always)]
    pub fn get_layer_rows(&self, layer_index: usize) -> &[u8] {
        &self.rows[layer_index * compute_page_stride(compute_table_width(true))..]
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.rows.count_allocated_bytes()
    }
}

simd_kernel! {
    fn build_filter_tables(simd, pending: &PendingValues, depth: usize, rows: &mut [u8]) {
        with_depth!(depth, DEPTH => select_lowest_rows::<_, DEPTH>(simd, pending, rows));
    }
}

/// Scans the rows in descending order, shifting the layers by one for each pending value.
#[inline(always)]
fn select_lowest_rows<S: Simd, const DEPTH: usize>(
    simd: S,
    pending: &PendingValues,
    output: &mut [u8],
) {
    let width = compute_table_width(is_wide(simd));
    for offset in (0..TILE_LEN * width).step_by(S::u8s::LEN) {
        let mut layers = [S::u8s::splat(simd, u8::MAX); DEPTH];
        let mut row = S::u8s::splat(simd, pending.row_count as u8);
        let mut unused_row_count = pending.row_count.wrapping_neg() % 8;
        for page in pending.iter_pages(simd).rev() {
            let bytes: S::u8s = load_vector(simd, page, offset);
            for bit in (0..8).rev() {
                if 7 - bit < unused_row_count {
                    continue;
                }
                row -= S::u8s::splat(simd, 1);
                let bit = S::u8s::splat(simd, 1 << bit);
                let is_pending = (bytes & bit).simd_eq(bit);
                for layer in (1..DEPTH).rev() {
                    layers[layer] = is_pending.select(layers[layer - 1], layers[layer]);
                }
                layers[0] = is_pending.select(row, layers[0]);
            }
            unused_row_count = 0;
        }
        for (layer, rows) in layers.into_iter().enumerate() {
            store_vector(rows, output, layer * compute_page_stride(width) + offset);
        }
    }
}

/// The filter layers of one total, loaded into registers.
#[derive(Clone, Copy)]
pub struct SplitFilter<S: Simd, const DEPTH: usize>([[u8x64<S>; 2]; DEPTH]);

impl<S: Simd, const DEPTH: usize> SplitFilter<S, DEPTH> {
    /// Disables the slots whose byte in `hit_flags` is `0xFF`. Requires wide vectors.
    #[inline(always)]
    pub fn without_slots(mut self, simd: S, hit_flags: &[u8]) -> Self {
        for (vector_index, rows) in self.0.as_flattened_mut().iter_mut().enumerate() {
            *rows |= load_vector::<S, u8x64<S>>(simd, hit_flags, 64 * vector_index);
        }
        self
    }

    #[inline(always)]
    fn match_layer(&self, simd: S, layer: usize, splits: BytePairVector<S>) -> mask8x64<S> {
        let [first, second] = self.0[layer];
        let filter_rows = if is_wide(simd) {
            first.concat_swizzle_dyn(second, splits.0[0])
        } else {
            first.swizzle_dyn_within_blocks(splits.0[0])
        };
        filter_rows.simd_eq(splits.0[1])
    }

    /// Returns a bit mask of the lanes of `splits` whose two bytes match a value in the filter.
    #[inline(always)]
    pub fn find_hits(&self, simd: S, splits: BytePairVector<S>) -> u64 {
        let mut hits = self.match_layer(simd, 0, splits);
        for layer in 1..DEPTH {
            hits |= self.match_layer(simd, layer, splits);
        }
        hits.to_bitmask()
    }

    /// Returns the slot index of each lane and the mask of hits. Requires wide vectors and `DEPTH`
    /// ≤ 2.
    #[inline(always)]
    pub fn find_hit_slots(&self, simd: S, splits: BytePairVector<S>) -> (u8x64<S>, mask8x64<S>) {
        let (mut slots, mut hits) = (splits.0[0], self.match_layer(simd, 0, splits));
        if DEPTH == 2 {
            let in_second = self.match_layer(simd, 1, splits);
            slots = in_second.select(slots + 128, slots);
            hits |= in_second;
        }
        (slots, hits)
    }
}
