package cudajvm.internal.precompile;

import cudajvm.internal.types.Demangler;

/** The parts of a name such as {@code ns::scale<float>}. Those that it lacks are empty. */
public record CppName(String namespace, String identifier, String arguments) {

  /** An anonymous namespace is left out. */
  public static CppName of(String name) {
    String plain = name.replace("(anonymous namespace)::", "").replaceFirst("^[&\\s:]+", "");
    int open = plain.contains("<") ? plain.indexOf('<') : plain.length();
    int scope = plain.lastIndexOf("::", open);
    return new CppName(
        plain.substring(0, Math.max(scope, 0)),
        plain.substring(scope < 0 ? 0 : scope + 2, open).strip(),
        plain.substring(open));
  }

  /** The name with which a mangled symbol begins, without its template arguments. */
  public static CppName ofSymbol(String symbol) {
    return of(Demangler.qualifiedName(symbol));
  }

  @Override
  public String toString() {
    return (namespace.isEmpty() ? "" : namespace + "::") + identifier + arguments;
  }
}
