package cudajvm.compute.internal.pipeline;

import cudajvm.compute.CudaAtomics;
import cudajvm.compute.CudaCompute;
import java.util.Objects;

/** The kernel that finds the lowest position that has an element. */
record Matching(Piece piece, Stage stage) implements CudaCompute.Body {
  @Override
  public void run(int thread) {
    int start = piece.startOf(thread);
    if (!piece.begin(thread) || piece.liesBefore(Piece.MATCHED, start)) {
      return;
    }
    int end = piece.endOf(thread);
    for (int first = start + Warp.laneOf(thread); first < end; first += Warp.TILE) {
      Window fetched = Window.fetch(stage, first, Warp.LANES, end - 1);
      for (int i = 0; i < Window.SIZE; i++) {
        int index = first + i * Warp.LANES;
        if (index < end && Piece.elementOf(stage, index, fetched) != null) {
          note(index);
          Device.exit();
        }
        fetched = fetched.rotate();
      }
    }
  }

  private void note(int index) {
    if (!piece.liesBefore(Piece.MATCHED, index)) {
      CudaAtomics.max(
          Objects.requireNonNull(piece.scratch()),
          Piece.MATCHED,
          Long.MAX_VALUE - (piece.first() + index));
    }
  }
}
