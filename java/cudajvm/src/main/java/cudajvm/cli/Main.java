package cudajvm.cli;

import cudajvm.internal.toolkit.Component;
import cudajvm.internal.toolkit.Installation;
import java.util.Collections;
import java.util.List;

/** Chooses the command. */
final class Main {
  private static final String USAGE =
      """
      Usage: java -jar cudajvm.jar [COMMAND]

      With no command, it checks the driver, the devices and the compilers.

      toolkit install [OPTIONS]   Fetches NVIDIA's compilers and headers, with pip or a conda tool.
        --nvcc                    Also nvcc, which compiles whole programs. It needs g++.
        --cublas, --cufft         Also these libraries, with their headers.
        --cuda VERSION            One of %s. The default fits this machine.
        --with pip|conda          The default is pip, if it is there and has the packages.
        --dir FOLDER              Where to put it. Only the default is searched: %s

      The exit status is 0 for success, 1 for a failure and 2 for wrong arguments.
      """;

  private Main() {}

  public static void main(String[] args) {
    System.exit(run(List.of(args)));
  }

  private static int run(List<String> arguments) {
    if (arguments.isEmpty()) {
      return Diagnosis.run() ? 0 : 1;
    } else if (arguments.contains("--help") || arguments.contains("-h")) {
      System.out.print(USAGE.formatted(Component.RELEASES, Installation.standardFolder()));
      return 0;
    }
    try {
      if (Collections.indexOfSubList(arguments, List.of("toolkit", "install")) != 0) {
        throw new IllegalArgumentException(
            "There is no command \"" + String.join(" ", arguments) + "\"");
      }
      return new InstallCommand(arguments.subList(2, arguments.size())).run() ? 0 : 1;
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage() + ". Try --help");
      return 2;
    }
  }
}
