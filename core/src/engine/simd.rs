//! Run-time instruction set dispatch and SIMD helpers. Kernels are generic over `Simd`.

use std::fmt;
use std::ops::{Deref, DerefMut};

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x16, u8x64};

/// A SIMD instruction set that the current processor supports.
#[derive(Clone, Copy, Debug)]
pub struct Isa(pub(super) Level);

/// `NIMSWEEP_SIMD` has this value, which is not the name of an instruction set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("NIMSWEEP_SIMD is {0:?}; use avx512, avx2 or portable")]
pub struct IsaError(String);

impl Isa {
    /// Returns all supported instruction sets, fastest first.
    pub fn detect_available_isas() -> Vec<Self> {
        let best_level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            best_level.as_avx512().map(Level::Avx512),
            best_level.as_avx2().map(Level::Avx2),
            Some(best_level.as_sse4_2().map_or(best_level, Level::Sse4_2)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [Some(best_level)];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// Returns the fastest supported instruction set.
    pub fn best() -> Self {
        Self::detect_available_isas()[0]
    }

    /// Returns the fastest supported instruction set that `NIMSWEEP_SIMD` allows.
    ///
    /// Fails if the variable is not empty, `avx512`, `avx2` or `portable`.
    pub fn from_env() -> Result<Self, IsaError> {
        const NAMES: [&str; 3] = ["portable", "avx2", "avx512"];
        let rank =
            |name: &str| NAMES.iter().position(|candidate| candidate.eq_ignore_ascii_case(name));
        let variable = std::env::var_os("NIMSWEEP_SIMD").unwrap_or_default();
        let max_rank = match variable.to_string_lossy().trim() {
            "" => NAMES.len(),
            name => rank(name).ok_or_else(|| IsaError(name.into()))?,
        };
        let allowed = Self::detect_available_isas()
            .into_iter()
            .find(|isa| rank(isa.name()) <= Some(max_rank));
        Ok(allowed.expect("the portable instruction set is always available"))
    }

    /// Returns whether this instruction set has 64-byte vectors. See [`is_wide`].
    pub(super) fn is_wide(self) -> bool {
        fearless_simd::dispatch!(self.0, simd => is_wide(simd))
    }

    /// Returns the name that `NIMSWEEP_SIMD` uses for this instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            _ => "portable",
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Evaluates `$body` compiled for `$isa`, with `$simd` bound to the SIMD token.
/// Functions called by `$body` must be inlined to use the target features.
macro_rules! with_simd {
    ($isa:expr, $simd:ident => $body:expr) => {
        fearless_simd::dispatch!($isa.0, $simd => $body)
    };
}
pub(super) use with_simd;

/// Defines a function that is compiled once per instruction set and has its own profiler symbol.
/// Callers pass an [`Isa`] instead of the SIMD token. Functions called by the body must be inlined.
///
/// ```text
/// simd_kernel! {
///     fn sum(simd, words: &[u32]) -> u32 { … }
/// }
/// ```
macro_rules! simd_kernel {
    (
        $(#[$meta:meta])*
        $vis:vis fn $name:ident($simd:ident $(, $arg:ident: $type:ty)* $(,)?) $(-> $result:ty)?
        $body:block
    ) => {
        $(#[$meta])*
        $vis fn $name(isa: $crate::engine::Isa $(, $arg: $type)*) $(-> $result)? {
            #[inline(always)]
            fn body<S: fearless_simd::Simd>($simd: S $(, $arg: $type)*) $(-> $result)? $body

            #[cfg(target_arch = "x86_64")]
            {
                use fearless_simd::{Level, kernel};
                kernel!(fn avx512(simd: Avx512 $(, $arg: $type)*) $(-> $result)? {
                    body(simd $(, $arg)*)
                });
                kernel!(fn avx2(simd: Avx2 $(, $arg: $type)*) $(-> $result)? {
                    body(simd $(, $arg)*)
                });
                kernel!(fn sse4(simd: Sse4_2 $(, $arg: $type)*) $(-> $result)? {
                    body(simd $(, $arg)*)
                });
                match isa.0 {
                    Level::Avx512(simd) => avx512(simd $(, $arg)*),
                    Level::Avx2(simd) => avx2(simd $(, $arg)*),
                    Level::Sse4_2(simd) => sse4(simd $(, $arg)*),
                    level => body(level.as_sse2().expect("x86-64 has SSE2") $(, $arg)*),
                }
            }
            #[cfg(not(target_arch = "x86_64"))]
            fearless_simd::dispatch!(isa.0, simd => body(simd $(, $arg)*))
        }
    };
}
pub(super) use simd_kernel;

/// Returns whether `simd` has 64-byte registers with full-width permute and compress (AVX-512).
#[inline(always)]
pub(super) fn is_wide<S: Simd>(simd: S) -> bool {
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => true,
        _ => false,
    }
}

/// Loads a vector from `slice[offset..]`.
#[inline(always)]
pub(super) fn load_vector<S: Simd, V: SimdBase<S>>(
    simd: S,
    slice: &[V::Element],
    offset: usize,
) -> V {
    V::from_slice(simd, &slice[offset..offset + size_of::<V::Array>() / size_of::<V::Element>()])
}

/// Stores `vector` to `slice[offset..]`.
#[inline(always)]
pub(super) fn store_vector<S: Simd, V: SimdBase<S>>(
    vector: V,
    slice: &mut [V::Element],
    offset: usize,
) {
    vector
        .store_slice(&mut slice[offset..offset + size_of::<V::Array>() / size_of::<V::Element>()]);
}

/// Multiplies each byte of `bytes` by the 8 × 8 bit matrix in its 64-bit lane of `matrices` (GFNI).
///
/// Result bit i is the parity of the byte AND matrix byte 7 − i. Panics unless [`is_wide`].
#[inline(always)]
pub(super) fn multiply_bit_matrices<S: Simd>(
    simd: S,
    bytes: u8x64<S>,
    matrices: u8x64<S>,
) -> u8x64<S> {
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx512(avx512) = simd.level() {
        use std::arch::x86_64::{__m512i, _mm512_gf2p8affine_epi64_epi8};
        fearless_simd::kernel!(
            #[inline(always)]
            fn gf2_affine_transform(avx512: Avx512, bytes: __m512i, matrices: __m512i) -> __m512i {
                _mm512_gf2p8affine_epi64_epi8::<0>(bytes, matrices)
            }
        );
        return u8x64::simd_from(simd, gf2_affine_transform(avx512, bytes.into(), matrices.into()));
    }
    let _ = (simd, bytes, matrices);
    unreachable!("bit matrix multiplication requires AVX-512")
}

/// Returns `table[index]` for each lane. Every lane of `index` must be less than 16.
#[inline(always)]
pub(super) fn lookup_bytes<S: Simd>(simd: S, table: &[u8; 16], index: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::from_slice(simd, table)).swizzle_dyn_within_blocks(index)
}

/// Iterates over the indices of the set bits of `word`, in ascending order.
#[inline(always)]
pub(super) fn iter_set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit_index = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit_index
    })
}

/// A zero-initialized slice aligned to a cache line. Loads that span two lines run at half speed.
#[derive(Default)]
pub(super) struct AlignedBuffer<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> AlignedBuffer<T> {
    pub fn new(len: usize) -> Self {
        let mut storage = vec![T::default(); len + 64 / size_of::<T>()];
        let start = storage.as_ptr().addr().wrapping_neg() % 64 / size_of::<T>();
        storage.truncate(start + len);
        Self { storage, start }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.storage.capacity() * size_of::<T>()
    }
}

impl<T> Deref for AlignedBuffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for AlignedBuffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}
