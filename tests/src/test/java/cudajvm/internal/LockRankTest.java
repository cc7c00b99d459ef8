package cudajvm.internal;

import static cudajvm.testing.Checks.assertFails;

import cudajvm.internal.support.LockRank;
import org.junit.jupiter.api.Test;

class LockRankTest {
  @Test
  void aLockOutOfOrderIsFound() {
    Object executable = new Object();
    Object graph = new Object();
    synchronized (LockRank.EXECUTABLE.check(executable)) {
      LockRank.GRAPH.check(graph);
    }
    synchronized (LockRank.GRAPH.check(graph)) {
      assertFails(
          AssertionError.class,
          () -> LockRank.EXECUTABLE.check(executable),
          "EXECUTABLE was taken under one of rank GRAPH");
    }
  }
}
