package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.CudaStream;
import cudajvm.CudaTypedBuffer;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A chain's sources, as each piece sees them. An array has two buffers, so that one is filled while
 * a kernel reads the other.
 */
final class Sources implements AutoCloseable {
  private final Stage stage;
  private final CudaStream stream;
  private final IdentityHashMap<Object, List<CudaTypedBuffer<?, ?>>> arrays =
      new IdentityHashMap<>();

  Sources(Stage stage, CudaStream stream) {
    this.stage = stage;
    this.stream = stream;
    for (Object source : of(stage)) {
      if (source.getClass().isArray()) {
        arrays.put(source, new ArrayList<>());
      }
    }
  }

  /** The arrays and buffers of a stage. */
  static List<Object> of(Stage stage) {
    List<Object> all = new ArrayList<>();
    stage.withSources(
        it -> {
          if (it instanceof Stage.Numbers numbers) {
            all.add(numbers.source());
          } else if (it instanceof Stage.Records records) {
            all.add(records.source());
          }
          return it;
        });
    return all;
  }

  private static Transfer transferOf(Object array) {
    return new Transfer(array.getClass().componentType());
  }

  /** The bytes that travel for each element. */
  int width() {
    int width = 0;
    for (Object array : arrays.keySet()) {
      width += transferOf(array).width();
    }
    return width;
  }

  /** Comes before all launches, since a later buffer would be ready only after those. */
  void allocate(int size, long length) {
    for (Map.Entry<Object, List<CudaTypedBuffer<?, ?>>> array : arrays.entrySet()) {
      for (int turn = 0; turn < (length > size ? 2 : 1); turn++) {
        array.getValue().add(transferOf(array.getKey()).newStaging(stream, size));
      }
    }
  }

  private CudaTypedBuffer<?, ?> bufferFor(Object array, Piece piece) {
    return Objects.requireNonNull(arrays.get(array)).get(piece.turn());
  }

  void upload(Piece piece) {
    for (Object array : arrays.keySet()) {
      transferOf(array).upload(array, (int) piece.first(), piece.length(), bufferFor(array, piece));
    }
  }

  Stage stageFor(Piece piece) {
    return piece.first() == 0 && arrays.isEmpty()
        ? stage
        : stage.withSources(source -> sourceFor(source, piece));
  }

  private Stage sourceFor(Stage source, Piece piece) {
    if (source instanceof Stage.Numbers numbers) {
      return new Stage.Numbers(partOf(numbers.source(), piece));
    } else if (source instanceof Stage.Records records) {
      CudaTypedBuffer<?, ?> part = partOf(records.source(), piece);
      return part instanceof CudaLongs packed
          ? new Stage.Packed(packed, Objects.requireNonNull(transferOf(records.source()).words()))
          : new Stage.Records(part);
    }
    return source instanceof Stage.Ints
        ? new Stage.Ints((int) piece.first())
        : new Stage.Longs(piece.first());
  }

  private CudaTypedBuffer<?, ?> partOf(Object source, Piece piece) {
    return source instanceof CudaTypedBuffer<?, ?> buffer
        ? buffer.slice(piece.first())
        : bufferFor(source, piece);
  }

  @Override
  public void close() {
    for (List<CudaTypedBuffer<?, ?>> buffers : arrays.values()) {
      buffers.forEach(CudaTypedBuffer::close);
    }
  }
}
