package cudajvm.compute.internal.bytecode;

import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.PUTFIELD;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.TypeInsnNode;

/** One method's bytecode. */
public final class Code {
  public final Class<?> owner;
  public final MethodNode method;
  private final @Nullable String file;
  private @Nullable List<Block> blocks;

  Code(Class<?> owner, @Nullable String file, MethodNode method) {
    this.owner = owner;
    this.file = file;
    this.method = method;
  }

  /** Whether it has any of these access flags. */
  public boolean has(int flags) {
    return (method.access & flags) != 0;
  }

  /** The blocks that can be reached without an exception, in reverse postorder. */
  public List<Block> blocks() {
    if (blocks == null) {
      blocks = Block.allOf(method);
    }
    return blocks;
  }

  /** The source file's path below its root, as a profiler looks for it. */
  public String path() {
    String folder = owner.getPackageName().replace('.', '/');
    return (folder.isEmpty() ? "" : folder + "/") + (file != null ? file : owner.getSimpleName());
  }

  public StackTraceElement frameAt(int line) {
    return new StackTraceElement(
        null, owner.getModule().getName(), null, owner.getName(), method.name, file, line);
  }

  /**
   * Whether a {@code catch} or a {@code finally} that the programmer wrote covers an instruction.
   */
  public boolean isCaught(AbstractInsnNode instruction) {
    for (TryCatchBlockNode handler : method.tryCatchBlocks) {
      int at = method.instructions.indexOf(instruction);
      if (method.instructions.indexOf(handler.start) <= at
          && at < method.instructions.indexOf(handler.end)
          && !isOfRecordPattern(handler)) {
        return true;
      }
    }
    return false;
  }

  /** A record pattern wraps what an accessor throws in a MatchException. */
  private static boolean isOfRecordPattern(TryCatchBlockNode handler) {
    AbstractInsnNode first = next(handler.handler);
    return (first.getOpcode() == ASTORE ? next(first) : first) instanceof TypeInsnNode made
        && made.desc.equals("java/lang/MatchException");
  }

  /** The next instruction, leaving out labels and line numbers. There is one. */
  public static AbstractInsnNode next(AbstractInsnNode after) {
    AbstractInsnNode next = after.getNext();
    while (next.getOpcode() < 0) {
      next = next.getNext();
    }
    return next;
  }

  /** How many instructions store to a field of this name. */
  public int storesTo(String field) {
    int count = 0;
    for (AbstractInsnNode instruction : method.instructions) {
      if (instruction.getOpcode() == PUTFIELD && ((FieldInsnNode) instruction).name.equals(field)) {
        count++;
      }
    }
    return count;
  }
}
