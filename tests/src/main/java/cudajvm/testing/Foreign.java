package cudajvm.testing;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;

/** Calls the driver behind cudajvm's back, as another library in the process would. */
public final class Foreign {
  /** Stands in {@link #get} for the pointer through which the function returns its result. */
  public static final long OUT = Long.MIN_VALUE;

  private static final ThreadLocal<ByteBuffer> RESULT = ThreadLocal.withInitial(() -> memory(8));
  private static final ThreadLocal<ByteBuffer> NAME = ThreadLocal.withInitial(() -> memory(128));
  private static final ThreadLocal<ByteBuffer> TEXT = ThreadLocal.withInitial(() -> memory(4096));

  static {
    System.load(nativeFolder("foreign").resolve("libforeign.so").toString());
  }

  private Foreign() {}

  /** The folder of one of the libraries that the build makes for tests. */
  public static Path nativeFolder(String name) {
    return Path.of(System.getProperty("tests.native"), name);
  }

  public static ByteBuffer memory(int size) {
    return ByteBuffer.allocateDirect(size).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** The address of a C string, valid until this thread asks for the next. */
  public static long text(String text) {
    return terminated(TEXT.get(), text);
  }

  private static long terminated(ByteBuffer room, String text) {
    return address(room.clear().put((text + "\0").getBytes(StandardCharsets.UTF_8)));
  }

  public static boolean exists(String function) {
    return find(terminated(NAME.get(), function)) != 0;
  }

  /** Calls a function that must succeed. */
  public static void call(String function, long... arguments) {
    bind(function, arguments).run(1);
  }

  /** Calls a function that must succeed, and returns what it wrote to {@link #OUT}. */
  public static long get(String function, long... arguments) {
    ByteBuffer result = RESULT.get().putLong(0, 0);
    call(function, Arrays.stream(arguments).map(it -> it == OUT ? address(result) : it).toArray());
    return result.getLong(0);
  }

  public static Call bind(String function, long... arguments) {
    long address = find(terminated(NAME.get(), function));
    if (address == 0) {
      throw new AssertionError("The driver has no " + function);
    }
    return new Call(function, address, Arrays.copyOf(arguments, 11));
  }

  /** A call that native code can repeat with nothing in between. */
  public record Call(String name, long function, long[] arguments) {
    public void run(int times) {
      int status = repeat(function, arguments, times);
      if (status != 0) {
        throw new AssertionError(name + " returned " + status);
      }
    }
  }

  public static native long address(ByteBuffer direct);

  public static native ByteBuffer view(long address, int size);

  private static native long find(long name);

  private static native int repeat(long function, long[] arguments, int times);
}
