package cudajvm.testing;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.IntConsumer;
import java.util.stream.LongStream;

/** Calls the driver behind cudajvm's back, as another library in the process would. */
public final class Foreign {
  /** Stands in {@link #get} for the pointer through which the function returns its result. */
  public static final long OUT = Long.MIN_VALUE;

  /**
   * Stands in a {@link Call} for the word that the first argument of its first function points to.
   */
  public static final long RESULT_OF_FIRST = Long.MIN_VALUE + 1;

  private static final ThreadLocal<ByteBuffer> RESULT = ThreadLocal.withInitial(() -> memory(8));
  private static final ThreadLocal<ByteBuffer> NAME = ThreadLocal.withInitial(() -> memory(128));
  private static final ThreadLocal<ByteBuffer> TEXT = ThreadLocal.withInitial(() -> memory(4096));

  static {
    System.load(library("foreign", "foreign").toString());
  }

  private Foreign() {}

  /** The folder of one of the libraries that the build makes for tests. */
  public static Path nativeFolder(String name) {
    return Path.of(System.getProperty("tests.native"), name);
  }

  /** The file of a library in such a folder. */
  public static Path library(String folder, String name) {
    return nativeFolder(folder).resolve(System.mapLibraryName(name));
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
    long[] words = new long[12];
    words[0] = address;
    System.arraycopy(arguments, 0, words, 1, arguments.length);
    return new Call(function, words);
  }

  /** A call of another library's function, which native code makes as often as it is told. */
  public static IntConsumer bindIn(Path library, String function, long... arguments) {
    long[] words = new long[20];
    words[0] = findIn(text(library.toString()), terminated(NAME.get(), function));
    if (words[0] == 0) {
      throw new AssertionError(library + " has no " + function);
    }
    System.arraycopy(arguments, 0, words, 1, arguments.length);
    return times -> {
      int status = repeatWide(words, times);
      if (status != 0) {
        throw new AssertionError(function + " returned " + status);
      }
    };
  }

  /**
   * Calls that native code can repeat with nothing in between. Each is a function and 11 arguments.
   */
  public record Call(String name, long[] words) {
    public Call then(Call next) {
      return new Call(
          name + " or " + next.name,
          LongStream.concat(LongStream.of(words), LongStream.of(next.words)).toArray());
    }

    public void run(int times) {
      int status = repeat(words, words.length, times);
      if (status != 0) {
        throw new AssertionError(name + " returned " + status);
      }
    }
  }

  /** What the whole process has taken from malloc and not given back. */
  public static native long mallocBytes();

  /** The CPU time of all threads. The JDK gives it only in steps of 10 ms. */
  public static native long processCpuNanos();

  public static native long address(ByteBuffer direct);

  public static native ByteBuffer view(long address, int size);

  private static native long find(long name);

  private static native long findIn(long file, long name);

  private static native int repeatWide(long[] words, int times);

  private static native int repeat(long[] words, int length, int times);
}
