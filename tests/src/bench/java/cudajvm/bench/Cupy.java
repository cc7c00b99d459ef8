package cudajvm.bench;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** CuPy as a rival, in a process of its own. */
final class Cupy {
  private Cupy() {}

  /** The numbers that a script prints, one on each line; or none where there is no CuPy. */
  static List<Double> run(String script, List<String> arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("python3", "-"));
    command.addAll(arguments);
    Process python;
    try {
      python = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException noPython) {
      return List.of();
    }
    try (InputStream timing = Cupy.class.getResourceAsStream("timing.py");
        InputStream text = Cupy.class.getResourceAsStream(script);
        var input = python.getOutputStream()) {
      timing.transferTo(input);
      text.transferTo(input);
    }
    String output = new String(python.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (python.waitFor() != 0 && !output.contains("No module named")) {
      throw new AssertionError("CuPy failed:\n" + output);
    }
    return output.lines().filter(it -> it.matches("[\\d.]+")).map(Double::valueOf).toList();
  }
}
