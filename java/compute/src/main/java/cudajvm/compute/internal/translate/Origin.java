package cudajvm.compute.internal.translate;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Which arrays a reference may point to: a single one, or any of those that were merged into it.
 */
final class Origin implements Value {
  final List<Origin> sources = new ArrayList<>();

  /** Counts the local arrays as they are made, from 1. It is 0 for any other origin. */
  final int localNumber;

  boolean isWritten;

  Origin(int localNumber) {
    this.localNumber = localNumber;
  }

  /** This and all its sources, direct or not. It is complete only when the translation is. */
  Set<Origin> closure() {
    Set<Origin> found = new HashSet<>(List.of(this));
    Deque<Origin> unvisited = new ArrayDeque<>(found);
    while (!unvisited.isEmpty()) {
      for (Origin source : unvisited.pop().sources) {
        if (found.add(source)) {
          unvisited.push(source);
        }
      }
    }
    return found;
  }
}
