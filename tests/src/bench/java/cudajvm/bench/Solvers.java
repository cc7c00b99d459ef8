package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaStream;
import cudajvm.blas.CudaBlas;
import cudajvm.blas.CudaMatrix;
import cudajvm.compute.CudaCompute;
import cudajvm.internal.toolkit.Tool;
import cudajvm.solver.CudaLu;
import cudajvm.solver.CudaSolver;
import cudajvm.testing.Foreign;
import java.nio.file.Path;
import java.util.function.IntConsumer;

/** Solvers beside cuSOLVER and cuBLAS. */
final class Solvers extends LibraryRace {
  private final Path cusolver = Tool.CUSOLVER.open();

  Solvers(CudaStream stream, CudaArena arena) {
    super(stream, arena);
  }

  private IntConsumer transposing(long from, long to, int size) {
    return Foreign.bindIn(
        cublas, "cublasSgeam", blas, 1, 0, size, size, one, from, size, zero, to, size, to, size);
  }

  private CudaMatrix<CudaFloats> positiveDefinite(int size) {
    CudaFloats elements = noise((long) size * size);
    CudaCompute.on(stream).forEach(size, i -> elements.set(i * (size + 1L), size));
    return CudaMatrix.of(elements, size, size);
  }

  private long solverHandle() {
    long handle = make(cusolver, "cusolverDnCreate", out);
    make(cusolver, "cusolverDnSetStream", handle, stream.getRawHandle());
    return handle;
  }

  void runQueued(int size) {
    boolean isSmall = size < 100;
    CudaMatrix<CudaFloats> a = positiveDefinite(size);
    CudaMatrix<CudaFloats> factor = positiveDefinite(size);
    CudaMatrix<CudaFloats> b =
        CudaMatrix.of(arena.keep(CudaFloats.zeros(stream, (long) size * size)), size, size);
    CudaInts status = arena.ints(1);
    long pivots = at(arena.ints(size));
    long handle = solverHandle();
    long work = at(factor.getBuffer());
    IntConsumer copy = transposing(at(a.getBuffer()), work, size);
    CudaSolver solver = CudaSolver.on(stream);
    CudaBlas ours = CudaBlas.on(stream);
    CudaLu<CudaFloats> lu = arena.keep(solver.lu(a));
    String name = " of " + size + " squared";
    row("transposing copy" + name, isSmall, () -> ours.copy(a.transpose(), factor), copy);
    row(
        "trsm" + name,
        isSmall,
        () -> ours.trsm(CudaBlas.Triangle.LOWER, a, b),
        Foreign.bindIn(
            cublas,
            "cublasStrsm_v2",
            blas,
            1,
            1,
            0,
            0,
            size,
            size,
            one,
            at(a.getBuffer()),
            size,
            at(b.getBuffer()),
            size));
    row(
        "Cholesky" + name,
        isSmall,
        () -> solver.cholesky(a, factor, status),
        copy,
        Foreign.bindIn(
            cusolver,
            "cusolverDnSpotrf",
            handle,
            0,
            size,
            work,
            size,
            workspace,
            WORKSPACE / 4,
            at(status)),
        transposing(work, workspace, size));
    row(
        "LU" + name,
        isSmall,
        () -> solver.lu(a, lu, status),
        copy,
        Foreign.bindIn(
            cusolver,
            "cusolverDnSgetrf",
            handle,
            size,
            size,
            work,
            size,
            workspace,
            pivots,
            at(status)));
    CudaMatrix<CudaFloats> x = CudaMatrix.of(b.getBuffer(), size, 1);
    row(
        "solving with it",
        isSmall,
        () -> solver.solve(lu, x),
        Foreign.bindIn(
            cusolver,
            "cusolverDnSgetrs",
            handle,
            0,
            size,
            1,
            work,
            size,
            pivots,
            at(b.getBuffer()),
            size,
            at(status)));
  }

  void runBlocking(int size) {
    boolean isSmall = size < 100;
    CudaMatrix<CudaFloats> a = positiveDefinite(size);
    CudaMatrix<CudaFloats> u = positiveDefinite(size);
    CudaMatrix<CudaFloats> vt = positiveDefinite(size);
    CudaFloats values = arena.floats(size);
    CudaFloats spare = arena.floats((long) size * size);
    CudaMatrix<CudaFloats> b = CudaMatrix.of(noise(size), size, 1);
    CudaMatrix<CudaFloats> x = CudaMatrix.of(noise(size), size, 1);
    long status = at(arena.ints(1));
    // Ours block, to learn the status.
    IntConsumer wait =
        Foreign.bind("cuMemcpyDtoHAsync_v2", out, status, 4, stream.getRawHandle())::run;
    long handle = solverHandle();
    IntConsumer copy = copying(a.getBuffer(), spare);
    CudaSolver solver = CudaSolver.on(stream);
    String name = " of " + size + " squared";
    // Its transpose is to cuSOLVER the very matrix that the native call gets.
    row(
        "eigenvectors" + name,
        isSmall,
        () -> solver.symmetricEigen(a.transpose(), values, u),
        copy,
        Foreign.bindIn(
            cusolver,
            "cusolverDnSsyevd",
            handle,
            1,
            0,
            size,
            at(spare),
            size,
            at(values),
            workspace,
            WORKSPACE / 4,
            status),
        wait,
        transposing(at(spare), at(u.getBuffer()), size));
    row(
        "SVD" + name,
        isSmall,
        /* isSlow= */ true,
        () -> solver.svd(a.transpose(), u, values, vt),
        copy,
        Foreign.bindIn(
            cusolver,
            "cusolverDnSgesvd",
            handle,
            'S',
            'S',
            size,
            size,
            at(spare),
            size,
            at(values),
            at(u.getBuffer()),
            size,
            at(vt.getBuffer()),
            size,
            workspace,
            WORKSPACE / 4,
            0,
            status),
        wait,
        transposing(at(u.getBuffer()), at(spare), size),
        transposing(at(vt.getBuffer()), at(spare), size));
    row(
        "least squares" + name,
        isSmall,
        () -> solver.leastSquares(a, b, x),
        copy,
        copying(b.getBuffer(), x.getBuffer()),
        Foreign.bindIn(
            cusolver,
            "cusolverDnSgeqrf",
            handle,
            size,
            size,
            at(spare),
            size,
            at(values),
            workspace,
            WORKSPACE / 4,
            status),
        Foreign.bindIn(
            cusolver,
            "cusolverDnSormqr",
            handle,
            0,
            1,
            size,
            1,
            size,
            at(spare),
            size,
            at(values),
            at(x.getBuffer()),
            size,
            workspace,
            WORKSPACE / 4,
            status),
        Foreign.bindIn(
            cublas,
            "cublasStrsm_v2",
            blas,
            0,
            1,
            0,
            0,
            size,
            1,
            one,
            at(spare),
            size,
            at(x.getBuffer()),
            size),
        wait);
  }
}
