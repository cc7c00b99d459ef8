package cudajvm.testing;

import cudajvm.CudaDevice;
import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.compile.CudaCompileOptions;
import cudajvm.compile.CudaLtoLinker;
import cudajvm.compile.CudaProgram;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The files of tests/kernels. */
public final class Kernels {
  public static final String HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n";

  /** Has an unknown opcode on line 12. */
  public static final String BROKEN = HEADER + ".entry k()\n{" + "\n".repeat(7) + "nonsense;\n}\n";

  private static final Map<String, CudaImage> FOR_DEVICE = new ConcurrentHashMap<>();

  private Kernels() {}

  /** The halves of a link are relocatable. The other is made from its PTX, which is much faster. */
  private static CudaImage compile(String cubin) {
    CudaTarget target = CudaDevice.get(0).getComputeCapability();
    if (cubin.equals("kernels.cubin")) {
      return CudaLtoLinker.create(target).add(image("kernels.ptx")).linkToCubin().getImage();
    }
    return CudaProgram.of(text(cubin.replace(".cubin", ".cu")))
        .withOptions(CudaCompileOptions.defaults().withRelocatableCode(true))
        .compileToCubin(target)
        .getImage();
  }

  /** A name such as "callee.cubin", with no architecture in it, is compiled for device 0. */
  public static CudaImage image(String name) {
    return name.matches("\\w+\\.cubin")
        ? FOR_DEVICE.computeIfAbsent(name, Kernels::compile)
        : CudaImage.ofResource(Kernels.class, "/kernels/" + name);
  }

  public static byte[] bytes(String name) {
    if (name.matches("\\w+\\.cubin")) {
      return image(name).toByteArray();
    }
    try (InputStream stream = Kernels.class.getResourceAsStream("/kernels/" + name)) {
      return stream.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static String text(String name) {
    return new String(bytes(name), StandardCharsets.UTF_8);
  }

  /** The same code in a form that the driver's cache has not seen. */
  public static String uncached(String name) {
    return text(name) + ".global .u32 unique" + System.nanoTime() + ";\n";
  }
}
