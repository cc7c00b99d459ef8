package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaStream;
import cudajvm.examples.Blur;
import cudajvm.examples.ConjugateGradients;
import cudajvm.sparse.CudaSparseMatrix;
import java.awt.image.BufferedImage;
import java.lang.ref.Reference;
import java.util.Iterator;
import java.util.List;
import java.util.Random;

/** The tables of transforms, sparse products and solvers, and of their examples. */
final class Libraries {
  private Libraries() {}

  static void run(CudaDevice gpu) {
    try (CudaStream stream = CudaStream.createNonBlocking(gpu);
        CudaArena arena = CudaArena.create(stream)) {
      Transforms transforms = new Transforms(stream, arena);
      SparseProducts products = new SparseProducts(stream, arena);
      Solvers solvers = new Solvers(stream, arena);
      Table.header(
          "floats; a small call that need not wait is only queued",
          "us",
          "native",
          "of its rate",
          "us more");
      transforms.run(1, 64);
      products.run(64, /* isUneven= */ false);
      solvers.runQueued(16);
      solvers.runBlocking(16);
      transforms.run(4096, 4096);
      products.run(1 << 20, /* isUneven= */ false);
      products.run(1 << 20, /* isUneven= */ true);
      solvers.runQueued(4096);
      solvers.runBlocking(1024);
      Reference.reachabilityFence(List.of(transforms, products, solvers));
    }
  }

  static void examples(CudaDevice gpu) throws Exception {
    Iterator<Double> cupy = Cupy.run("library_jobs.py", List.of()).iterator();
    BufferedImage picture = Blur.makeUp(3840, 2160);
    double[] b = new Random(1).doubles(512 * 512).toArray();
    try (CudaStream stream = CudaStream.createNonBlocking(gpu);
        CudaSparseMatrix<CudaDoubles> a = ConjugateGradients.poisson(gpu, 512)) {
      double[] nanos =
          Race.run(
              9,
              1,
              Race.repeating(() -> Blur.onGpu(stream, picture)),
              Race.repeating(() -> ConjugateGradients.solve(stream, a, b)));
      Table.header("with its transfers", "ms", "times CuPy's rate");
      Table.row(
          "Blur, 3840 x 2160", nanos[0] / 1e6, cupy.hasNext() ? cupy.next() * 1e6 / nanos[0] : "");
      Table.row(
          "ConjugateGradients, 512 squared",
          nanos[1] / 1e6,
          cupy.hasNext() ? cupy.next() * 1e6 / nanos[1] : "");
    }
  }
}
