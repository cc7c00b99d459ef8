package cudajvm.compute.internal.run;

import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.translate.Range;
import cudajvm.compute.internal.translate.Translation;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The translations of one class of bodies for one kind of range. There are several only if its
 * bodies capture objects of different classes.
 */
public final class Programs {
  private static final ClassValue<List<Programs>> BY_RANGE =
      new ClassValue<>() {
        @Override
        protected List<Programs> computeValue(Class<?> type) {
          List<Programs> all = new ArrayList<>();
          for (Range range : Range.values()) {
            all.add(new Programs(range));
          }
          return all;
        }
      };

  /** A program is kept by the class that can be unloaded first, of all those that it refers to. */
  private static final ClassValue<Set<Program>> KEPT =
      new ClassValue<>() {
        @Override
        protected Set<Program> computeValue(Class<?> type) {
          return ConcurrentHashMap.newKeySet();
        }
      };

  static {
    WarmUp.CLASS_FILES.start();
    WarmUp.TRANSLATION.start();
  }

  private final Range range;
  private final List<WeakReference<Program>> known = new CopyOnWriteArrayList<>();

  /** Held while translating. It guards {@link #changingTables}. */
  private final ReentrantLock lock = new ReentrantLock();

  /** A field would keep its class, so each is named by {@link Field#toString}. */
  private final Set<String> changingTables = new HashSet<>();

  private Programs(Range range) {
    this.range = range;
  }

  /** Reads what a body has captured, and translates it unless that is done. */
  public static Call prepare(Object body, Range range) {
    return prepare(body, body.getClass(), range);
  }

  /** The same for a pipeline's kernel, whose class is shared by too many to look through. */
  @SuppressWarnings("EnumOrdinal") // The list is made in that order.
  public static Call prepare(Object body, Class<?> key, Range range) {
    Programs programs = BY_RANGE.get(key).get(range.ordinal());
    Call call = programs.find(body);
    return call != null && call.isUpToDate() ? call : programs.translate(body);
  }

  private @Nullable Call find(Object body) {
    for (WeakReference<Program> reference : known) {
      Program program = reference.get();
      @Nullable Object[] values = program == null ? null : program.kernel.read(body);
      if (program != null && values != null) {
        return new Call(program, values);
      }
    }
    return null;
  }

  private Call translate(Object body) {
    lock.lock();
    try {
      while (true) {
        Call call = find(body);
        if (call == null) {
          Program program = new Program(Translation.translate(body, range, changingTables));
          KEPT.get(keeperOf(program, body)).add(program);
          known.removeIf(it -> it.refersTo(null));
          known.add(new WeakReference<>(program));
        } else if (call.isUpToDate()) {
          return call;
        } else {
          call.changingTables().forEach(field -> changingTables.add(field.toString()));
          KEPT.get(keeperOf(call.program(), body)).remove(call.program());
          known.removeIf(it -> it.refersTo(call.program()));
        }
      }
    } finally {
      lock.unlock();
    }
  }

  private static Class<?> keeperOf(Program program, Object body) {
    Class<?> keeper = body.getClass();
    for (Class<?> other : program.kernel.classes()) {
      if (!ClassFiles.isOfJdk(other)
          && !outlives(other.getClassLoader(), keeper.getClassLoader())) {
        keeper = other;
      }
    }
    return keeper;
  }

  /** Whether a loader is the other or one of its parents. */
  private static boolean outlives(ClassLoader loader, @Nullable ClassLoader other) {
    return other != null && (loader.equals(other) || outlives(loader, other.getParent()));
  }
}
