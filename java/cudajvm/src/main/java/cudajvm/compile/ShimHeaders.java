package cudajvm.compile;

import cudajvm.internal.support.Platform;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The standard headers for NVRTC, which has none. The resources under {@code shim} are our own
 * small versions. A C++ header that {@code cuda/std} has too is mapped onto that.
 *
 * <p>In those resources each macro and typedef stands on one line and needs no other, so that it
 * can also be supplied alone.
 */
final class ShimHeaders {
  /** The header that makes {@code cuda::std} seen as {@code std}. {@link Prelude} writes it. */
  static final String STD = "cudajvm/std.h";

  /** What the compiler sees before the name of a shim that has no extension. */
  static final String FOLDER = "cudajvm/";

  static final List<String> MAPPED =
      words(
          "array atomic barrier bit bitset chrono concepts expected functional iterator latch"
              + " limits mdspan memory numbers numeric optional ranges ratio semaphore"
              + " source_location span tuple type_traits utility variant");

  private static final List<String> RESOURCES =
      words(
          "assert.h endian.h float.h inttypes.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h"
              + " sys/types.h time.h algorithm cmath complex cstdarg cstddef cstdint cstdio cstdlib"
              + " cstring ctime cinttypes cub/cub.cuh cudajvm/promote.h");

  /** NVRTC has all that device code can use of these built in. */
  private static final List<String> BUILT_IN =
      words(
          "alloca.h ciso646 cstdalign cstdbool initializer_list iso646.h malloc.h memory.h new"
              + " stdalign.h stdarg.h stdbool.h string.h strings.h");

  /**
   * Under NVRTC these headers of the toolkit declare parts of stdint.h, limits.h and math.h
   * themselves, with other types than under nvcc. Each is given as other headers spell it.
   */
  private static final List<String> RIVALS =
      words(
          "cuda/std/cstdint cuda/std/climits cuda/std/__cuda/cstdint_prelude.h"
              + " __cuda/cstdint_prelude.h __cuda/climits_prelude.h cuda_pipeline_helpers.h"
              + " cuda_awbarrier_helpers.h"
              + " cuda/std/detail/libcxx/include/cmath");

  private static final Pattern ONE_LINE =
      Pattern.compile(
          "(?m)^ *(?:# *define +([A-Za-z]\\w*)|typedef .*?(\\w+);|using (\\w+) *=).*(?<!\\\\)$");

  /** How CUDA 12 declares int_fast8_t and its like. */
  private static final String TYPEDEFS_BY_MACRO = "_LIBCUDACXX_ADDITIONAL_INTS\\(\\d+\\);";

  private static final Pattern FUNCTION = Pattern.compile("__device__ [\\w &]*?(\\w+)\\(");
  private static final Pattern USING = Pattern.compile("using ::(\\w+);");

  /** By name, the lines that take the place of those for Linux on x86-64. */
  private static final Map<String, String> OF_PLATFORM = new HashMap<>();

  private static final Map<String, String> TEXTS = new TreeMap<>();
  private static final Map<String, Declaration> GLOBAL = new HashMap<>();
  private static final Map<String, String> IN_STD = new HashMap<>();

  /** Where a name is declared, and the text that declares it with as little else as can be. */
  record Declaration(String header, String text) {}

  /** What each macro expands to, and the type that each typedef names. */
  private static final Map<String, String> MEANINGS = new HashMap<>();

  static {
    String differences =
        (Platform.LONG_BYTES == Long.BYTES ? "" : read("cudajvm/narrow_long.h"))
            + (Platform.CHAR_IS_SIGNED ? "" : read("cudajvm/unsigned_char.h"));
    ONE_LINE.matcher(differences).results().forEach(it -> OF_PLATFORM.put(nameIn(it), it.group()));
    RESOURCES.forEach(ShimHeaders::load);
    BUILT_IN.forEach(name -> TEXTS.put(name, ""));
    Stream.of("assert", "float", "limits")
        .forEach(name -> TEXTS.put("c" + name, include(name + ".h")));
    MAPPED.forEach(name -> TEXTS.put(name, include("cuda/std/" + name) + include(STD)));
  }

