//! Eight lanes on every CPU, and the choice of instruction set at run time.
//!
//! Kernels use only operations that IEEE 754 rounds one way (no fused multiply-add, no
//! reassociation), so the instruction set changes their speed and nothing else.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use crate::error::{Error, Result};

/// Replications that advance together.
pub const LANES: usize = 8;

/// One number for each of [`LANES`] replications, in memory.
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

/// The same, in registers.
pub type Vector<S> = f64x8<S>;

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: Vector<S>) {
        vector.store_array(&mut self.0);
    }
}

static LEVEL: LazyLock<Result<Level>> = LazyLock::new(|| {
    let cap = std::env::var_os("KOFN_SIMD").unwrap_or_default();
    let best = Level::new();
    match cap.to_string_lossy().to_lowercase().as_str() {
        "" | "avx512" => Ok(best),
        #[cfg(target_arch = "x86_64")]
        "avx2" => Ok(best.as_avx2().map_or(best, Level::Avx2)),
        #[cfg(not(target_arch = "x86_64"))]
        "avx2" => Ok(best),
        "off" => Ok(Level::baseline()),
        other => Err(Error::input(format!("`{other}` is no instruction set; use off, avx2 or avx512")).at("KOFN_SIMD")),
    }
});

/// Refuses a `KOFN_SIMD` that names no instruction set.
pub fn check_level() -> Result<()> {
    LEVEL.clone().map(drop)
}

/// The widest instruction set that the CPU has and `KOFN_SIMD` allows.
pub fn level() -> Level {
    LEVEL.as_ref().copied().unwrap_or(Level::baseline())
}

/// Replaces each value by `f` of it. The compiler vectorises an `f` that is inlined and has no branches.
#[inline(always)]
pub fn map(values: &mut [f64], f: impl Fn(f64) -> f64) {
    dispatch!(level(), _simd => {
        for value in values {
            *value = f(*value);
        }
    });
}
