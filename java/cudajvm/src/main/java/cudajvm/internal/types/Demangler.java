package cudajvm.internal.types;

import cudajvm.CudaSignature;
import cudajvm.CudaType;
import cudajvm.internal.Internals;
import cudajvm.internal.support.Platform;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads a kernel's signature from its name, as the Itanium C++ ABI mangles it. It knows the parts
 * that kernels usually have, and gives nothing for a name with any other.
 */
public final class Demangler {
  private static final int DEEPEST = 64;

  /** Substitutions can double a name's length at each step. */
  private static final int LONGEST_NAME = 4096;

  private static final Map<Character, CudaType> BUILT_IN =
      Map.ofEntries(
          Map.entry('v', Types.VOID),
          Map.entry('b', Types.BOOL),
          Map.entry(
              'c',
              Types.scalar(
                  Platform.CHAR_IS_SIGNED ? CudaType.Kind.SIGNED : CudaType.Kind.UNSIGNED,
                  "char",
                  1)),
          Map.entry('a', Types.BYTE),
          Map.entry('h', Types.UNSIGNED_BYTE),
          Map.entry('s', Types.SHORT),
          Map.entry('t', Types.CHAR),
          Map.entry('i', Types.INT),
          Map.entry('j', Types.UNSIGNED_INT),
          Map.entry('x', Types.LONG),
          Map.entry('y', Types.scalar(CudaType.Kind.UNSIGNED, "unsigned long long", 8)),
          Map.entry('f', Types.FLOAT),
          Map.entry('d', Types.DOUBLE));

  private final String text;

  /** The size of C's {@code long}, or 0 if that is not known. */
  private final int longBytes;

  private int at;
  private int depth;

  /** What {@code S_}, {@code S0_} and so on stand for. */
  private final List<CudaType> substitutions = new ArrayList<>();

  /** What {@code T_}, {@code T0_} and so on stand for: the kernel's template arguments. */
  private List<CudaType> templateArguments = List.of();

  /** The arguments that ended the name which was read last, if any did. */
  private List<CudaType> lastArguments = List.of();

  private Demangler(String text, int at, int longBytes) {
    this.longBytes = longBytes;
    this.text = text;
    this.at = at;
  }

  /**
   * A name does not tell whether {@code long} had 8 bytes where the kernel was compiled, or 4 as on
   * Windows. The parameters' sizes may. If they do not, it has 8, except on Windows: code from
   * either system is common there, so the size stays unknown.
   *
   * @param sizes in bytes, or null if they are not known
   */
  static Optional<CudaSignature> signature(String symbol, int @Nullable [] sizes) {
    Optional<CudaSignature> wide = signature(symbol, Long.BYTES);
    Optional<CudaSignature> narrow = signature(symbol, Integer.BYTES);
    boolean mayBeWide = wide.filter(it -> hasSizes(it, sizes)).isPresent();
    if (narrow.filter(it -> hasSizes(it, sizes)).isEmpty()) {
      return wide;
    }
    return !mayBeWide ? narrow : Platform.LONG_BYTES == Long.BYTES ? wide : signature(symbol, 0);
  }

  /** Such as {@code ns::scale<float>}. A symbol that is not mangled stays as it is. */
  public static String kernelName(String symbol) {
    return signature(symbol, null)
        .map(CudaSignature::getName)
        .orElseGet(() -> qualifiedName(symbol));
  }

  /**
   * The namespaces and the name with which a symbol begins, such as {@code ns::scale}. It stops at
   * the first part that is no identifier, and so reads any symbol.
   */
  public static String qualifiedName(String symbol) {
    Demangler reader = new Demangler(symbol, startOfMangling(symbol), 0);
    if (!reader.take("_Z")) {
      return symbol;
    }
    boolean isNested = reader.take("N");
    List<String> parts = new ArrayList<>();
    try {
      do {
        reader.take("L");
        parts.add(reader.identifier());
      } while (isNested);
    } catch (IndexOutOfBoundsException | IllegalArgumentException noIdentifier) {
      // The name has ended.
    }
    parts.removeIf(it -> it.startsWith("_INTERNAL_"));
    return parts.isEmpty() ? symbol : String.join("::", parts);
  }

  /** Relocatable code puts a prefix before the names of static symbols. */
  private static int startOfMangling(String symbol) {
    return symbol.startsWith("__nv_static_") ? symbol.lastIndexOf("__Z") + 1 : 0;
  }

  private static Optional<CudaSignature> signature(String symbol, int longBytes) {
    return read(symbol, startOfMangling(symbol), longBytes, Demangler::signature);
  }

  private static boolean hasSizes(CudaSignature signature, int @Nullable [] sizes) {
    return sizes == null || ParameterSizes.apply(signature.getParameters(), sizes).isPresent();
  }

  /** Debug information has mangled names for the types in namespaces, and plain ones for others. */
  static String typeName(String name) {
    return read(name, 0, 0, reader -> reader.type().toString()).orElse(name);
  }

