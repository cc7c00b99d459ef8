package cudajvm.internal.jni;

/**
 * The mangled symbol of a C++ expression. The rest describes the fatbin entry that it is from, if
 * any.
 *
 * @param architecture 10 × major + minor
 * @param isSpecific whether the entry's target ends in "a"
 */
public record LinkName(
    String expression, String symbol, int architecture, boolean isCubin, boolean isSpecific) {}
