package cudajvm.testing;

import org.junit.jupiter.api.condition.OS;

/** The machine that runs the tests. */
public final class Host {
  public static final boolean IS_WINDOWS = OS.WINDOWS.isCurrentOs();
  public static final boolean IS_ARM = System.getProperty("os.arch").equals("aarch64");

  /** Under qemu or Wine, where no compiler of the platform's own is at hand for nvcc. */
  public static final boolean IS_EMULATED = Boolean.getBoolean("tests.emulated");

  /** The version of the toolkit in the system property tests.oldToolkit. */
  public static final String OLD_TOOLKIT = IS_ARM ? "12.4" : "12.0";

  private Host() {}
}
