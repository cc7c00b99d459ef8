package cudajvm;

import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.ChildJvm;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnGpu;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * No truncation or change to a header of our own binaries ends the JVM. What the checks let through
 * goes to the driver in child JVMs, and is loaded, but never run.
 */
@OnGpu
class DamagedImageTest {
  private static final List<String> FILES =
      List.of("kernels.cubin", "caller.cubin", "kernels.fatbin", "callee.fatbin");
  private static final int MUTATIONS = Integer.getInteger("tests.mutations", 6000);
  private static final int SHARDS = 8;

  // The width of each field, in the order of the layout.
  private static final int[] ELF = {4, 1, 1, 1, 1, 1, 7, 2, 2, 4, 8, 8, 8, 4, 2, 2, 2, 2, 2, 2};
  private static final int[] SECTION = {4, 4, 8, 8, 8, 8, 4, 4, 8, 8};
  private static final int[] SEGMENT = {4, 4, 8, 8, 8, 8, 8, 8};
  private static final int[] FATBIN = {4, 2, 2, 8};
  private static final int[] ENTRY = {2, 2, 4, 8, 4, 4, 4, 4, 4, 4, 8, 8, 8};

  private record Header(String name, int at, int[] widths) {}

  @Test
  void noneEndsTheJvm() throws Exception {
    List<String> crashes = new CopyOnWriteArrayList<>();
    AtomicInteger loaded = new AtomicInteger();
    inParallel(
        SHARDS,
        shard -> {
          for (int next = shard; next < MUTATIONS && crashes.size() < 60; ) {
            ChildJvm.Ending ending =
                new ChildJvm()
                    .flags(
                        "-Dtests.mutations=" + MUTATIONS,
                        "-XX:+SuppressFatalErrorMessage",
                        "-XX:-CreateCoredumpOnCrash")
                    .end(DamagedImageTest.class.getName(), String.valueOf(next));
            List<String> lines = ending.output().lines().toList();
            loaded.addAndGet(Collections.frequency(lines, "loaded"));
            if (ending.status() == 0) {
              break;
            }
            String last =
                lines.stream()
                    .filter(it -> it.matches("\\d+: .*"))
                    .reduce((a, b) -> b)
                    .orElseThrow(() -> new AssertionError(lines));
            crashes.add(
                last
                    + " ("
                    + lines.get(lines.size() - 1).replace(last, "exit " + ending.status())
                    + ")");
            next = Integer.parseInt(last.split(":")[0]) + SHARDS;
          }
          return null;
        });
    assertEquals("", String.join("\n", crashes));
    assertTrue(loaded.get() > MUTATIONS / 20, "only " + loaded + " reached the driver and loaded");
  }

  /** Takes the first mutation of its shard. */
  public static void main(String[] args) {
    int first = Integer.parseInt(args[0]);
    List<byte[]> originals = FILES.stream().map(Kernels::bytes).toList();
    if (first < FILES.size()) {
      byte[] whole = originals.get(first);
      for (int length = 0; length < whole.length; length++) {
        assertFalse(tryToLoad(Arrays.copyOf(whole, length), first), "cut to " + length);
      }
      assertTrue(tryToLoad(whole, first));
    }
    for (int seed = first; seed < MUTATIONS; seed += SHARDS) {
      var random = new java.util.SplittableRandom(seed);
      int file = random.nextInt(FILES.size());
      byte[] bytes = originals.get(file).clone();
      System.out.println(seed + ": " + FILES.get(file) + ", " + mutate(bytes, random));
      if (tryToLoad(bytes, file)) {
        System.out.println("loaded");
      }
    }
  }

  private static boolean tryToLoad(byte[] bytes, int file) {
    CudaDevice gpu = CudaDevice.get(0);
    try {
      CudaImage image = CudaImage.of(bytes);
      if (!FILES.get(file).startsWith("kernels")) {
        try (CudaLinker linker = CudaLinker.create(gpu)) {
          String other = FILES.get(file).startsWith("caller") ? "callee" : "caller";
          image = linker.add(image).add(Kernels.image(other + ".cubin")).complete();
        }
      }
      try (CudaModule module = CudaModule.load(gpu, image)) {
        // The driver reads a function's parts only when it is first asked for.
        module.getFunctionNames().forEach(module::getFunction);
      }
      return true;
    } catch (CudaFaultException e) {
      throw e;
    } catch (IllegalArgumentException | CudaException refused) {
      return false;
    }
  }

  /** Changes one field of one header, and says how. */
  private static String mutate(byte[] bytes, java.util.SplittableRandom random) {
    ByteBuffer file = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    List<List<Header>> groups = bytes[0] == 0x7F ? cubinHeaders(file, 0) : fatbinHeaders(file);
    List<Header> group = groups.get(random.nextInt(groups.size()));
    Header header = group.get(random.nextInt(group.size()));
    int field = random.nextInt(header.widths().length);
    int width = header.widths()[field];
    int at = header.at() + Arrays.stream(header.widths(), 0, field).sum();
    long before = 0;
    for (int i = 0; i < width; i++) {
      before |= (bytes[at + i] & 0xFFL) << (8 * i);
    }
    long[] choices = {
      0,
      -1,
      before + 1,
      before - 1,
      before + 8,
      before - 8,
      before * 2,
      before / 2,
      before ^ (1L << random.nextInt(8 * width)),
      random.nextInt(80),
      random.nextInt(bytes.length),
      random.nextLong()
    };
    long after = choices[random.nextInt(choices.length)];
    for (int i = 0; i < width; i++) {
      bytes[at + i] = (byte) (after >>> (8 * i));
    }
    return "%s field %d from %x to %x".formatted(header.name(), field, before, after);
  }

  /** Each group is chosen equally often, so the many sections are listed more than once. */
  private static List<List<Header>> cubinHeaders(ByteBuffer file, int start) {
    int table = start + (int) file.getLong(start + 40);
    int names = start + (int) file.getLong(table + 64 * file.getShort(start + 62) + 24);
    List<Header> sections = new ArrayList<>();
    for (int at = table; at < table + 64 * file.getShort(start + 60); at += 64) {
      String name =
          StandardCharsets.ISO_8859_1.decode(file.slice(names + file.getInt(at), 40)).toString();
      sections.add(new Header("section " + name.split("\0", -1)[0], at, SECTION));
    }
    List<Header> segments =
        IntStream.range(0, file.getShort(start + 56))
            .mapToObj(
                i ->
                    new Header(
                        "segment " + i, start + (int) file.getLong(start + 32) + 56 * i, SEGMENT))
            .toList();
    return Stream.of(
            List.of(new Header("ELF", start, ELF)),
            segments,
            sections,
            sections,
            sections,
            sections)
        .filter(group -> !group.isEmpty())
        .toList();
  }

  private static List<List<Header>> fatbinHeaders(ByteBuffer file) {
    List<Header> own = new ArrayList<>(List.of(new Header("fatbin", 0, FATBIN)));
    List<List<Header>> groups = new ArrayList<>(Collections.nCopies(4, own));
    for (int at = 16;
        at < file.capacity();
        at += file.getInt(at + 4) + (int) file.getLong(at + 8)) {
      own.add(new Header("entry at " + at, at, ENTRY));
      if (file.get(at + file.getInt(at + 4)) == 0x7F) {
        groups.addAll(cubinHeaders(file, at + file.getInt(at + 4)));
      }
    }
    return groups;
  }
}
