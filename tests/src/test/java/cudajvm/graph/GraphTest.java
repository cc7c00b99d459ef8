package cudajvm.graph;

import cudajvm.CudaBuffer;
import cudajvm.CudaFunction;
import cudajvm.CudaImage;
import cudajvm.CudaMemory;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.compile.CudaProgram;
import cudajvm.testing.DeviceTest;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** What the tests of graphs share. */
abstract class GraphTest extends DeviceTest {
  private static final String SOURCE =
      CudaCondition.DECLARATION
          + """
          extern "C" {
          __global__ void steer(cudaGraphConditionalHandle condition, const int* value) {
            cudaGraphSetConditional(condition, *value);
          }
          __global__ void countDown(cudaGraphConditionalHandle condition, int* left) {
            cudaGraphSetConditional(condition, --*left > 0);
          }
          __global__ void append(int* number, int digit) { *number = 10 * *number + digit; }
          __global__ void increment(int* number) { ++*number; }
          __global__ void fetch(int* out, cudaTextureObject_t texture) {
            *out = tex1D<int>(texture, 1.5f);
          }
          }
          """;

  private static CudaImage image;

  final CudaGraph graph = keep(CudaGraph.create(gpu));
  final CudaStream stream = keep(CudaStream.create(gpu));
  final CudaBuffer cell = keep(CudaBuffer.of(gpu, new int[1]));
  private CudaModule module;

  /** A kernel of the source above, which needs a GPU. */
  CudaFunction compiled(String name) {
    if (image == null) {
      image = CudaProgram.of(SOURCE).compileFor(gpu).getImage();
    }
    if (module == null) {
      module = load(image);
    }
    return module.getFunction(name);
  }

  /**
   * Writes a digit behind those in the cell, so that the number tells what ran and in which order.
   */
  CudaOperation.Launch append(int digit) {
    return CudaOperation.launch(compiled("append"), ONE, cell, digit);
  }

  CudaOperation.Launch put(CudaMemory target, int value) {
    return CudaOperation.launch(kernel("put"), ONE, target, value);
  }

  CudaOperation.Launch putLater(CudaMemory target, int value, int millis) {
    return CudaOperation.launch(kernel("putLater"), ONE, target, value, millis);
  }

  void run(CudaGraph what) {
    try (CudaExecutableGraph executable = what.instantiate()) {
      run(executable);
    }
  }

  void run(CudaExecutableGraph executable) {
    executable.launch(stream);
    stream.synchronize();
  }

  /** Reads the cell and clears it. */
  int take() {
    int value = ints(cell)[0];
    cell.fillInt(0);
    return value;
  }

  static CudaGraphBody bodyOf(CudaNode<CudaConditional> node) {
    return node.getOperation().getBody();
  }

  static Set<String> edgesOf(CudaGraph graph) {
    List<CudaNode<?>> nodes = graph.getNodes();
    return graph.getEdges().stream()
        .map(edge -> nodes.indexOf(edge.from()) + ">" + nodes.indexOf(edge.to()))
        .collect(Collectors.toSet());
  }
}
