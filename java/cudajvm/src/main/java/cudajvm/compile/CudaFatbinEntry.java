package cudajvm.compile;

import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.internal.Native;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** One piece of code in a fatbin. Immutable. */
public final class CudaFatbinEntry {
  private static final int COLUMNS = 5;

  private final Kind kind;
  private final Optional<CudaTarget> target;
  private final int size;
  private final boolean compressed;

  /** What an entry holds. */
  public enum Kind {
    /** Assembly text. */
    PTX,
    /** Machine code. */
    CUBIN,
    /** Input for link-time optimisation. */
    LTO_IR,
    /** PTX that is linked when it is loaded. */
    RELOCATABLE_PTX,
    /** Something that this library does not know. */
    OTHER
  }

  private CudaFatbinEntry(int[] row) {
    kind =
        switch (row[0]) {
          case 1 -> Kind.PTX;
          case 2 -> Kind.CUBIN;
          case 8 -> Kind.LTO_IR;
          case 64 -> Kind.RELOCATABLE_PTX;
          default -> Kind.OTHER;
        };
    String suffix = row[2] == 0 ? "" : Character.toString(row[2]);
    boolean hasTarget = row[1] >= 10 && row[1] <= 9999;
    target = hasTarget ? Optional.of(CudaTarget.of("sm_" + row[1] + suffix)) : Optional.empty();
    size = row[3];
    compressed = row[4] != 0;
  }

  /**
   * Lists what any fatbin holds, in order. It needs no toolkit.
   *
   * @throws IllegalArgumentException if the image is not a fatbin
   */
  public static List<CudaFatbinEntry> list(CudaImage fatbin) {
    int[] table = Native.fatbinEntries(fatbin.toByteArray());
    return IntStream.range(0, table.length / COLUMNS)
        .mapToObj(
            i -> new CudaFatbinEntry(Arrays.copyOfRange(table, i * COLUMNS, (i + 1) * COLUMNS)))
        .toList();
  }

  /** What this holds. */
  public Kind getKind() {
    return kind;
  }

  /** The target that it is filed under. Only an entry that is not code has none. */
  public Optional<CudaTarget> getTarget() {
    return target;
  }

  /** The bytes that it takes in the fatbin. */
  public int getSize() {
    return size;
  }

  /** Whether it is stored compressed. */
  public boolean isCompressed() {
    return compressed;
  }

  @Override
  public String toString() {
    return kind
        + target.map(it -> " for " + it).orElse("")
        + ", "
        + size
        + " bytes"
        + (compressed ? ", compressed" : "");
  }
}
