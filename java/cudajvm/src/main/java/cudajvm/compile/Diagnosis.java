package cudajvm.compile;

import cudajvm.Cuda;
import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaModule;
import java.util.function.Supplier;

/**
 * What {@code java -jar} prints. It lies here because it reports on this package's libraries too.
 */
final class Diagnosis {
  private static final String KERNEL =
      """
      .version 7.0
      .target sm_50
      .address_size 64
      .visible .entry twice(.param .u64 out, .param .u32 value) {
        .reg .u64 %out;
        .reg .u32 %value;
        ld.param.u64 %out, [out];
        ld.param.u32 %value, [value];
        add.u32 %value, %value, %value;
        st.u32 [%out], %value;
        ret;
      }
      """;

  private Diagnosis() {}

  /** Exits with 1 unless a kernel ran on every device. The compilers are optional. */
  public static void main(String[] args) {
    print("Platform", System.getProperty("os.name") + " " + System.getProperty("os.arch"));
    print("Java", Runtime.version() + ", " + System.getProperty("java.vm.name"));
    boolean works = report("cudajvm", Cuda::getLibraryVersion) && reportOnCuda();
    System.exit(works ? 0 : 1);
  }

  private static boolean reportOnCuda() {
    boolean works = report("Driver", () -> "CUDA " + dotted(Cuda.getDriverVersion()));
    for (CudaDevice device : Cuda.getDevices()) {
      works &= report("Device " + device.getOrdinal(), () -> describe(device));
      works &= report("Self-test", () -> selfTest(device));
    }
    System.out.println("Only the package cudajvm.compile needs these:");
    report("NVRTC", () -> CudaToolkit.getCompilerVersion() + ", " + Tool.NVRTC.open());
    report("nvJitLink", Tool.NVJITLINK::open);
    report("nvFatbin", Tool.NVFATBIN::open);
    return works;
  }

  private static String dotted(int version) {
    return version / 1000 + "." + version % 1000 / 10;
  }

  private static String describe(CudaDevice device) {
    return "%s, %s, %s of %s MiB free"
        .formatted(
            device.getName(),
            device.getComputeCapability(),
            device.getFreeMemory() >> 20,
            device.getTotalMemory() >> 20);
  }

  private static String selfTest(CudaDevice device) {
    int[] result = new int[1];
    try (CudaModule module = CudaModule.load(device, CudaImage.of(KERNEL));
        CudaBuffer out = CudaBuffer.of(device, result)) {
      module.getFunction("twice").launch(CudaGrid.of(1, 1), out, 21);
      out.copyTo(result);
    }
    if (result[0] != 42) {
      throw new IllegalStateException(
          "A kernel that doubles 21 gave " + result[0] + ". Check the driver with nvidia-smi");
    }
    return "a kernel ran and gave the right result";
  }

  /** Each failure's message holds its remedy. */
  private static boolean report(String topic, Supplier<?> finding) {
    try {
      print(topic, finding.get());
      return true;
    } catch (RuntimeException | UnsatisfiedLinkError e) {
      print(topic, "PROBLEM. " + e.getMessage());
      return false;
    }
  }

  private static void print(String topic, Object finding) {
    System.out.printf("%-11s%s%n", topic + ":", finding);
  }
}
