package cudajvm.compute.internal.pipeline;

import cudajvm.compute.CudaCompute;
import cudajvm.compute.Oracles;
import cudajvm.compute.internal.translate.Words;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** NVIDIA's assembler takes each of the pipelines' kernels, for each kind of element. */
class AssemblingTest {
  private static final Piece PIECE = new Piece(0, 0, 0, 0, null);

  @TempDir Path folder;

  record Mixed(float real, Thread.State state, Tally inner) {}

  static Stream<Stage.Mapper> mappers() {
    return Stream.of(
        it -> 100 / (Integer) it,
        it -> (float) (Integer) it,
        it -> new Mixed(1, Thread.State.NEW, new Tally((Integer) it, 2)));
  }

  @ParameterizedTest
  @MethodSource("mappers")
  void eachKernelAssembles(Stage.Mapper mapper) throws Exception {
    Chain chain =
        Chain.of(null, new Stage.Numbers(new int[0]), 0, Integer.class)
            .filter(mapper, it -> (Integer) it != 7)
            .map(null, mapper, mapper);
    Stage stage = chain.stage();
    Words words = chain.words();
    Output output = new Output(0, null, 0);
    Stage.Operator last = (left, right) -> right;
    for (CudaCompute.Kernel kernel :
        List.of(
            new Reduction(PIECE, stage, new Fold.InOrder(last, null), words, null, 0, false),
            new Reduction(PIECE, stage, new Fold.InAnyOrder(last, null), words, null, 0, false),
            new Scan(PIECE, stage, last, words, output, 0, null),
            new Scan(PIECE, stage, null, words, output, 0, null),
            new Writing(PIECE, stage, output),
            new Matching(PIECE, stage))) {
      Oracles.assertAssembles(chain.prepare(kernel).program().kernel.ptx(), folder);
    }
  }
}
