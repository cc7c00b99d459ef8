package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaNode;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.function.IntConsumer;

/**
 * Replaying and building chains of small kernels, beside the same driver calls from native code.
 */
final class Graphs {
  private static final int KERNELS = 100;

  private Graphs() {}

  static void run(CudaDevice gpu) {
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
        CudaStream stream = CudaStream.create(gpu);
        CudaBuffer buffer = CudaBuffer.allocate(gpu, 4);
        RawLaunch raw = new RawLaunch(buffer, buffer, buffer)) {
      CudaLaunch launch =
          module
              .getFunction("idle")
              .prepare(CudaGrid.of(1, 32).on(stream), buffer, buffer, buffer, 1);
      replay(stream, launch, raw);
      Table.header("building a chain", "ns a node", "floor", "of floor");
      // The long chains come first, so that the JIT has compiled ours for the brief race.
      for (int nodes : new int[] {10_000, 1000}) {
        build(gpu, launch, raw, nodes);
      }
    }
  }

  private static void replay(CudaStream stream, CudaLaunch launch, RawLaunch raw) {
    long rawStream = stream.getRawHandle();
    Foreign.call("cuStreamBeginCapture_v2", rawStream, 2);
    raw.on(rawStream).run(KERNELS);
    long rawGraph = Foreign.get("cuStreamEndCapture", rawStream, Foreign.OUT);
    long rawExecutable = Foreign.get("cuGraphInstantiateWithFlags", Foreign.OUT, rawGraph, 0);
    Foreign.Call floor =
        Foreign.bind("cuGraphLaunch", rawExecutable, rawStream)
            .then(Foreign.bind("cuStreamSynchronize", rawStream));
    IntConsumer launches = Race.repeating(launch::launch);
    try (CudaGraph graph = CudaGraph.capture(stream, capture -> launches.accept(KERNELS));
        CudaExecutableGraph executable = graph.instantiate()) {
      IntConsumer ours =
          Race.repeating(
              () -> {
                executable.launch(stream);
                stream.synchronize();
              });
      IntConsumer oneByOne =
          Race.repeating(
              () -> {
                launches.accept(KERNELS);
                stream.synchronize();
              });
      double[] nanos = Race.run(200, 10, ours, floor::run, oneByOne);
      Table.header(
          "100 kernels and a wait", "us", "floor", "of floor", "100 launches", "times faster");
      Table.row(
          "replay",
          nanos[0] / 1e3,
          nanos[1] / 1e3,
          Table.precise(nanos[0] / nanos[1]),
          nanos[2] / 1e3,
          nanos[2] / nanos[0]);
    }
    Foreign.call("cuGraphExecDestroy", rawExecutable);
    Foreign.call("cuGraphDestroy", rawGraph);
  }

  private static void build(CudaDevice gpu, CudaLaunch launch, RawLaunch raw, int nodes) {
    Object[] arguments = launch.getArguments().toArray();
    IntConsumer ours =
        count -> {
          try (CudaGraph graph = CudaGraph.create(gpu)) {
            CudaNode<?> last = graph.add(CudaOperation.empty());
            for (int i = 0; i < count; i++) {
              last =
                  graph.add(
                      CudaOperation.launch(launch.getFunction(), launch.getGrid(), arguments),
                      last);
            }
          }
        };
    ByteBuffer parameters = raw.nodeParameters();
    ByteBuffer cells = Foreign.memory(16);
    long even = Foreign.address(cells);
    long odd = even + 8;
    IntConsumer floor =
        count -> {
          long graph = Foreign.get("cuGraphCreate", Foreign.OUT, 0);
          Foreign.call("cuGraphAddEmptyNode", even, graph, 0, 0);
          Foreign.bind("cuGraphAddKernelNode_v2", odd, graph, even, 1, Foreign.address(parameters))
              .then(
                  Foreign.bind(
                      "cuGraphAddKernelNode_v2", even, graph, odd, 1, Foreign.address(parameters)))
              .run(count / 2);
          Foreign.call("cuGraphDestroy", graph);
        };
    double[] nanos = Race.run(100_000 / nodes, nodes, ours, floor);
    Reference.reachabilityFence(cells);
    Table.row(nodes + " nodes", nanos[0], nanos[1], nanos[0] / nanos[1]);
  }
}
