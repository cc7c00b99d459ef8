package cudajvm.compute.internal.pipeline;

import org.jspecify.annotations.Nullable;

/**
 * Takes elements from a {@link Stage}. So a filter is one branch round all later stages, and none
 * of those must ask whether there is an element.
 */
public sealed interface Sink {
  /** Gives the state that follows. */
  @Nullable Object accept(@Nullable Object state, Object element);

  static Object required(@Nullable Object element) {
    if (element == null) {
      throw new NullPointerException("An element of a pipeline must not be null");
    }
    return element;
  }

  /** Passes on what a function makes of the element. */
  record Mapping(Stage.Mapper mapper, Sink next) implements Sink {
    @Override
    public @Nullable Object accept(@Nullable Object state, Object element) {
      return next.accept(state, required(mapper.apply(element)));
    }
  }

  /** Passes the element on if it passes a test. */
  record Filtering(Stage.Test test, Sink next) implements Sink {
    @Override
    public @Nullable Object accept(@Nullable Object state, Object element) {
      return test.test(element) ? next.accept(state, element) : state;
    }
  }

  /** Its state is the total so far. */
  record Merging(Stage.Operator operator) implements Sink {
    @Override
    public @Nullable Object accept(@Nullable Object state, Object element) {
      return operator.merge(state, element);
    }
  }

  /** Its state is the latest element. */
  record Keeping() implements Sink {
    @Override
    public Object accept(@Nullable Object state, Object element) {
      return element;
    }
  }
}
