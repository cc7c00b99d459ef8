//! Calls of NVIDIA's libraries. Java's `LibraryWork` tells the protocol of their workspaces.

use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::library::blas::{self, Gemm, Trsm};
use cudajvm_core::library::solver::{self, Routine};
use cudajvm_core::library::{self, Operand, fft, sparse};
use cudajvm_core::memory::Address;
use cudajvm_core::memory::allocation::{Owner, Use};
use cudajvm_core::stream::Stream;
use cudajvm_core::stream::scope::{Scope, Wanted};

use super::scope;
use crate::entry::{Entry, entry};
use crate::handles::Handle;
use crate::record::record;

record! {
    #[crosses(FromJava)]
    struct LibraryOperand {
        owner: Handle,
        address: u64,
        data_type: u32,
        stride: i64,
        batch_stride: i64,
        is_transposed: bool,
    }
}

record! {
    #[crosses(FromJava)]
    enum BlasCall {
        Gemm {
            a: LibraryOperand, b: LibraryOperand, c: LibraryOperand, m: i64, n: i64, k: i64, count: i64,
            alpha: f64, beta: f64, allows_tf32: bool,
        },
        Trsm { a: LibraryOperand, b: LibraryOperand, rows: i64, columns: i64, count: i64, is_lower: bool, has_unit_diagonal: bool },
        Copy { from: LibraryOperand, to: LibraryOperand, rows: i64, columns: i64, count: i64 },
        Axpy { length: i64, alpha: f64, x: LibraryOperand, y: LibraryOperand },
        Dot { length: i64, x: LibraryOperand, y: LibraryOperand, result: LibraryOperand },
        Norm { length: i64, x: LibraryOperand, result: LibraryOperand },
        Scale { length: i64, alpha: f64, x: LibraryOperand },
    }
}

record! {
    #[crosses(FromJava)]
    struct FftCall {
        from: LibraryOperand,
        to: LibraryOperand,
        slices: i64,
        rows: i64,
        columns: i64,
        count: i64,
        is_double: bool,
        is_real: bool,
        is_inverse: bool,
    }
}

record! {
    #[crosses(FromJava)]
    struct SparseCall {
        offsets: LibraryOperand,
        indices: LibraryOperand,
        values: LibraryOperand,
        x: LibraryOperand,
        y: LibraryOperand,
        rows: i64,
        columns: i64,
        stored: i64,
        alpha: f64,
        beta: f64,
    }
}

record! {
    #[crosses(FromJava)]
    struct SolverCall { routine: SolverRoutine, a: LibraryOperand, rows: i64, columns: i64, status: LibraryOperand }
}

record! {
    #[crosses(FromJava)]
    enum SolverRoutine {
        Potrf {},
        Getrf { pivots: LibraryOperand },
        Getrs { pivots: LibraryOperand, b: LibraryOperand, count: i64 },
        Geqrf { tau: LibraryOperand },
        Ormqr { tau: LibraryOperand, b: LibraryOperand, count: i64, transposes: bool },
        Syevd { values: LibraryOperand, wants_vectors: bool },
        Gesvd { values: LibraryOperand, u: LibraryOperand, vt: LibraryOperand, wants_vectors: bool },
    }
}

pub fn all() -> Vec<Entry> {
    macro_rules! library {
        ($name:literal, $queue:ident) => {
            entry(
                $name,
                |stream: Arc<Stream>, graph: Handle, call, owner: Owner, workspace: Address| {
                    let lent = owner.0.is_some().then_some((owner, workspace));
                    $queue(
                        &mut Admitted {
                            scope: Scope { lent, ..scope::scope(stream, graph)? },
                            uses: Vec::with_capacity(5),
                        },
                        call,
                    )
                },
            )
        };
    }
    vec![
        library!("blasQueue", blas),
        library!("fftQueue", fft),
        library!("sparseQueue", sparse),
        library!("solverQueue", solver),
    ]
}

/// A scope, and the memory that is held until its call is queued.
struct Admitted {
    scope: Scope,
    uses: Vec<(Handle, Option<Use>)>,
}

impl Admitted {
    fn address(&mut self, operand: &LibraryOperand) -> Result<Address> {
        if self.uses.iter().all(|(owner, _)| *owner != operand.owner) {
            self.uses.push((operand.owner, scope::admit(&self.scope, operand.owner)?));
        }
        Ok(operand.address)
    }

