package cudajvm.internal.memory;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Where the heap lies, if this JVM's own flags show that it is safe to pin.
 *
 * <p>The driver keeps the pages that it was given. If the JVM gave some back and later got new ones
 * at the same address, the GPU would use the old ones, and nothing would tell.
 */
record PinnableHeap(long start, long size) {
  private static final Pattern RANGE = Pattern.compile("\\[0x(\\p{XDigit}+), 0x(\\p{XDigit}+)\\)");

  /** Throws UnsupportedOperationException, whose message says what is missing. */
  static PinnableHeap find() {
    requireArraysStayPut(Runtime.version());
    Module management = ModuleLayer.boot().findModule("jdk.management").orElse(null);
    require(
        management != null && PinnableHeap.class.getModule().canRead(management),
        "It needs --add-modules=jdk.management");
    return HotSpot.find();
  }

  /**
   * G1 leaves a held array where it is from JDK 22 on, but for a bug in the first releases of 25.
   */
  static void requireArraysStayPut(Runtime.Version jdk) {
    require(jdk.feature() >= 22, "It needs JDK 22 or later");
    require(
        jdk.feature() != 25 || jdk.update() >= 3,
        "It needs JDK 25.0.3 or later, since the collector of earlier JDKs 25 can move an array"
            + " during its copy (JDK-8377811)");
  }

  private static void require(boolean holds, String complaint) {
    if (!holds) {
      throw new UnsupportedOperationException(complaint);
    }
  }

  /** A class of its own, since it does not load without the module. */
  private static final class HotSpot {
    static PinnableHeap find() {
      try {
        return layout();
      } catch (IllegalArgumentException | JMException e) {
        throw new UnsupportedOperationException(
            "It needs HotSpot with -XX:+UseG1GC, and this JVM answered: " + e, e);
      }
    }

    private static PinnableHeap layout() throws JMException {
      long size = Long.parseLong(flag("MaxHeapSize"));
      List<String> missing = new ArrayList<>();
      // Other collectors stop while an array is held, or move the heap's pages.
      if (!flag("UseG1GC").equals("true")) {
        missing.add("-XX:+UseG1GC");
      }
      // G1 never shrinks below MinHeapSize. The second test shows that it has all its pages
      // already.
      if (Long.parseLong(flag("MinHeapSize")) != size
          || (missing.isEmpty() && Runtime.getRuntime().totalMemory() != size)) {
        missing.add("-Xms" + (size >> 20) + "m, as large as -Xmx");
      }
      if (flag("CheckJNICalls").equals("true")) {
        missing.add("no -Xcheck:jni, which hands out copies of arrays");
      }
      if (!flag("AllocateHeapAt").isEmpty()) {
        missing.add("no -XX:AllocateHeapAt");
      }
      // After a fork, older kernels give the parent a copy of each page that it writes.
      if ("FORK".equalsIgnoreCase(System.getProperty("jdk.lang.Process.launchMechanism"))) {
        missing.add("no -Djdk.lang.Process.launchMechanism=FORK");
      }
      require(missing.isEmpty(), "It needs " + String.join("; and ", missing));

      Object info =
          ManagementFactory.getPlatformMBeanServer()
              .invoke(
                  new ObjectName("com.sun.management:type=DiagnosticCommand"),
                  "gcHeapInfo",
                  null,
                  null);
      Matcher range = RANGE.matcher(String.valueOf(info));
      long start = range.find() ? Long.parseUnsignedLong(range.group(1), 16) : 0;
      require(
          start != 0 && Long.parseUnsignedLong(range.group(2), 16) - start == size,
          "This JVM does not tell where its heap lies");
      return new PinnableHeap(start, size);
    }

    private static String flag(String name) {
      HotSpotDiagnosticMXBean bean =
          ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
      if (bean == null) {
        throw new UnsupportedOperationException("It needs HotSpot");
      }
      return bean.getVMOption(name).getValue();
    }
  }
}
