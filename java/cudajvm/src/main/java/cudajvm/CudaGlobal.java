package cudajvm;

import cudajvm.internal.memory.Region;

/** A {@code __device__} or {@code __constant__} variable. It is a view of its module. */
public final class CudaGlobal extends CudaMemory {
  private final String name;

  CudaGlobal(String name, Region region) {
    super(region);
    this.name = name;
  }

  /** The variable's name in the compiled code, which for C++ may be mangled. */
  public String getName() {
    return name;
  }

  @Override
  public String toString() {
    return "CudaGlobal[" + name + ", " + getSize() + " bytes]";
  }
}
