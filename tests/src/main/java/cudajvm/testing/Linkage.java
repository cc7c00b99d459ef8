package cudajvm.testing;

import cudajvm.Cuda;
import java.lang.invoke.MethodType;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Lists what a compiled program can depend on in the two jars, one fact a line. A compatible change
 * only adds lines. Running it with a release's jars on the class path prints that release's record.
 */
public final class Linkage {
  private final SortedSet<String> facts = new TreeSet<>();

  private Linkage() {}

  public static void main(String[] args) throws Exception {
    facts().forEach(System.out::println);
  }

  public static SortedSet<String> facts() throws Exception {
    Linkage linkage = new Linkage();
    for (Class<?> anchor : List.of(Cuda.class, com.ibm.cuda.Cuda.class)) {
      linkage.addJar(ChildJvm.jarOf(anchor));
    }
    return linkage.facts;
  }

  private void addJar(Path jar) throws Exception {
    ModuleDescriptor module = ModuleFinder.of(jar).findAll().iterator().next().descriptor();
    List<String> exported =
        module.exports().stream().filter(it -> !it.isQualified()).map(it -> it.source()).toList();
    exported.forEach(it -> facts.add("module " + module.name() + " exports " + it));
    try (ZipFile file = new ZipFile(jar.toFile())) {
      for (ZipEntry entry : Collections.list(file.entries())) {
        String name = entry.getName().replace('/', '.');
        if (name.endsWith(".class") && !name.contains("-info")) {
          Class<?> type =
              Class.forName(name.replace(".class", ""), false, Cuda.class.getClassLoader());
          if (exported.contains(type.getPackageName()) && isPublic(type)) {
            addType(type);
          }
        }
      }
    }
  }

  private static boolean isPublic(Class<?> type) {
    return type == null
        || (Modifier.isPublic(type.getModifiers()) && isPublic(type.getEnclosingClass()));
  }

  private void addType(Class<?> type) throws IllegalAccessException {
    String name = type.getName();
    facts.add(name + (type.isInterface() ? " is an interface" : " is a class"));
    if (!Modifier.isAbstract(type.getModifiers())) {
      facts.add(name + " is not abstract");
    }
    if (isOpen(type)) {
      long toWrite =
          List.of(type.getMethods()).stream()
              .filter(it -> Modifier.isAbstract(it.getModifiers()))
              .count();
      facts.add(name + " can be extended by writing " + toWrite + " methods");
    }
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      addMember(
          type, constructor, "<init>" + descriptor(void.class, constructor.getParameterTypes()));
    }
    addInherited(type, type);
  }

  /** A member counts for each type that has it, so it may move to a superclass. */
  private void addInherited(Class<?> type, Class<?> from) throws IllegalAccessException {
    if (from == null || from == Object.class) {
      return;
    }
    if (from != type && Modifier.isPublic(from.getModifiers())) {
      facts.add(type.getName() + " extends " + from.getName());
    }
    if (from.getClassLoader() == type.getClassLoader()) {
      for (Method method : from.getDeclaredMethods()) {
        String signature = descriptor(method.getReturnType(), method.getParameterTypes());
        addMember(type, method, method.getName() + signature);
      }
      for (Field field : from.getDeclaredFields()) {
        addMember(
            type, field, field.getName() + ":" + field.getType().descriptorString() + value(field));
      }
    }
    addInherited(type, from.getSuperclass());
    for (Class<?> implemented : from.getInterfaces()) {
      addInherited(type, implemented);
    }
  }

  /** A program holds its own copy of each constant. */
  private static String value(Field field) throws IllegalAccessException {
    int constant = Modifier.PUBLIC | Modifier.STATIC | Modifier.FINAL;
    boolean isCopied =
        (field.getModifiers() & constant) == constant && field.getType().isPrimitive();
    return isCopied ? " = " + field.get(null) : "";
  }

  private void addMember(Class<?> type, Member member, String signature) {
    int modifiers = member.getModifiers();
    boolean isReachable =
        Modifier.isPublic(modifiers) || (Modifier.isProtected(modifiers) && isOpen(type));
    // Neither Object's methods can be lost, nor a type that is not exported be named.
    if (isReachable && !signature.matches("(toString|hashCode|equals)\\(.*|.*cudajvm/internal.*")) {
      String fact = type.getName() + (Modifier.isStatic(modifiers) ? " static " : " ") + signature;
      facts.add(fact);
      if (isOpen(type) && member instanceof Method && !Modifier.isFinal(modifiers)) {
        facts.add(fact + " can be overridden");
      }
    }
  }

  /** Whether a program can extend it. */
  private static boolean isOpen(Class<?> type) {
    boolean hasConstructor = type.isInterface() || type.getConstructors().length > 0;
    return hasConstructor && !type.isSealed() && !Modifier.isFinal(type.getModifiers());
  }

  private static String descriptor(Class<?> result, Class<?>[] parameters) {
    return MethodType.methodType(result, parameters).toMethodDescriptorString();
  }
}
