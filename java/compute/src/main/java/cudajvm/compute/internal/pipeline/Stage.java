package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.internal.translate.Words;
import java.io.Serializable;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Gives the elements of a pipeline, by their indices in a {@link Piece}. That takes two steps,
 * since the GPU starts no load early across a branch: a thread first fetches for several elements,
 * and then runs the user's code for each.
 */
public sealed interface Stage {
  /** Loads numbers, and never branches. */
  default @Nullable Object fetch(int index) {
    return null;
  }

  /**
   * Hands the element to a sink, and gives the new state. If a filter drops it, the state stays.
   */
  @Nullable Object feed(int index, @Nullable Object fetched, @Nullable Object state, Sink sink);

  /** The element, or null if a filter drops it. */
  default @Nullable Object at(int index, @Nullable Object fetched) {
    return feed(index, fetched, null, new Sink.Keeping());
  }

  /** The same stages over other sources. */
  default Stage withSources(UnaryOperator<Stage> change) {
    return change.apply(this);
  }

  /** The user's function of one element. */
  interface Mapper extends Serializable {
    @Nullable Object apply(Object element);
  }

  /** The user's predicate. */
  interface Test extends Serializable {
    boolean test(Object element);
  }

  /** The user's function of two elements. */
  interface Operator extends Serializable {
    @Nullable Object apply(Object left, Object right);

    /** Applies it, unless either is missing. */
    default @Nullable Object merge(@Nullable Object left, @Nullable Object right) {
      if (left == null) {
        return right;
      }
      return right == null ? left : join(Device.notNull(left), Device.notNull(right));
    }

    /** Applies it to two that are there. */
    default Object join(Object left, Object right) {
      return Device.notNull(Sink.required(apply(left, right)));
    }
  }

  /** A range. */
  record Ints(int first) implements Stage {
    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return sink.accept(state, first + index);
    }
  }

  /** A range. */
  record Longs(long first) implements Stage {
    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return sink.accept(state, first + index);
    }
  }

  /** An array or a buffer of numbers. */
  record Numbers(Object source) implements Stage {
    @Override
    public Object fetch(int index) {
      return Device.get(source, index);
    }

    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return sink.accept(state, Sink.required(fetched));
    }
  }

  /** An array or a buffer of records. Reading one may run its constructor. */
  record Records(Object source) implements Stage {
    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return sink.accept(state, Sink.required(Device.get(source, index)));
    }
  }

  /** An array of records, as it lies on the device. */
  record Packed(CudaLongs source, Words words) implements Stage {
    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return sink.accept(
          state, Sink.required(Device.load(source, (long) index * words.count, words)));
    }
  }

  /** Applies a function to each element. */
  record Mapped(Stage before, Mapper mapper) implements Stage {
    @Override
    public @Nullable Object fetch(int index) {
      return before.fetch(index);
    }

    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return before.feed(index, fetched, state, new Sink.Mapping(mapper, sink));
    }

    @Override
    public Stage withSources(UnaryOperator<Stage> change) {
      return new Mapped(before.withSources(change), mapper);
    }
  }

  /** Drops the elements that fail a test. */
  record Filtered(Stage before, Test test) implements Stage {
    @Override
    public @Nullable Object fetch(int index) {
      return before.fetch(index);
    }

    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      return before.feed(index, fetched, state, new Sink.Filtering(test, sink));
    }

    @Override
    public Stage withSources(UnaryOperator<Stage> change) {
      return new Filtered(before.withSources(change), test);
    }
  }

  /** Joins the elements of two stages, of which neither drops any. */
  record Zipped(Stage left, Stage right, Operator zipper) implements Stage {
    private record Pair(@Nullable Object left, @Nullable Object right) {}

    @Override
    public Object fetch(int index) {
      return new Pair(left.fetch(index), right.fetch(index));
    }

    @Override
    public @Nullable Object feed(
        int index, @Nullable Object fetched, @Nullable Object state, Sink sink) {
      Pair pair = (Pair) Sink.required(fetched);
      Object first = Sink.required(left.at(index, pair.left));
      Object second = Sink.required(right.at(index, pair.right));
      return sink.accept(state, Sink.required(zipper.apply(first, second)));
    }

    @Override
    public Stage withSources(UnaryOperator<Stage> change) {
      return new Zipped(left.withSources(change), right.withSources(change), zipper);
    }
  }
}
