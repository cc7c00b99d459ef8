package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaComplex;
import cudajvm.CudaFloats;
import cudajvm.CudaRecords;
import cudajvm.CudaStream;
import cudajvm.fft.CudaFft;
import cudajvm.internal.toolkit.Tool;
import cudajvm.testing.Foreign;
import java.nio.file.Path;

/** Fourier transforms beside cuFFT. */
final class Transforms extends LibraryRace {
  // Values of cufftType.
  private static final int R2C = 0x2a;
  private static final int C2R = 0x2c;
  private static final int C2C = 0x29;

  private final Path cufft = Tool.CUFFT.open();

  Transforms(CudaStream stream, CudaArena arena) {
    super(stream, arena);
  }

  private long plan(int rows, int columns, int type) {
    long plan =
        rows == 1
            ? make(cufft, "cufftPlan1d", out, columns, type, 1)
            : make(cufft, "cufftPlan2d", out, rows, columns, type);
    make(cufft, "cufftSetStream", plan, stream.getRawHandle());
    return plan;
  }

  void run(int rows, int columns) {
    int size = rows * columns;
    boolean isSmall = rows == 1;
    CudaRecords<CudaComplex> from = CudaRecords.view(noise(2L * size).asBytes(), CudaComplex.class);
    CudaRecords<CudaComplex> to = arena.records(CudaComplex.class, size);
    CudaRecords<CudaComplex> half = from.slice(0, rows * (columns / 2L + 1));
    CudaFloats real = noise(size);
    CudaFft fft = CudaFft.on(stream);
    String name = "FFT of " + rows + " x " + columns;
    long complex = plan(rows, columns, C2C);
    long factor = out + 16;
    cells.putFloat(16, 1f / size);
    row(
        name,
        isSmall,
        () -> fft.forward(from, to, rows, columns),
        Foreign.bindIn(cufft, "cufftExecC2C", complex, at(from), at(to), -1));
    row(
        name + ", inverse",
        isSmall,
        () -> fft.inverse(from, to, rows, columns),
        Foreign.bindIn(cufft, "cufftExecC2C", complex, at(from), at(to), 1),
        Foreign.bindIn(cublas, "cublasCsscal_v2", blas, size, factor, at(to), 1));
    row(
        name + ", real",
        isSmall,
        () -> fft.forward(real, half, rows, columns),
        Foreign.bindIn(cufft, "cufftExecR2C", plan(rows, columns, R2C), at(real), at(half)));
    row(
        name + ", real inverse",
        isSmall,
        () -> fft.inverse(half, real, rows, columns),
        copying(half, to),
        Foreign.bindIn(cufft, "cufftExecC2R", plan(rows, columns, C2R), at(to), at(real)),
        Foreign.bindIn(cublas, "cublasSscal_v2", blas, size, factor, at(real), 1));
  }
}
