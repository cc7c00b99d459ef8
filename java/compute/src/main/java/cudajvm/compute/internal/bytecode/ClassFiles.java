package cudajvm.compute.internal.bytecode;

import static org.objectweb.asm.Opcodes.ACC_ABSTRACT;
import static org.objectweb.asm.Opcodes.ACC_PRIVATE;
import static org.objectweb.asm.Opcodes.ACC_STATIC;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;

/** The class files that one translation has read. Nothing outlasts it, so no loader is kept. */
public final class ClassFiles {
  private static final int VERSION_OFFSET = 6;

  private final Map<Class<?>, ClassFile> files = new HashMap<>();

  private static final class ClassFile {
    final ClassReader reader;

    /** By name and descriptor. */
    final Map<String, Optional<Code>> methods = new HashMap<>();

    ClassFile(byte[] bytes) {
      // ASM refuses versions newer than itself. An instruction that it does not know still fails.
      ByteBuffer.wrap(bytes).putShort(VERSION_OFFSET, (short) Opcodes.V17);
      reader = new ClassReader(bytes);
    }
  }

  /** A class's file as its loader has it now. */
  public static byte[] bytesOf(Class<?> type) {
    try (InputStream file = type.getResourceAsStream("/" + Type.getInternalName(type) + ".class")) {
      if (file == null) {
        throw new Unsupported(
            "code of " + type.getName() + ", since its class loader gives no class file for it",
            "Put the class in a jar or a folder, or have the loader offer it as a resource");
      }
      return file.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException("Could not read the class file of " + type.getName(), e);
    }
  }

  /**
   * Loads a class by its internal name as code of the referrer would, and does not initialize it.
   */
  public static Class<?> load(String name, Class<?> referrer) {
    try {
      return Class.forName(name.replace('/', '.'), false, referrer.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new NoClassDefFoundError(name);
    }
  }

  /** The classes whose files have been read. */
  public Set<Class<?>> classes() {
    return files.keySet();
  }

  private ClassFile fileOf(Class<?> type) {
    ClassFile file = files.get(type);
    if (file == null) {
      file = new ClassFile(bytesOf(type));
      files.put(type, file);
    }
    return file;
  }

  /** Parses the methods of this name and descriptor, or with null all methods. */
  ClassNode parse(Class<?> type, @Nullable String wanted) {
    ClassNode node =
        new ClassNode(Opcodes.ASM9) {
          @Override
          public @Nullable MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] exceptions) {
            return wanted == null || wanted.equals(name + descriptor)
                ? super.visitMethod(access, name, descriptor, signature, exceptions)
                : null;
          }
        };
    try {
      fileOf(type).reader.accept(node, ClassReader.SKIP_FRAMES);
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new Unsupported(
          "code of "
              + type.getName()
              + ", whose class file has bytecode that cudajvm does not know",
          "Compile it for an earlier release of Java, or update cudajvm");
    }
    return node;
  }

  private @Nullable Code declared(Class<?> type, String method) {
    Map<String, Optional<Code>> methods = fileOf(type).methods;
    Optional<Code> known = methods.get(method);
    if (known == null) {
      ClassNode node = parse(type, method);
      known =
          node.methods.isEmpty()
              ? Optional.empty()
              : Optional.of(new Code(type, node.sourceFile, node.methods.get(0)));
      methods.put(method, known);
    }
    return known.orElse(null);
  }

  /** The method that a class has by this name and descriptor: its own, or one that it inherits. */
  public Code find(Class<?> type, String name, String descriptor) {
    String method = name + descriptor;
    Set<Class<?>> interfaces = new LinkedHashSet<>();
    for (Class<?> at = type; at != null; at = at.getSuperclass()) {
      Code own = at.isHidden() ? null : declared(at, method);
      if (own != null) {
        return own;
      }
      addInterfaces(at, interfaces);
    }
    Code best = null;
    for (Class<?> candidate : interfaces) {
      Code own = declared(candidate, method);
      if (own != null && !own.has(ACC_STATIC | ACC_PRIVATE) && (best == null || wins(own, best))) {
        best = own;
      }
    }
    if (best == null && type.isInterface()) {
      return find(Object.class, name, descriptor);
    } else if (best == null) {
      throw new NoSuchMethodError(type.getName() + "." + method);
    }
    return best;
  }

  /** Of two interfaces' methods, the more specific one counts, and else the one with a body. */
  private static boolean wins(Code method, Code other) {
    return other.owner.isAssignableFrom(method.owner)
        || (other.has(ACC_ABSTRACT) && !method.owner.isAssignableFrom(other.owner));
  }

  private static void addInterfaces(Class<?> type, Set<Class<?>> found) {
    for (Class<?> direct : type.getInterfaces()) {
      if (found.add(direct)) {
        addInterfaces(direct, found);
      }
    }
  }

  /** The field that a class has by this name: its own, or one that it inherits. */
  public static Field field(Class<?> type, String name) {
    Set<Class<?>> owners = new LinkedHashSet<>();
    for (Class<?> at = type; at != null; at = at.getSuperclass()) {
      owners.add(at);
      addInterfaces(at, owners);
    }
    for (Class<?> owner : owners) {
      for (Field field : owner.getDeclaredFields()) {
        if (field.getName().equals(name)) {
          return field;
        }
      }
    }
    throw new NoSuchFieldError(type.getName() + "." + name);
  }

  /** Lets reflection use a member, or says how its module could allow that. */
  public static <T extends AccessibleObject & Member> T open(T member) {
    if (member.trySetAccessible()) {
      return member;
    }
    Class<?> owner = member.getDeclaringClass();
    String own = ClassFiles.class.getModule().isNamed() ? " to cudajvm.compute" : "";
    throw new Unsupported(
        "code that needs "
            + owner.getName()
            + "."
            + member.getName()
            + ", which cudajvm cannot read",
        isOfJdk(owner)
            ? "Write a lambda or a method of your own in place of the JDK's"
            : "Add `opens " + owner.getPackageName() + own + ";` to the " + owner.getModule());
  }

  public static boolean isOfJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader.equals(ClassLoader.getPlatformClassLoader());
  }
}
