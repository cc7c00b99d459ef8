package cudajvm.compile;

import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What nvcc gives a file with no include, for NVRTC. It holds only what the compiler or the {@link
 * Dialect} has asked for, so that it takes no name from the user.
 */
final class Prelude {
  static final String NAME = "cudajvm/prelude.h";

  /** The mapped headers that nvcc's own headers bring in, each with a pattern of its names. */
  private static final Map<String, String> IMPLIED =
      Map.of(
          "limits", "numeric_limits",
          "utility", "pair|make_pair|swap|exchange|declval|\\w*(integer|index)_sequence",
          "tuple", "tuple\\w*|make_tuple|tie",
          "type_traits",
              "(is|add|remove|make_(un)?signed|enable_if|conditional|decay|common_type|underlying_type)(_\\w+)?|(integral|bool)_constant|(true|false)_type|void_t");

  private static final String SET_CONDITIONAL = "cudaGraphSetConditional";

  private static final Pattern AMBIGUOUS =
      Pattern.compile("more than one instance of overloaded function \"(?:std::)?(\\w+)\"");
  private static final Pattern CLASH =
      Pattern.compile(
          "(?:invalid redeclaration of|declaration is incompatible with|(?=.*has already"
              + " been))[^\"]*\"(?:[^\"(]*[^\"(\\w])?(\\w+)[\"(]");
  private static final Pattern NOT_IN_MAPPED =
      Pattern.compile("namespace \"cuda::std\" has no member \"(\\w+)\"");

  private final Set<String> lines = new LinkedHashSet<>();

  /** The names that the user or the toolkit declares differently. The prelude leaves these out. */
  private final Set<String> withheld = new TreeSet<>();

  /**
   * Under {@code using namespace std}, the math functions of cuda::std can clash with NVRTC's own.
   * Then std gets only the names that the compiler asks for, and that cuda::std turns out to have.
   */
  private boolean importsByName;

  private final Map<String, Boolean> imported = new TreeMap<>();
  private final Set<String> mappedHeaders = new TreeSet<>();

  /**
   * Takes what the error shows to be missing or in the way, and tells whether that is anything new.
   */
  boolean mend(Diagnostic error, String log) {
    Optional<String> ambiguous = error.subject(AMBIGUOUS).filter(Prelude::isMath);
    if (ambiguous.isPresent()) {
      boolean isTwins =
          Pattern.compile("function \"cuda::std::(\\w+::)?" + ambiguous.get() + "\\(")
              .matcher(log)
              .find();
      if (isTwins && !importsByName) {
        importsByName = true;
        return true;
      }
      return !isTwins && promote(ambiguous.get());
    }
    return error.undefinedName().map(this::supply).orElse(false)
        || error.missingInStd().map(this::supplyToStd).orElse(false)
        || error
            .subject(NOT_IN_MAPPED)
            .map(name -> imported.replace(name, true, false))
            .orElse(false)
        || error.subject(CLASH).filter(Prelude::isOurs).map(withheld::add).orElse(false);
  }

  /** Whether it is a function of cmath that computes in floating point. */
  private static boolean isMath(String name) {
    return ShimHeaders.headerOfStd(name).equals(Optional.of("cmath")) && !name.equals("abs");
  }

  /**
   * Lets a function of cmath take integers and mixed types, and tells whether it did not before.
   */
  boolean promote(String function) {
    String declaration =
        switch (function) {
          case "remquo" -> "__CUDAJVM_PROMOTE_REMQUO";
          case "frexp" -> "__CUDAJVM_PROMOTE_FIRST(frexp, int*)";
          case "ldexp", "scalbn" -> "__CUDAJVM_PROMOTE_FIRST(" + function + ", int)";
          case "scalbln" -> "__CUDAJVM_PROMOTE_FIRST(scalbln, long)";
          default -> "__CUDAJVM_PROMOTE(" + function + ")";
        };
    return add(ShimHeaders.include("cudajvm/promote.h") + declaration + "\n");
  }

  boolean isEmpty() {
    return lines.isEmpty();
  }

  private static boolean isOurs(String name) {
    return ShimHeaders.declarationOf(name).isPresent()
        || ShimHeaders.headerOfStd(name).equals(Optional.of("algorithm"));
  }

  private boolean supply(String name) {
    if (name.equals(SET_CONDITIONAL)) {
      return add("extern \"C\" __device__ void " + name + "(unsigned long long, unsigned);\n");
    }
    return ShimHeaders.declarationOf(name)
        .map(it -> lines.add(it.text()))
        .orElseGet(() -> supplyFromTwins(name));
  }

  private boolean supplyToStd(String name) {
    return ShimHeaders.headerOfStd(name).map(this::include).orElseGet(() -> supplyFromTwins(name));
  }

  private boolean supplyFromTwins(String name) {
    Optional<String> mapped =
        IMPLIED.keySet().stream()
            .filter(it -> name.matches(Objects.requireNonNull(IMPLIED.get(it))))
            .findFirst();
    mapped.ifPresent(mappedHeaders::add);
    boolean isImported = importsByName && imported.putIfAbsent(name, true) == null;
    return mapped.map(this::include).orElse(false) || isImported;
  }

  boolean include(String header) {
    return lines.add(ShimHeaders.include(header));
  }

  /** Adds any text, which ends in a line break. */
  boolean add(String text) {
    return lines.add(text);
  }

  /** Whether the toolkit's headers must be left to declare the types of stdint.h their own way. */
  boolean withholdsIntegerTypes() {
    return withheld.stream().anyMatch(name -> name.matches("u?int.*_t"));
  }

  /**
   * The prelude and the shim headers, by name.
   *
   * @param included the headers that the user's files name
   */
  Map<String, String> headers(Set<String> included) {
    Map<String, String> headers = new TreeMap<>(ShimHeaders.texts());
    headers.put(NAME, String.join("", lines));
    for (String name : withheld) {
      headers.replaceAll(
          (header, text) -> text.replaceAll("\\b" + name + "\\b", "__cudajvm_" + name));
    }
    headers.put(ShimHeaders.STD, std(included));
    return headers;
  }

  private String std(Set<String> included) {
    if (!importsByName) {
      return """
      namespace cuda { namespace std {} }
      namespace std { using namespace ::cuda::std; }
      """;
    }
    StringBuilder text = new StringBuilder();
    Stream.concat(ShimHeaders.MAPPED.stream(), Stream.of("complex"))
        .filter(mapped -> included.contains(mapped) || mappedHeaders.contains(mapped))
        .forEach(
            mapped ->
                text.append(
                    "#if __has_include(<cuda/std/%1$s>)\n#include <cuda/std/%1$s>\n#endif\n"
                        .formatted(mapped)));
    imported.forEach(
        (name, exists) ->
            text.append(exists ? "namespace std { using ::cuda::std::" + name + "; }\n" : ""));
    return text.toString();
  }
}
