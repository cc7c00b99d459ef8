package cudajvm.compile;

import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** How a fatbin is written. Immutable: each {@code with} method returns a new value. */
public final class CudaFatbinOptions {
  private static final CudaFatbinOptions DEFAULTS = new CudaFatbinOptions(Map.of());
  private static final String NO_COMPRESSION = "-compress=false";

  /**
   * The options, keyed by what each sets. Each setting has one value, so most contradictions cannot
   * be expressed.
   */
  private final Map<String, String> flags;

  /** The size of addresses in the entries. */
  public enum AddressSize {
    /** Only PTX and LTO-IR can be added, since every cubin of today is 64-bit. */
    BITS_32,
    /** The default. */
    BITS_64
  }

  /** Whether and how entries are compressed. Only NONE and SPEED suit drivers before CUDA 12.4. */
  public enum Compression {
    /** Off. */
    NONE,
    /** nvFatbin's choice, which in CUDA 13 is the same as BALANCE. */
    DEFAULT,
    /** The smallest result. */
    SIZE,
    /** The fastest to expand. */
    SPEED,
    /** Between the two. */
    BALANCE
  }

  /** What the entries are marked as having been written in. */
  public enum Language {
    /** The default. */
    CUDA,
    /** OpenCL. */
    OPENCL
  }

  /** The operating system that the entries are marked for. */
  public enum Host {
    /** Linux. */
    LINUX,
    /** Windows. */
    WINDOWS
  }

  private CudaFatbinOptions(Map<String, String> flags) {
    this.flags = flags;
  }

  /** 64-bit CUDA entries for this host, of which PTX and LTO-IR are compressed. */
  public static CudaFatbinOptions defaults() {
    return DEFAULTS;
  }

  /** A copy that marks the entries as having 32-bit or 64-bit addresses. */
  public CudaFatbinOptions withAddressSize(AddressSize size) {
    return with("bits", "-" + size.name().substring("BITS_".length()));
  }

  /**
   * A copy with another way of compressing the entries.
   *
   * @throws IllegalArgumentException for NONE, if {@link #withCompressAll} is on
   */
  public CudaFatbinOptions withCompression(Compression compression) {
    return with(
        "compression",
        switch (compression) {
          case NONE -> NO_COMPRESSION;
          // Early versions of nvFatbin have no option for the mode of compression.
          case DEFAULT -> null;
          default -> "-compress-mode=" + lowerCase(compression);
        });
  }

  /**
   * A copy that does, or does not, also compress the cubins, which are otherwise left as they are.
   *
   * @throws IllegalArgumentException if compression is off
   */
  public CudaFatbinOptions withCompressAll(boolean enabled) {
    return with("all", enabled ? "-compress-all" : null);
  }

  /** A copy that marks the entries as written in this language. */
  public CudaFatbinOptions withLanguage(Language language) {
    return with("language", "-" + lowerCase(language));
  }

  /** A copy that marks the entries as made for this operating system. */
  public CudaFatbinOptions withHost(Host host) {
    return with("host", "-host=" + lowerCase(host));
  }

  /**
   * A copy that does, or does not, mark the entries as having debug information. Such entries are
   * all compressed, unless compression is off.
   */
  public CudaFatbinOptions withDebugInfo(boolean enabled) {
    return with("debug", enabled ? "-g" : null);
  }

  private static String lowerCase(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private CudaFatbinOptions with(String setting, @Nullable String flag) {
    Map<String, String> changed = new TreeMap<>(flags);
    changed.compute(setting, (unused, old) -> flag);
    if (changed.containsKey("all") && changed.containsValue(NO_COMPRESSION)) {
      throw new IllegalArgumentException("withCompressAll contradicts Compression.NONE");
    }
    return new CudaFatbinOptions(changed);
  }

  boolean is32Bit() {
    return flags.containsValue("-32");
  }

  String[] arguments() {
    return flags.values().toArray(String[]::new);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaFatbinOptions options && flags.equals(options.flags);
  }

  @Override
  public int hashCode() {
    return flags.hashCode();
  }

  @Override
  public String toString() {
    return "CudaFatbinOptions" + flags.values();
  }
}
