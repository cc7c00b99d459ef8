package cudajvm.internal.precompile;

import cudajvm.internal.precompile.CompiledFile.KernelDeclaration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Names a kernel's method. A template's instance has its arguments in the name. The namespace, and
 * then the types of the parameters, are added only where two kernels would else share a name.
 */
final class KernelNames {
  private KernelNames() {}

  /** {@code all} includes the kernel. */
  static String wantedFor(KernelDeclaration kernel, List<KernelDeclaration> all) {
    CppName own = CppName.of(kernel.name());
    List<KernelDeclaration> namesakes = sharing(kernel, all, KernelNames::unqualified);
    List<KernelDeclaration> overloads =
        sharing(kernel, namesakes, it -> CppName.of(it.name()).namespace());
    String prefix = overloads.size() < namesakes.size() ? own.namespace() + " " : "";
    return Names.member(
        prefix + unqualified(kernel) + " " + differingTypes(kernel, overloads), "kernel");
  }

  /** Whether another kernel has its identifier, and is no instance of the same template. */
  static boolean isOverloaded(KernelDeclaration kernel, List<KernelDeclaration> all) {
    return !kernel.name().contains("<")
        && sharing(kernel, all, it -> CppName.of(it.name()).identifier()).size() > 1;
  }

  private static String unqualified(KernelDeclaration kernel) {
    CppName name = CppName.of(kernel.name());
    return Names.lowerCamel(name.identifier()) + Names.upperCamel(name.arguments());
  }

  private static List<KernelDeclaration> sharing(
      KernelDeclaration kernel,
      List<KernelDeclaration> all,
      Function<KernelDeclaration, String> part) {
    String own = part.apply(kernel);
    return all.stream().filter(it -> part.apply(it).equals(own)).toList();
  }

  /** The types of the parameters in which the overloads differ. */
  private static String differingTypes(
      KernelDeclaration kernel, List<KernelDeclaration> overloads) {
    List<String> types = new ArrayList<>();
    for (int i = 0; i < kernel.signature().getParameters().size(); i++) {
      int index = i;
      if (sharing(kernel, overloads, it -> typeAt(it, index)).size() < overloads.size()) {
        types.add(typeAt(kernel, i));
      }
    }
    return String.join(" ", types.stream().distinct().toList());
  }

  private static String typeAt(KernelDeclaration kernel, int index) {
    return kernel.signature().getParameters().stream()
        .skip(index)
        .findFirst()
        .map(it -> it.type().toString().replaceAll("\\bconst |\\*", ""))
        .orElse("");
  }
}