    fn operand(&mut self, operand: LibraryOperand) -> Result<Operand> {
        let LibraryOperand { data_type, stride, batch_stride, is_transposed, .. } = operand;
        let (address, data_type) = (self.address(&operand)?, library::data_type(data_type)?);
        Ok(Operand { address, data_type, stride, batch_stride, is_transposed })
    }
}

fn blas(held: &mut Admitted, call: BlasCall) -> Result<Wanted> {
    use blas::Call;
    let mut admit = |operand| held.operand(operand);
    let call = match call {
        BlasCall::Gemm { a, b, c, m, n, k, count, alpha, beta, allows_tf32 } => {
            let operands = [admit(a)?, admit(b)?, admit(c)?];
            Call::Gemm(Gemm { operands, shape: [m, n, k], count, alpha, beta, allows_tf32 })
        }
        BlasCall::Trsm { a, b, rows, columns, count, is_lower, has_unit_diagonal } => {
            Call::Trsm(Trsm {
                a: admit(a)?,
                b: admit(b)?,
                shape: [rows, columns, count],
                is_lower,
                has_unit_diagonal,
            })
        }
        BlasCall::Copy { from, to, rows, columns, count } => {
            Call::Copy { shape: [rows, columns, count], from: admit(from)?, to: admit(to)? }
        }
        BlasCall::Axpy { length, alpha, x, y } => {
            Call::Axpy { length, alpha, x: admit(x)?, y: admit(y)? }
        }
        BlasCall::Dot { length, x, y, result } => {
            Call::Dot { length, x: admit(x)?, y: admit(y)?, result: admit(result)? }
        }
        BlasCall::Norm { length, x, result } => {
            Call::Norm { length, x: admit(x)?, result: admit(result)? }
        }
        BlasCall::Scale { length, alpha, x } => Call::Scale { length, alpha, x: admit(x)? },
    };
    // SAFETY: Java has checked each operand against its memory, which is held.
    unsafe { call.queue(&held.scope) }
}

fn fft(held: &mut Admitted, call: FftCall) -> Result<Wanted> {
    let FftCall { from, to, slices, rows, columns, count, is_double, is_real, is_inverse } = call;
    let (from, to, shape) = (held.address(&from)?, held.address(&to)?, [slices, rows, columns]);
    // SAFETY: as in `blas`.
    unsafe {
        fft::Transform { shape, count, is_double, is_real, is_inverse, from, to }.queue(&held.scope)
    }
}

fn sparse(held: &mut Admitted, call: SparseCall) -> Result<Wanted> {
    let product = sparse::Spmv {
        shape: [call.rows, call.columns, call.stored],
        offsets: held.address(&call.offsets)?,
        indices: held.address(&call.indices)?,
        values: held.operand(call.values)?,
        x: held.address(&call.x)?,
        y: held.address(&call.y)?,
        alpha: call.alpha,
        beta: call.beta,
    };
    // SAFETY: as in `blas`. Java has checked the structure when it made the matrix, and never gives that out.
    unsafe { product.queue(&held.scope) }
}

fn solver(
    held: &mut Admitted,
    SolverCall { routine, a, rows, columns, status }: SolverCall,
) -> Result<Wanted> {
    let routine = match routine {
        SolverRoutine::Potrf {} => Routine::Potrf,
        SolverRoutine::Getrf { pivots } => Routine::Getrf { pivots: held.address(&pivots)? },
        SolverRoutine::Getrs { pivots, b, count } => {
            Routine::Getrs { pivots: held.address(&pivots)?, b: held.operand(b)?, count }
        }
        SolverRoutine::Geqrf { tau } => Routine::Geqrf { tau: held.address(&tau)? },
        SolverRoutine::Ormqr { tau, b, count, transposes } => {
            Routine::Ormqr { tau: held.address(&tau)?, b: held.operand(b)?, count, transposes }
        }
        SolverRoutine::Syevd { values, wants_vectors } => {
            Routine::Syevd { values: held.address(&values)?, wants_vectors }
        }
        SolverRoutine::Gesvd { values, u, vt, wants_vectors } => Routine::Gesvd {
            values: held.address(&values)?,
            u: wants_vectors.then(|| held.operand(u)).transpose()?,
            vt: wants_vectors.then(|| held.operand(vt)).transpose()?,
        },
    };
    let call = solver::Call {
        routine,
        a: held.operand(a)?,
        rows,
        columns,
        status: held.address(&status)?,
    };
    // SAFETY: as in `blas`. Java never gives out the memory of the pivots.
    unsafe { call.queue(&held.scope) }
}
