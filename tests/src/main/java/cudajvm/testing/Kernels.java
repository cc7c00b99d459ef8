package cudajvm.testing;

import cudajvm.CudaImage;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;

/** The files of tests/kernels. */
public final class Kernels {
  public static final String HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n";

  /** Has an unknown opcode on line 12. */
  public static final String BROKEN = HEADER + ".entry k()\n{" + "\n".repeat(7) + "nonsense;\n}\n";

  private Kernels() {}

  public static CudaImage image(String name) {
    return CudaImage.ofResource(Kernels.class, "/kernels/" + name);
  }

  public static byte[] bytes(String name) {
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