  private ShimHeaders() {}

  private static String read(String resource) {
    try {
      return Objects.requireNonNull(
          Location.OnClassPath.of(ShimHeaders.class, "shim/" + resource).read());
    } catch (IOException e) {
      throw new UncheckedIOException("Could not read cudajvm's own " + resource, e);
    }
  }

  private static void load(String header) {
    String text = read(header);
    USING.matcher(text).results().forEach(it -> IN_STD.putIfAbsent(it.group(1), header));
    for (MatchResult function : FUNCTION.matcher(text).results().toList()) {
      if (header.endsWith("math.h")) {
        GLOBAL.put(function.group(1), new Declaration(header, include(header)));
      } else if (header.equals("algorithm")) {
        IN_STD.put(function.group(1), header);
      }
    }
    TEXTS.put(
        header,
        ONE_LINE.matcher(text).replaceAll(line -> Matcher.quoteReplacement(index(header, line))));
  }

  /** Returns the line, so guarded that a macro of the user's stays as it is. */
  private static String index(String header, MatchResult line) {
    String name = nameIn(line);
    String own = OF_PLATFORM.getOrDefault(name, line.group());
    String text = line.group(1) == null ? own : "#ifndef " + name + "\n" + own + "\n#endif";
    GLOBAL.put(name, new Declaration(header, text + "\n"));
    MEANINGS.put(name, own.strip().replaceFirst("^#define +\\w+ |^typedef (.*) \\w+;$", "$1"));
    return text;
  }

  private static String nameIn(MatchResult line) {
    return line.group(line.group(1) != null ? 1 : line.group(2) != null ? 2 : 3);
  }

  static String include(String header) {
    return "#include <" + header + ">\n";
  }

  private static List<String> words(String text) {
    return List.of(text.split(" ", -1));
  }

  /** The text of each shim header, by its name. */
  static Map<String, String> texts() {
    return TEXTS;
  }

  static Optional<Declaration> declarationOf(String name) {
    return Optional.ofNullable(GLOBAL.get(name));
  }

  /** What a macro with no parameters expands to, or the type that a typedef names. */
  static Optional<String> meaningOf(String name) {
    return Optional.ofNullable(MEANINGS.get(name));
  }

  /** The header of ours that puts a name into namespace std. */
  static Optional<String> headerOfStd(String name) {
    return Optional.ofNullable(IN_STD.get(name));
  }

  /** Copies of the toolkit's rival headers, with our declarations in place of their own. */
  static Map<String, String> reconciled(List<Path> includes) {
    Map<String, String> copies = new TreeMap<>();
    for (String name : RIVALS) {
      // CUDA 12.4 and older include these by a relative name.
      String path = name.startsWith("__") ? "cuda/std/detail/libcxx/include/" + name : name;
      for (Path file :
          includes.stream().map(it -> it.resolve(path)).filter(Files::exists).limit(1).toList()) {
        try {
          String text = Files.readString(file, StandardCharsets.ISO_8859_1);
          String changed =
              ONE_LINE
                  .matcher(text)
                  .replaceAll(ShimHeaders::deferToOurs)
                  .replaceAll(TYPEDEFS_BY_MACRO, "");
          if (!changed.equals(text)) {
            copies.put(name, changed);
          }
        } catch (IOException e) {
          throw new UncheckedIOException("Could not read the header " + file, e);
        }
      }
    }
    return copies;
  }

  private static String deferToOurs(MatchResult line) {
    return declarationOf(nameIn(line))
        .map(it -> (line.group(1) != null ? it.text : include(it.header)).strip())
        .map(Matcher::quoteReplacement)
        .orElse(Matcher.quoteReplacement(line.group()));
  }
}
