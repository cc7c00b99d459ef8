package cudajvm.compute.internal.pipeline;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the lanes of a warp do together. Pipelines use no larger group, so they need no barrier that
 * a failed thread could miss.
 */
final class Warp {
  static final int LANES = 32;

  /** The elements that a warp fetches at once. */
  static final int TILE = LANES * Window.SIZE;

  private static final int STEPS = 5;

  private Warp() {}

  static int laneOf(int thread) {
    return thread & (LANES - 1);
  }

  /** The index of a thread's warp, or of a warp's group of as many. */
  static int groupOf(int index) {
    return index >> STEPS;
  }

  static int groupsFor(int count) {
    return groupOf(count + LANES - 1);
  }

  /** Merges the lanes' values in their order. Only lane 0 gets the result. */
  static @Nullable Object reduce(@Nullable Object value, Stage.Operator operator, int lane) {
    Object total = value;
    for (int step = 0; step < STEPS; step++) {
      Object later = Device.shuffle(total, lane + (1 << step));
      if ((lane & ((2 << step) - 1)) == 0) {
        total = operator.merge(total, later);
      }
    }
    return total;
  }

  /** Merges the values of the lanes up to this one. */
  static @Nullable Object scan(@Nullable Object value, Stage.Operator operator, int lane) {
    Object total = value;
    for (int step = 0; step < STEPS; step++) {
      Object earlier = Device.shuffle(total, lane - (1 << step));
      if (lane >= 1 << step) {
        total = operator.merge(earlier, total);
      }
    }
    return total;
  }

  /** Every lane gets the result. */
  static int sum(int value, int lane) {
    int total = value;
    for (int step = 0; step < STEPS; step++) {
      total += (Integer) Objects.requireNonNull(Device.shuffle(total, lane ^ (1 << step)));
    }
    return total;
  }
}
