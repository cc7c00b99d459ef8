package cudajvm;

import java.util.List;
import java.util.stream.Collectors;

/**
 * A kernel's parameters, as far as its image tells. Immutable.
 *
 * <p>Code from {@code cudajvm.compile} has their names, their types and the layouts of structs. Of
 * other code a mangled name gives the types, and else PTX tells floating-point numbers from the
 * rest.
 *
 * @since 0.2.0
 */
public final class CudaSignature {
  private final String name;
  private final List<Parameter> parameters;

  /**
   * One parameter.
   *
   * @param name empty if it has none, or that is not known
   * @param type its type
   */
  public record Parameter(String name, CudaType type) {
    /** As it is declared, such as {@code const float* x}. */
    @Override
    public String toString() {
      return (type + " " + name).strip();
    }
  }

  CudaSignature(String name, List<Parameter> parameters) {
    this.name = name;
    this.parameters = List.copyOf(parameters);
  }

  /** The kernel's name as in the source, such as {@code ns::scale<float>}; or else its symbol. */
  public String getName() {
    return name;
  }

  /** In the order of the arguments. */
  public List<Parameter> getParameters() {
    return parameters;
  }

  /** As it is declared, such as {@code axpy(int n, float a, const float* x, float* y)}. */
  @Override
  public String toString() {
    return parameters.stream()
        .map(Parameter::toString)
        .collect(Collectors.joining(", ", name + "(", ")"));
  }
}
