package cudajvm.bench;

import cudajvm.testing.Kernels;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/** JCuda hands a Java array straight to the driver. */
final class JcudaRival implements Rival {
  private final CUfunction idle = new CUfunction();
  private final CUstream stream = new CUstream();
  private final CUdeviceptr memory = new CUdeviceptr();

  JcudaRival() {
    JCudaDriver.setExceptionsEnabled(true);
    CUmodule module = new CUmodule();
    JCudaDriver.cuModuleLoadData(module, Kernels.text("kernels.ptx"));
    JCudaDriver.cuModuleGetFunction(idle, module, "idle");
    JCudaDriver.cuStreamCreate(stream, 0);
    JCudaDriver.cuMemAlloc(memory, Copies.LARGEST);
  }

  @Override
  public String name() {
    return "JCuda";
  }

  @Override
  public Race.Call launch() {
    Pointer table =
        Pointer.to(
            Pointer.to(memory), Pointer.to(memory), Pointer.to(memory), Pointer.to(new int[] {1}));
    return () -> JCudaDriver.cuLaunchKernel(idle, 1, 1, 1, 32, 1, 1, 0, stream, table, null);
  }

  @Override
  public Race.Call upload(float[] values) {
    Pointer host = Pointer.to(values);
    return () -> JCudaDriver.cuMemcpyHtoD(memory, host, 4L * values.length);
  }

  @Override
  public Race.Call download(float[] values) {
    Pointer host = Pointer.to(values);
    return () -> JCudaDriver.cuMemcpyDtoH(host, memory, 4L * values.length);
  }

  @Override
  public Race.Call allocateAndFree(int bytes) {
    CUdeviceptr pointer = new CUdeviceptr();
    return () -> {
      JCudaDriver.cuMemAllocAsync(pointer, bytes, stream);
      JCudaDriver.cuMemFreeAsync(pointer, stream);
    };
  }
}
