package cudajvm.internal;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the {@code compile} command needs of a CudaProgram, with no public member. */
public final class ProgramFiles {
  private static volatile @Nullable BiFunction<Object, File, Object> rooter;
  private static volatile @Nullable Function<Object, List<Path>> finder;

  private ProgramFiles() {}

  /** Called by the initialiser of CudaProgram. */
  public static <P> void register(
      Class<P> type, BiFunction<P, File, P> withRootFolder, Function<P, List<Path>> find) {
    rooter = (program, folder) -> withRootFolder.apply(type.cast(program), folder);
    finder = find.compose(type::cast);
  }

  /**
   * A copy of a program whose files on disk are named relative to a folder: in logs and in {@code
   * __FILE__}. Its code is then the same wherever that folder lies, unless it has line information.
   */
  @SuppressWarnings("unchecked") // A program gives a program.
  public static <P> P withRootFolder(P program, Path folder) {
    return (P) Objects.requireNonNull(rooter).apply(program, folder.toAbsolutePath().toFile());
  }

  /**
   * The source, if it is on disk, and each header there that it may include under any condition.
   * The toolkit's headers are left out, and so are those whose names macros compute.
   */
  public static List<Path> find(Object program) {
    return Objects.requireNonNull(finder).apply(program);
  }
}
