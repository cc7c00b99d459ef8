package cudajvm.internal.precompile;

import java.nio.file.Path;
import java.util.List;

/**
 * What becomes one fatbin and one class.
 *
 * @param path of the first file under its source folder, with slashes
 * @param files more than one if they are linked
 */
record Unit(String path, List<Source> files) {
  /** {@code instances} are the expressions for the templates to instantiate in it. */
  record Source(Path file, List<String> instances) {}
}
