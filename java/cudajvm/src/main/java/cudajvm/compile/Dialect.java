package cudajvm.compile;

import cudajvm.internal.support.Platform;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Where NVRTC would compile the user's files without an error, and mean something else than nvcc.
 * No log shows that, so each remedy is chosen by the words that the files have.
 */
final class Dialect {
  /** NVRTC has 128-bit integers on request, and MSVC has none. */
  static final boolean HAS_INT128 = !Platform.USES_MSVC;

  /**
   * The prefix of the names that replace NVRTC's own macros and functions. The log is given the
   * plain names back.
   */
  static final String PREFIX = "__cudajvm_as_";

  /** The headers that nvcc includes in every file, of which a condition may test a macro. */
  private static final Set<String> IMPLIED_HEADERS =
      Set.of("endian.h", "limits.h", "math.h", "stddef.h", "stdio.h", "stdlib.h", "time.h");

  /** For a float and an integer NVRTC computes these in float, where C++ wants double. */
  private static final List<String> MIXED_MATH =
      List.of(
          "atan2",
          "fdim",
          "fma",
          "fmax",
          "fmin",
          "fmod",
          "hypot",
          "nextafter",
          "remainder",
          "remquo");

  /** NVRTC's give an int, where C++ wants a bool. */
  private static final List<String> PREDICATES = List.of("isfinite", "isinf", "isnan", "signbit");

  private final Mentions mentions;
  private final CudaCompileOptions options;

  /**
   * The values of the predefined macros that the files name. These files get them under other
   * names, since with {@code __GNUC__} and its like the toolkit's headers would take NVRTC for
   * another compiler.
   */
  private final Map<String, String> predefined = new TreeMap<>();

  Dialect(Snapshot snapshot, CudaCompileOptions options) {
    this.options = options;
    List<String> texts = new ArrayList<>(snapshot.files().values());
    texts.add(Attempts.defineLines(options.defines(false)));
    mentions = new Mentions(texts);
    // A library that tells NVRTC from nvcc, as CUTLASS does, must not be told that this is nvcc.
    boolean namesCompiler = !mentions.words.contains("__CUDACC_RTC__");
    for (String word : mentions.words) {
      PredefinedMacros.valueOf(word, namesCompiler)
          .filter(unused -> !options.mentionsMacro(word))
          .ifPresent(value -> predefined.put(word, value));
    }
  }

  /** Adds what must come before the user's code, and tells whether that needs the shim headers. */
  boolean addTo(Prelude prelude, Set<String> foreignHeaders) {
    predefined.forEach(
        (name, value) -> prelude.add("#define " + PREFIX + name + " " + value + "\n"));
    for (String name : mentions.tested()) {
      ShimHeaders.declarationOf(name)
          .filter(it -> IMPLIED_HEADERS.contains(it.header()) && it.text().startsWith("#ifndef"))
          .filter(unused -> !options.mentionsMacro(name))
          .ifPresent(it -> prelude.add(it.text()));
    }
    MIXED_MATH.stream().filter(this::calls).forEach(prelude::promote);
    PREDICATES.stream().filter(this::calls).forEach(name -> replace(name, prelude));
    if (calls("pow")) {
      replace("pow", prelude);
    } else if (mentions.words.contains("pow") && mentions.ownNames.contains("pow")) {
      // The name must stay, so a call with a float and an int is made ambiguous instead.
      prelude.add("inline namespace __cudajvm { __device__ double pow(float, int); }\n");
    }
    // libcu++ alone makes int64_t a long long, and without the shims no standard header exists.
    boolean usesWideIntegers =
        foreignHeaders.stream().anyMatch(it -> it.startsWith("cuda/"))
            && Stream.of("int64_t", "uint64_t", "intptr_t", "uintptr_t")
                .anyMatch(mentions.words::contains);
    return !prelude.isEmpty() || usesWideIntegers || mentions.words.contains("__has_include");
  }

  private boolean calls(String function) {
    return mentions.words.contains(function)
        && !options.mentionsMacro(function)
        && (MIXED_MATH.contains(function)
            || !(mentions.ownNames.contains(function) || mentions.macros.containsKey(function)));
  }

  /**
   * An overload cannot outrank a built-in function with the same parameters, so a macro leads to
   * another name.
   */
  private static void replace(String function, Prelude prelude) {
    String overload =
        function.equals("pow")
            ? "__forceinline__ __device__ T %1$s%2$s(T __x, T __y) { return %2$s(__x, __y); }\n"
            : "__forceinline__ __device__ bool %1$s%2$s(T __x) { return %2$s(__x); }\n";
    // The first overload is extern "C" like the built-in function, since a file may declare that
    // again.
    prelude.add(
        ("extern \"C\" "
                + overload.replace("T ", "double ")
                + overload.replace("T ", "float ")
                + "#define %2$s %1$s%2$s\n")
            .formatted(PREFIX, function));
    prelude.promote(function);
  }

  List<String> arguments() {
    List<String> arguments = new ArrayList<>();
    if (HAS_INT128
        && !options.hasRaw("device-int128")
        && Stream.of("__int128", "__int128_t", "__uint128_t", "__SIZEOF_INT128__")
            .anyMatch(mentions.words::contains)) {
      arguments.add("--device-int128");
    }
    if (LayoutAttributes.areAmong(mentions)) {
      arguments.add(LayoutAttributes.AS_ERRORS);
    }
    return arguments;
  }

  /** Changes the texts of the user's files to what NVRTC must see. */
  void translate(Map<String, String> files) {
    if (LayoutAttributes.areAmong(mentions)) {
      LayoutAttributes attributes = new LayoutAttributes(mentions);
      files.replaceAll((name, text) -> attributes.move(text));
    }
    if (!predefined.isEmpty()) {
      files.replaceAll((name, text) -> withPredefinedRenamed(text));
    }
  }

  private String withPredefinedRenamed(String text) {
    StringBuilder renamed = new StringBuilder();
    for (Tokens token = new Tokens(text); token.next(); ) {
      String part = token.text();
      renamed.append(predefined.containsKey(part) ? PREFIX : "").append(part);
    }
    return renamed.toString();
  }
}
