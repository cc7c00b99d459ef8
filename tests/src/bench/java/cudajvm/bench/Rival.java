package cudajvm.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Another binding, used in the fastest way that its API allows. Its objects are never freed. */
interface Rival {
  /** Those that run here. Each of the others is named with the reason. */
  static List<Rival> available() {
    List<Rival> rivals = new ArrayList<>();
    Map<String, Supplier<Rival>> all =
        new TreeMap<>(Map.of("JCuda", () -> new JcudaRival(), "JavaCPP", () -> new JavaCppRival()));
    all.forEach(
        (name, rival) -> {
          try {
            rivals.add(rival.get());
          } catch (LinkageError | RuntimeException e) {
            System.out.println(name + " is left out, since it cannot run here: " + e);
          }
        });
    return rivals;
  }

  String name();

  /** Launches {@code idle} with arguments that are prepared once. */
  Race.Call launch();

  Race.Call upload(float[] values);

  Race.Call download(float[] values);

  /** A stream-ordered allocation and its free. */
  Race.Call allocateAndFree(int bytes);
}
