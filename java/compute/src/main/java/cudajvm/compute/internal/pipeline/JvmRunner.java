package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.CudaRecords;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.CudaFailedIndex;
import cudajvm.compute.internal.jvm.FastThrows;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Runs a chain on the calling thread, once it has checked that the GPU could. */
final class JvmRunner implements Runner {
  /** A sum is made of such runs, so that it is about as exact as the GPU's. */
  private static final int RUN = 1024;

  private final Chain chain;

  private @Nullable Object total;
  private @Nullable Object ofRun;
  private long count;

  JvmRunner(Chain chain) {
    this.chain = chain;
  }

  /** Returns whether the visitor has stopped it, by returning false. */
  private boolean visit(Predicate<Object> visitor) {
    Stage ofArrays = chain.stage().withSources(JvmRunner::downloaded);
    for (long first = 0; first < chain.length(); ) {
      long position = first;
      Stage stage =
          ofArrays.withSources(it -> it instanceof Stage.Longs ? new Stage.Longs(position) : it);
      int length = (int) Math.min(Integer.MAX_VALUE, chain.length() - first);
      for (int i = 0; i < length; i++) {
        try {
          Object element = stage.at(i, stage.fetch(i));
          if (element != null && !visitor.test(element)) {
            return true;
          }
        } catch (Throwable e) {
          FastThrows.addIndex(e, new CudaFailedIndex(first + i));
          throw e;
        }
      }
      first += length;
    }
    return false;
  }

  private static Stage downloaded(Stage source) {
    if (source instanceof Stage.Numbers it && it.source() instanceof CudaTypedBuffer<?, ?> buffer) {
      return new Stage.Numbers(buffer.toArray());
    }
    return source instanceof Stage.Records it && it.source() instanceof CudaRecords<?> buffer
        ? new Stage.Records(buffer.toArray())
        : source;
  }

  @Override
  public @Nullable Object reduce(Fold fold) {
    chain.prepare(
        new Reduction(
            Piece.NONE,
            chain.stage(),
            fold,
            chain.wordsFor(fold),
            null,
            0,
            /* isSecondPass= */ false));
    Stage.Operator operator = fold.operator();
    boolean hasRuns = fold instanceof Fold.InAnyOrder;
    ofRun = fold.identity();
    visit(
        element -> {
          ofRun = operator.merge(ofRun, element);
          if (hasRuns && ++count % RUN == 0) {
            total = operator.merge(total, ofRun);
            ofRun = null;
          }
          return true;
        });
    return operator.merge(total, ofRun);
  }

  @Override
  public void reduceInto(Fold fold, CudaTypedBuffer<?, ?> result) {
    Object value = Objects.requireNonNull(reduce(fold));
    Object array = result.toArray();
    Array.set(
        array, 0, array instanceof float[] ? Float.valueOf(((Number) value).floatValue()) : value);
    Transfer.copy(array, 0, 1, result);
  }

  @Override
  public boolean hasAny() {
    chain.prepare(new Matching(Piece.NONE, chain.stage()));
    return visit(element -> false);
  }

  private void checkWriting() {
    chain.prepare(
        chain.needsScan()
            ? new Scan(
                Piece.NONE,
                chain.stage(),
                chain.scan(),
                chain.words(),
                new Output(0, null, 0),
                0,
                null)
            : new Probe(chain.stage()));
  }

  /** Gives the visitor each result, while {@link #count} is its place. */
  private void visitResults(Consumer<Object> visitor) {
    Stage.Operator scan = chain.scan();
    visit(
        element -> {
          total = scan == null ? element : scan.merge(total, element);
          visitor.accept(Objects.requireNonNull(total));
          count++;
          return true;
        });
  }

  @Override
  public Object toArray() {
    checkWriting();
    Class<?> element = chain.findElement();
    if (element == null) {
      // Only a result tells the class, if the JVM did not tell which lambda makes it.
      List<Object> all = new ArrayList<>();
      visitResults(all::add);
      return all.toArray(
          (Object[]) Array.newInstance(all.isEmpty() ? Record.class : all.get(0).getClass(), 0));
    }
    try (Collector.ToArray results = new Collector.ToArray(chain, element)) {
      visitResults(result -> results.add(count, result));
      return results.finish(count);
    }
  }

  @Override
  public CudaTypedBuffer<?, ?> toBuffer() {
    throw new IllegalStateException(
        "A pipeline on the JVM has no device to make a buffer on. Use toArray, or into");
  }

  @Override
  public void into(CudaTypedBuffer<?, ?> results, @Nullable CudaLongs total) {
    checkWriting();
    Object array = results.toArray();
    visitResults(
        result -> {
          if (count < results.getLength()) {
            Array.set(array, (int) count, result);
          }
        });
    Transfer.copy(array, 0, (int) Math.min(count, results.getLength()), results);
    if (total != null) {
      total.set(0, count);
    }
  }
}
