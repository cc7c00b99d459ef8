package cudajvm.bench;

import cudajvm.CudaMemory;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** The kernel {@code idle} and its four arguments, loaded behind cudajvm's back. */
final class RawLaunch implements AutoCloseable {
  private final long module;
  final long function;

  /** Four pointers, and then the four values that they point to. */
  private final ByteBuffer table = Foreign.memory(64);

  private final ByteBuffer config = Foreign.memory(56);

  RawLaunch(CudaMemory a, CudaMemory b, CudaMemory c) {
    byte[] ptx = Kernels.bytes("kernels.ptx");
    ByteBuffer image = Foreign.memory(ptx.length + 1).put(ptx);
    module = Foreign.get("cuModuleLoadData", Foreign.OUT, Foreign.address(image));
    Reference.reachabilityFence(image);
    function = Foreign.get("cuModuleGetFunction", Foreign.OUT, module, Foreign.text("idle"));
    long[] values = {a.getAddress(), b.getAddress(), c.getAddress(), 1};
    for (int i = 0; i < 4; i++) {
      table.putLong(8 * i, table() + 32 + 8 * i).putLong(32 + 8 * i, values[i]);
    }
  }

  long module() {
    return module;
  }

  long table() {
    return Foreign.address(table);
  }

  Foreign.Call on(long stream) {
    return Foreign.bind("cuLaunchKernel", function, 1, 1, 1, 32, 1, 1, 0, stream, table(), 0);
  }

  /** The same launch by cuLaunchKernelEx, with no attributes. */
  Foreign.Call extendedOn(long stream) {
    IntStream.of(1, 1, 1, 32, 1, 1, 0, 0).forEach(config.clear()::putInt);
    config.putLong(stream);
    return Foreign.bind("cuLaunchKernelEx", Foreign.address(config), function, table(), 0);
  }

  /** A CUDA_KERNEL_NODE_PARAMS. */
  ByteBuffer nodeParameters() {
    ByteBuffer parameters = Foreign.memory(72).putLong(function);
    IntStream.of(1, 1, 1, 32, 1, 1, 0, 0).forEach(parameters::putInt);
    return parameters.putLong(table());
  }

  @Override
  public void close() {
    Foreign.call("cuModuleUnload", module);
  }
}
