package cudajvm.internal.memory;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PinnableHeapTest {
  @ParameterizedTest
  @ValueSource(strings = {"25", "25.0.1", "25.0.2+10-LTS"})
  void aJdkWhoseCollectorMovesHeldArraysIsRefused(String version) {
    assertFails(
        UnsupportedOperationException.class,
        () -> PinnableHeap.requireArraysStayPut(Runtime.Version.parse(version)),
        "25.0.3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"22", "24.0.2", "25.0.3", "25.0.3.1", "26"})
  void theOthersAreNot(String version) {
    assertDoesNotThrow(() -> PinnableHeap.requireArraysStayPut(Runtime.Version.parse(version)));
  }
}
