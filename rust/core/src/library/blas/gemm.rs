//! The matrix product, in parts that cuBLAS is known to get right.

use super::{KnownBugs, Operand, matmul, pointer_to};
use crate::Result;
use crate::device::Device;
use crate::library::cublas::sys::cublasComputeType_t::{self as ComputeType, *};
use crate::library::cublas::sys::cublasGemmAlgo_t::CUBLAS_GEMM_DFALT as CUBLAS_GEMM_DEFAULT;
use crate::library::cublas::sys::cudaDataType_t::*;
use crate::library::cublas::{Settings, cublas, sys};

/// The most rows, columns, terms or matrices of one call. cuBLAS takes 64-bit sizes, but 13.1 never
/// ends a product of over 2^32 terms.
const LONGEST: i64 = 1 << 28;

/// `c = alpha * a * b + beta * c`, for each of `count` matrices.
#[derive(Clone, Copy)]
pub struct Gemm {
    pub operands: [Operand; 3],
    /// cuBLAS's m, n and k: the rows and the columns of `c`, and the length of each sum.
    pub shape: [i64; 3],
    pub count: i64,
    pub alpha: f64,
    pub beta: f64,
    pub allows_tf32: bool,
}

impl Operand {
    fn is_too_wide_for_lt(&self) -> bool {
        self.stride > i32::MAX.into()
    }

    /// The part of a batch that begins at this row, column and matrix, and has these rows and columns.
    fn part(self, [row, column, matrix]: [i64; 3], [rows, columns]: [i64; 2]) -> Self {
        let (near, far) = if self.is_transposed { (column, row) } else { (row, column) };
        let (length, lines) = if self.is_transposed { (columns, rows) } else { (rows, columns) };
        let elements = near + far * self.stride + matrix * self.batch_stride;
        // One line needs no stride, and a wide one would rule kernels out.
        let stride = if lines == 1 && self.stride > LONGEST { length.max(1) } else { self.stride };
        Self { address: self.address + (elements * self.width()) as u64, stride, ..self }
    }
}

impl Gemm {
    /// # Safety
    /// As for `Call::call`.
    pub(super) unsafe fn call(
        &self,
        device: &'static Device,
        handle: sys::cublasHandle_t,
        settings: Settings,
    ) -> Result<()> {
        let bugs = KnownBugs::of(device)?;
        // SAFETY: each part lies within the operands, for which the caller vouches.
        self.for_each_part(bugs, |part| unsafe {
            // A stride that cuBLASLt cannot take also keeps cuBLAS from using cuBLASLt's faulty kernels.
            if bugs.may_affect(part) && !part.operands.iter().any(Operand::is_too_wide_for_lt) {
                matmul::call(part, bugs, device, handle, settings)
            } else {
                part.call_gemm_ex(device, handle)
            }
        })
    }

    /// An ordinary product is its own only part.
    fn for_each_part(
        &self,
        bugs: KnownBugs,
        mut visit: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        let ([a, b, c], [m, n, k]) = (self.operands, self.shape);
        let side = bugs.longest_side(self).unwrap_or(LONGEST);
        // No device holds more than a few dozen lines that lie so far apart.
        let goes_by_line = |it: Operand| bugs.may_affect(self) && it.is_too_wide_for_lt();
        let rows = if a.is_transposed && goes_by_line(a) { 1 } else { side };
        let columns =
            if (!b.is_transposed && goes_by_line(b)) || goes_by_line(c) { 1 } else { side };
        let batch = if bugs.rules_out_batch(self) { 1 } else { LONGEST };
        // A result of 16 bits would be rounded after each part. Java limits its terms instead.
        let terms = if c.width() == 2 { i64::MAX } else { LONGEST };
        for (matrix, count) in parts(self.count, batch) {
            for (column, n) in parts(n, columns) {
                for (row, m) in parts(m, rows) {
                    for (term, k) in parts(k, terms) {
                        let operands = [
                            a.part([row, term, matrix], [m, k]),
                            b.part([term, column, matrix], [k, n]),
                            c.part([row, column, matrix], [m, n]),
                        ];
                        let beta = if term == 0 { self.beta } else { 1.0 };
                        visit(&Self { operands, shape: [m, n, k], count, beta, ..*self })?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn compute_type(&self) -> ComputeType {
        match self.operands[0].data_type {
            CUDA_R_64F => CUBLAS_COMPUTE_64F,
            CUDA_R_32F if self.allows_tf32 => CUBLAS_COMPUTE_32F_FAST_TF32,
            _ => CUBLAS_COMPUTE_32F,
        }
    }

    /// # Safety
    /// As for `Call::call`.
    #[rustfmt::skip] // It would give each argument a line.
    unsafe fn call_gemm_ex(&self, device: &'static Device, handle: sys::cublasHandle_t) -> Result<()> {
        let ([a, b, c], [m, n, k]) = (&self.operands, self.shape);
        let (alpha, beta) = (a.factor(self.alpha), a.factor(self.beta));
        // SAFETY: the operands are held, and cuBLAS reads the factors before it returns.
        unsafe {
            if self.count == 1 {
                cublas!(device, cublasGemmEx_64(
                    handle, a.operation(), b.operation(), m, n, k,
                    pointer_to(&alpha), a.pointer(), a.data_type, a.stride,
                    b.pointer(), b.data_type, b.stride,
                    pointer_to(&beta), c.pointer(), c.data_type, c.stride,
                    self.compute_type(), CUBLAS_GEMM_DEFAULT,
                ))
            } else {
                cublas!(device, cublasGemmStridedBatchedEx_64(
                    handle, a.operation(), b.operation(), m, n, k,
                    pointer_to(&alpha), a.pointer(), a.data_type, a.stride, a.batch_stride,
                    b.pointer(), b.data_type, b.stride, b.batch_stride,
                    pointer_to(&beta), c.pointer(), c.data_type, c.stride, c.batch_stride,
                    self.count, self.compute_type(), CUBLAS_GEMM_DEFAULT,
                ))
            }
        }
    }
}

/// The start and the length of each part of a range. An empty range has one, since a sum of no
/// terms must still scale the result.
fn parts(length: i64, most: i64) -> impl Iterator<Item = (i64, i64)> {
    (0..length.max(1)).step_by(most as usize).map(move |at| (at, most.min(length - at)))
}
