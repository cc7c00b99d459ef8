package cudajvm.internal;

import org.jspecify.annotations.Nullable;

/** The core of a function: its place in its module, and its parameters. */
public final class Kernel implements Core {
  private final Handle module;
  private final String name;
  private final int index;
  private final int @Nullable [] parameterSizes;

  /** Resolves the name. */
  public Kernel(Handle module, String name) {
    this.module = module;
    this.name = name;
    index = Native.moduleFunction(module.id(), name);
    parameterSizes = Native.functionParameterSizes(module.id(), index);
  }

  @Override
  public Handle owner() {
    return module;
  }

  public String name() {
    return name;
  }

  public int index() {
    return index;
  }

  /** Null before CUDA 12.4. Callers must not change it. */
  public int @Nullable [] parameterSizes() {
    return parameterSizes;
  }

  public IllegalArgumentException wrongCount(int declared, int given) {
    return new IllegalArgumentException(
        name + " takes " + declared + " arguments, but " + given + " were given");
  }
}
