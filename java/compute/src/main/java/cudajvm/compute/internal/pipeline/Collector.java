package cudajvm.compute.internal.pipeline;

import cudajvm.CudaStream;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.translate.Words;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the results of pieces in an array or a buffer, which grows if a filter leaves their
 * number open. Each piece writes to one of two buffers, so the next can run while those are taken.
 */
abstract sealed class Collector<S> implements AutoCloseable {
  final Transfer transfer;

  private final @Nullable CudaTypedBuffer<?, ?>[] staging = new CudaTypedBuffer<?, ?>[2];
  private final long expected;
  private final long most;
  private @Nullable S store;
  private long capacity;

  /** The element is null if the code never gives one, and any record will do then. */
  private Collector(Chain chain, @Nullable Class<?> element, long most) {
    transfer =
        new Transfer(
            element == null ? Tally.class : MethodType.methodType(element).unwrap().returnType());
    expected = chain.isFiltered() ? 0 : chain.length();
    this.most = Math.min(most, chain.length());
  }

  abstract S allocate(long length);

  abstract void move(S from, S to, long count);

  abstract void free(S unused);

  abstract CudaTypedBuffer<?, ?> newStaging(CudaStream stream, int length);

  abstract @Nullable Words words();

  abstract void take(CudaTypedBuffer<?, ?> piece, S target, long place, int count);

  /** A turn's first piece is its longest. */
  final Output outputFor(CudaStream stream, Piece piece, long place) {
    if (staging[piece.turn()] == null) {
      staging[piece.turn()] = newStaging(stream, piece.length());
    }
    return new Output(Objects.requireNonNull(staging[piece.turn()]), words(), place);
  }

  /** Takes the results that a piece has written. */
  final void collect(Piece piece, long place, int count) {
    take(Objects.requireNonNull(staging[piece.turn()]), roomFor(place, count), place, count);
  }

  final S roomFor(long place, int count) {
    if (store == null || place + count > capacity) {
      resize(Math.max(Math.max(expected, place + count), Math.min(most, 2 * capacity)), place);
    }
    return Objects.requireNonNull(store);
  }

  private void resize(long length, long kept) {
    S old = store;
    store = allocate(length);
    capacity = length;
    if (old != null) {
      try {
        move(old, store, kept);
      } finally {
        free(old);
      }
    }
  }

  /** Waits until the moves are done. */
  void settle() {}

  /** The caller owns the result. */
  final S finish(long count) {
    if (store == null || capacity != count) {
      resize(count, count);
      settle();
    }
    S result = Objects.requireNonNull(store);
    store = null;
    return result;
  }

  @Override
  public final void close() {
    try (CudaTypedBuffer<?, ?> first = staging[0];
        CudaTypedBuffer<?, ?> second = staging[1]) {
      if (store != null) {
        free(store);
      }
    }
  }

  static final class ToArray extends Collector<Object> {
    /** The longest array that every JVM can make. */
    private static final int LONGEST = Integer.MAX_VALUE - 8;

    /** Of an element on its way, in bytes. */
    final int width = transfer.width();

    ToArray(Chain chain, @Nullable Class<?> element) {
      super(chain, element, LONGEST);
      requireFits(super.expected);
    }

    private static void requireFits(long length) {
      if (length > LONGEST) {
        throw new IllegalStateException(
            "No array can hold " + length + " elements. Use toBuffer, or into");
      }
    }

    void add(long place, Object result) {
      Array.set(roomFor(place, 1), (int) place, result);
    }

    @Override
    Object allocate(long length) {
      requireFits(length);
      return Array.newInstance(transfer.element(), (int) length);
    }

    @Override
    void move(Object from, Object to, long count) {
      System.arraycopy(from, 0, to, 0, (int) count);
    }

    @Override
    void free(Object unused) {}

    @Override
    CudaTypedBuffer<?, ?> newStaging(CudaStream stream, int length) {
      return transfer.newStaging(stream, length);
    }

    @Override
    @Nullable Words words() {
      return transfer.words();
    }

    @Override
    void take(CudaTypedBuffer<?, ?> piece, Object target, long place, int count) {
      transfer.download(piece, target, (int) place, count);
    }
  }

  static final class ToBuffer extends Collector<CudaTypedBuffer<?, ?>> {
    private final CudaStream stream;

    ToBuffer(Chain chain, CudaStream stream) {
      super(chain, chain.findElement(), Long.MAX_VALUE);
      this.stream = stream;
    }

    @Override
    CudaTypedBuffer<?, ?> allocate(long length) {
      return transfer.newBuffer(stream, length);
    }

    @Override
    void move(CudaTypedBuffer<?, ?> from, CudaTypedBuffer<?, ?> to, long count) {
      to.on(stream).asBytes().copyFrom(from.slice(0, count).asBytes());
    }

    @Override
    void settle() {
      stream.synchronize();
    }

    @Override
    void free(CudaTypedBuffer<?, ?> unused) {
      unused.close();
    }

    @Override
    CudaTypedBuffer<?, ?> newStaging(CudaStream on, int length) {
      return transfer.newBuffer(on, length);
    }

    @Override
    @Nullable Words words() {
      return null;
    }

    @Override
    void take(CudaTypedBuffer<?, ?> piece, CudaTypedBuffer<?, ?> target, long place, int count) {
      move(piece, target.slice(place), count);
    }
  }
}
