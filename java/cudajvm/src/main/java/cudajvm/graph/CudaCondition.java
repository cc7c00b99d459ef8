package cudajvm.graph;

import cudajvm.CudaArgument;
import cudajvm.CudaObject;
import cudajvm.internal.runtime.RawObject;
import org.jspecify.annotations.Nullable;

/**
 * The value that controls one conditional node. It is a view of its graph. A kernel of that graph
 * receives it as a {@code cudaGraphConditionalHandle}, and sets it with {@code
 * cudaGraphSetConditional}.
 *
 * <pre>{@code
 * CudaCondition again = graph.createCondition(1);
 * CudaGraphBody body = graph.addWhile(again).getOperation().getBody();
 * body.add(CudaOperation.launch(step, grid, again, x)); // The kernel sets it to 0 to stop.
 * }</pre>
 */
public final class CudaCondition extends CudaObject implements CudaArgument {
  /**
   * The declaration of the function that sets a condition. {@code CudaProgram} supplies it by
   * itself.
   */
  public static final String DECLARATION =
      """
      extern "C" __device__ void cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned);
      """;

  final RawObject object;
  final CudaGraphBody body;
  private final int initialValue;

  /** Guarded by the graph's lock. */
  @Nullable CudaNode<CudaConditional> node;

  CudaCondition(RawObject object, CudaGraphBody body, int initialValue) {
    super(object);
    this.object = object;
    this.body = body;
    this.initialValue = initialValue;
  }

  /** The value that it has at the start of each launch. */
  public int getInitialValue() {
    return initialValue;
  }
}
