package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.compile.CudaCompileCache;
import cudajvm.compile.CudaProgram;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaGraphBody;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.Task;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** All that nests has a limit, works up to it on a small stack, and is refused past it. */
class LimitsTest {
  private static final int SMALL_STACK = 256 << 10;

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"children", "conditionals"})
  void graphs(String kind) throws Exception {
    assertMentions(
        new ChildJvm().run(Nest.class, kind), "level 65", "nest deeper than the limit of 64");
  }

  @Test
  @OnFakeDriver
  void childrenThatMultiply() throws Exception {
    assertMentions(new ChildJvm().run(Nest.class, "multiplying"), "the limit is 1000000");
  }

  static final class Nest {
    private static int level;

    public static void main(String[] args) throws Exception {
      CudaDevice gpu = CudaDevice.get(0);
      try (CudaBuffer cell = CudaBuffer.of(gpu, new int[1])) {
        Task.start(
                SMALL_STACK,
                () -> {
                  CudaOperation fill = CudaOperation.fillInt(cell, 7);
                  try (CudaGraph graph =
                      args[0].equals("conditionals")
                          ? conditionals(gpu, fill)
                          : children(gpu, fill, args[0].equals("multiplying"))) {
                    if (!args[0].equals("multiplying")) {
                      assertMentions(graph.toDot(), "fill");
                      try (CudaExecutableGraph executable = graph.instantiate()) {
                        executable.launch();
                      }
                      if (FakeDriver.isInUse()) {
                        assertEquals(1, FakeDriver.calls("cuGraphLaunch"));
                      } else {
                        int[] seen = new int[1];
                        cell.copyTo(seen);
                        assertEquals(7, seen[0]);
                      }
                    }
                  }
                })
            .join();
      }
    }

    private static boolean isTaken(Runnable nextLevel) {
      level++;
      try {
        nextLevel.run();
        return level < 1000;
      } catch (IllegalArgumentException e) {
        System.out.print("level " + level + ": " + e.getMessage());
        return false;
      }
    }

    private static CudaGraph children(CudaDevice gpu, CudaOperation leaf, boolean multiplies) {
      CudaGraph deepest = CudaGraph.create(gpu);
      deepest.add(leaf);
      while (true) {
        CudaGraph parent = CudaGraph.create(gpu);
        CudaOperation child = CudaOperation.child(deepest);
        if (!isTaken(
            () -> IntStream.range(0, multiplies ? 32 : 1).forEach(i -> parent.add(child)))) {
          parent.close();
          return deepest;
        }
        deepest.close();
        deepest = parent;
      }
    }

    private static CudaGraph conditionals(CudaDevice gpu, CudaOperation leaf) {
      CudaGraph graph = CudaGraph.create(gpu);
      CudaGraphBody[] body = {graph};
      while (isTaken(
          () -> body[0] = body[0].addIf(body[0].createCondition(1)).getOperation().getBody())) {
        body[0].add(leaf);
      }
      return graph;
    }
  }

  @Test
  void source() throws Exception {
    assertEquals("", new ChildJvm().flags("-Xss256k").run(Compile.class));
  }

  static final class Compile {
    private static void compile(String open, String close, int depth) {
      String value = open.repeat(depth) + "x" + close.repeat(depth);
      CudaProgram.of("__global__ void k(int* out, int x) {\n*out = " + value + ";\n}")
          .withCache(CudaCompileCache.none())
          .compileToPtx(CudaTarget.of(9, 0));
    }

    public static void main(String[] args) {
      for (String[] pair : new String[][] {{"(", ")"}, {"!", ""}, {"sizeof ", ""}}) {
        compile(pair[0], pair[1], 49_990);
        assertFails(
            IllegalArgumentException.class,
            () -> compile(pair[0], pair[1], 160_000),
            "source.cu nests too deeply on line 2",
            "50000");
      }
    }
  }

  @Test
  void structs() {
    Object[] loop = {1, null};
    loop[1] = loop;
    assertFails(IllegalArgumentException.class, () -> CudaStruct.of(loop), "limit of 64");
    Object nested = 1;
    for (int level = 0; level < 64; level++) {
      nested = new Object[] {nested};
    }
    assertEquals(8, CudaStruct.of(1, nested).getSize());
  }
}
