package cudajvm.cli;

import java.io.IOException;
import java.nio.charset.StandardCharsets;

/**
 * Takes the arguments from standard input, as UTF-8 with a NUL between them. The Gradle plugin runs
 * this, because a command line on Windows loses quotes and characters outside its code page.
 */
final class MainFromInput {
  private MainFromInput() {}

  public static void main(String[] args) throws IOException {
    Main.main(new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0", -1));
  }
}
