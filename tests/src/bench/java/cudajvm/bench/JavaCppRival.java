package cudajvm.bench;

import cudajvm.testing.Kernels;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.bytedeco.cuda.cudart.CUfunc_st;
import org.bytedeco.cuda.cudart.CUmod_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.PointerPointer;

/** JavaCPP's copies take no Java array, so theirs go through one pinned buffer of the same size. */
final class JavaCppRival implements Rival {
  private final CUfunc_st idle = new CUfunc_st();
  private final CUstream_st stream = new CUstream_st();
  private final FloatPointer pinned = new FloatPointer();
  private final LongPointer arguments;
  private final long memory;

  JavaCppRival() {
    CUmod_st module = new CUmod_st();
    check(cudart.cuModuleLoadData(module, new BytePointer(Kernels.text("kernels.ptx"))));
    check(cudart.cuModuleGetFunction(idle, module, "idle"));
    check(cudart.cuStreamCreate(stream, 0));
    check(cudart.cuMemAllocHost(pinned, Copies.LARGEST));
    long[] address = new long[1];
    check(cudart.cuMemAlloc(address, Copies.LARGEST));
    memory = address[0];
    arguments = new LongPointer(memory, memory, memory, 1);
  }

  private static void check(int status) {
    if (status != 0) {
      throw new IllegalStateException("JavaCPP got status " + status);
    }
  }

  @Override
  public String name() {
    return "JavaCPP";
  }

  @Override
  public Race.Call launch() {
    long first = arguments.address();
    PointerPointer<?> table = new PointerPointer<>(4);
    LongBuffer pointers = new LongPointer(table).capacity(4).asBuffer();
    pointers.put(new long[] {first, first + 8, first + 16, first + 24});
    return () -> check(cudart.cuLaunchKernel(idle, 1, 1, 1, 32, 1, 1, 0, stream, table, null));
  }

  @Override
  public Race.Call upload(float[] values) {
    return () -> check(cudart.cuMemcpyHtoD(memory, pinned.put(values), 4L * values.length));
  }

  @Override
  public Race.Call download(float[] values) {
    return () -> {
      check(cudart.cuMemcpyDtoH(pinned, memory, 4L * values.length));
      pinned.get(values);
    };
  }

  @Override
  public Race.Call allocateAndFree(int bytes) {
    LongPointer address = new LongPointer(1);
    ByteBuffer view = address.asByteBuffer();
    return () -> {
      check(cudart.cuMemAllocAsync(address, bytes, stream));
      check(cudart.cuMemFreeAsync(view.getLong(0), stream));
    };
  }
}