  private static <T> Optional<T> read(
      String text, int start, int longBytes, Function<Demangler, T> part) {
    if (!text.startsWith("_Z", start)) {
      return Optional.empty();
    }
    try {
      Demangler reader = new Demangler(text, start + 2, longBytes);
      return Optional.of(part.apply(reader)).filter(unused -> reader.at == text.length());
    } catch (IndexOutOfBoundsException
        | IllegalArgumentException
        | ArithmeticException unknownPart) {
      return Optional.empty();
    }
  }

  private CudaSignature signature() {
    String name = name(/* isType= */ false).toString();
    templateArguments = lastArguments;
    if (!templateArguments.isEmpty()) {
      // Only a template has its result in its name.
      type();
    }
    List<CudaSignature.Parameter> parameters = new ArrayList<>();
    do {
      parameters.add(new CudaSignature.Parameter("", type()));
    } while (at < text.length());
    parameters.removeIf(it -> it.type().getKind() == CudaType.Kind.VOID);
    return Internals.api().newSignature(name, parameters);
  }

  private CudaType type() {
    require(++depth <= DEEPEST);
    CudaType builtIn = BUILT_IN.get(text.charAt(at));
    CudaType type;
    if (builtIn != null) {
      at++;
      type = builtIn;
    } else if (take("l")) {
      type = longType(CudaType.Kind.SIGNED, "long");
    } else if (take("m")) {
      type = longType(CudaType.Kind.UNSIGNED, "unsigned long");
    } else if (take("P") || take("R") || take("O")) {
      CudaType pointee = type();
      type = remember(Types.pointer(() -> pointee));
    } else if ("rVK".indexOf(text.charAt(at)) >= 0) {
      take("r");
      take("V");
      type = remember(take("K") ? Types.asConst(type()) : type());
    } else if (take("A")) {
      long length = Long.parseLong(until('_'));
      type = remember(Types.array(type(), length));
    } else {
      type = name(/* isType= */ true);
    }
    depth--;
    return type;
  }

  private CudaType longType(CudaType.Kind kind, String name) {
    return Types.scalar(longBytes == 0 ? CudaType.Kind.OPAQUE : kind, name, longBytes);
  }

  /** Each beginning of a name becomes a substitution, and so does the whole name of a type. */
  private CudaType name(boolean isType) {
    boolean isNested = take("N");
    String scope = take("St") ? "std::" : "";
    CudaType name = null;
    boolean isNew = false;
    List<CudaType> arguments = List.of();
    while (name == null
        || (isNested ? !take("E") : arguments.isEmpty() && text.startsWith("I", at))) {
      if (name != null && isNew) {
        remember(name);
      }
      isNew = true;
      arguments = List.of();
      if (name == null && take("S")) {
        name = substitutions.get(index(Character.MAX_RADIX));
        isNew = false;
      } else if (name == null && take("T")) {
        name = templateArguments.get(index(10));
      } else if (name != null && take("I")) {
        arguments = arguments();
        name =
            named(
                arguments.stream()
                    .map(CudaType::toString)
                    .collect(Collectors.joining(", ", name + "<", ">")));
      } else {
        take("L");
        name = named((name == null ? scope : name + "::") + identifier());
      }
    }
    lastArguments = arguments;
    return isNew && isType ? remember(name) : name;
  }

  private List<CudaType> arguments() {
    List<CudaType> arguments = new ArrayList<>();
    do {
      if (take("L")) {
        boolean isBool = type().getKind() == CudaType.Kind.BOOL;
        String value = until('E').replace('n', '-');
        arguments.add(named(isBool ? String.valueOf(!value.equals("0")) : value));
      } else {
        arguments.add(type());
      }
    } while (!take("E"));
    return arguments;
  }

  private String identifier() {
    int start = at;
    while (Character.isDigit(text.charAt(at))) {
      at++;
    }
    int length = Integer.parseInt(text.substring(start, at));
    at += length;
    String identifier = text.substring(at - length, at);
    return identifier.startsWith("_GLOBAL__N") ? "(anonymous namespace)" : identifier;
  }

  /** A name alone does not tell a struct from an enum, nor its size. */
  private CudaType named(String name) {
    require(name.length() <= LONGEST_NAME);
    return ToolkitTypes.named(name, longBytes)
        .orElseGet(() -> Types.scalar(CudaType.Kind.OPAQUE, name, 0));
  }

  private int index(int radix) {
    String digits = until('_');
    require(digits.equals(digits.toUpperCase(Locale.ROOT)));
    return digits.isEmpty() ? 0 : Integer.parseInt(digits, radix) + 1;
  }

  private CudaType remember(CudaType type) {
    // A long chain of pointers is as deep as a nested one.
    require(substitutions.size() < 4 * DEEPEST);
    substitutions.add(type);
    return type;
  }

  private String until(char end) {
    String part = text.substring(at, text.indexOf(end, at));
    at += part.length() + 1;
    return part;
  }

  private boolean take(String letters) {
    boolean isThere = text.startsWith(letters, at);
    at += isThere ? letters.length() : 0;
    return isThere;
  }

  private static void require(boolean holds) {
    if (!holds) {
      throw new IllegalArgumentException();
    }
  }
}
