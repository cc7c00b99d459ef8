package cudajvm.graph;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaBuffer;
import cudajvm.CudaFunction;
import cudajvm.CudaMemory;
import cudajvm.CudaParameter;
import cudajvm.testing.Blocker;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.lang.management.ManagementFactory;
import java.util.List;
import org.junit.jupiter.api.Test;

class CudaParameterTest extends GraphTest {
  private final CudaParameter<Integer> digit = CudaParameter.of("digit", 1);

  @Test
  @OnGpu
  void oneCallChangesAllNodesOfOneExecutable() {
    CudaFunction append = compiled("append");
    CudaGraph captured =
        keep(
            CudaGraph.capture(
                gpu,
                capture -> {
                  append.launch(ONE, cell, digit);
                  append.launch(ONE, cell, 0);
                  capture.add(append(9).withParameter(1, digit));
                }));
    CudaExecutableGraph changed = keep(captured.instantiate());
    CudaExecutableGraph untouched = keep(captured.instantiate());
    captured.close();
    Blocker blocker = blockerFor(stream).start();
    changed.launch(stream);
    changed.set(digit, 7);
    changed.launch(stream);
    untouched.launch(stream);
    blocker.assertStillRunning();
    assertEquals(101_707_101, take());
  }

  @Test
  @OnGpu
  void twoParametersOfANodeKeepEachOthersValuesAndMemoryStaysAlive() {
    CudaParameter<CudaMemory> target = CudaParameter.of("target", cell);
    graph.add(CudaOperation.launch(kernel("put"), ONE, target, digit));
    CudaExecutableGraph executable = keep(graph.instantiate());
    CudaBuffer other = allocate(4);
    executable.set(digit, 5);
    executable.set(target, other);
    run(executable);
    assertEquals(List.of(0, 5), List.of(take(), ints(other)[0]));
    other.close();
    executable.set(digit, 6);
    run(executable);
    executable.set(target, cell);
    run(executable);
    assertEquals(6, take());
  }

  @Test
  @OnGpu
  void aConditionalsBodyTakesOneToo() {
    bodyOf(graph.addIf(graph.createCondition(1))).add(append(0).withParameter(1, digit));
    CudaExecutableGraph executable = keep(graph.instantiate());
    executable.set(digit, 4);
    run(executable);
    assertEquals(4, take());
  }

  @Test
  @OnBoth
  void settingAllocatesNothing() {
    graph.add(put(cell, 0).withParameter(1, digit));
    CudaExecutableGraph executable = keep(graph.instantiate());
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    executable.set(digit, 0);
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int value = 0; value < 2000; value++) {
      executable.set(digit, value);
    }
    long bytes = threads.getCurrentThreadAllocatedBytes() - before;
    assertTrue(bytes < 2000, bytes + " bytes");
  }

  @Test
  @OnBoth
  void whatCannotBeSetIsNamed() {
    CudaParameter<Integer> inner = CudaParameter.of("inner", 2);
    CudaGraph child = keep(CudaGraph.create(gpu));
    child.add(put(cell, 0).withParameter(1, inner));
    graph.add(CudaOperation.child(child));
    var node = graph.add(put(cell, 0).withParameter(1, digit));
    CudaExecutableGraph executable = keep(graph.instantiate());
    assertFails(IllegalArgumentException.class, () -> executable.set(inner, 3), "child", "inner");
    executable.set(node, put(cell, 8));
    assertFails(IllegalArgumentException.class, () -> executable.set(digit, 3), "No node", "digit");
    assertFails(IllegalArgumentException.class, () -> CudaParameter.of("text", "a"), "String");
    assertThrows(
        IllegalArgumentException.class,
        () -> put(cell, 0).withParameter(1, CudaParameter.of("wide", 1.0)));
  }
}
