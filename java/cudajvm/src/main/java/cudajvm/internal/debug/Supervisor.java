package cudajvm.internal.debug;

import cudajvm.internal.jni.DeviceFault;
import cudajvm.internal.jni.Handle;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.Waits;
import cudajvm.internal.support.Debug;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Runs a device's launches one at a time, and waits for each. So a fault, or a change to any guard,
 * has only one possible cause.
 */
public final class Supervisor {
  /** With more buffers than this, a kernel is followed only by the check of its own arguments. */
  private static final int FEW = 16;

  private static final Map<Integer, Supervisor> ALL = new ConcurrentHashMap<>();

  private final ReentrantLock turn = new ReentrantLock(true);

  /** That of the launch which faulted. Guarded by the lock. */
  private Debug.@Nullable Period culprit;

  private Supervisor() {}

  private static Supervisor of(int device) {
    return ALL.computeIfAbsent(device, unused -> new Supervisor());
  }

  /** {@code arguments} has the name by which the user knows each owner. */
  public static void runKernel(
      Handle stream, String description, Map<Handle, String> arguments, Runnable launch) {
    of(stream.device())
        .run(
            stream,
            description,
            launch,
            () -> {
              List<Guard> others = new ArrayList<>(Guard.allOn(stream.device()));
              arguments.forEach(
                  (owner, name) -> {
                    Guard guard = Guard.of(owner);
                    if (guard != null) {
                      others.remove(guard);
                      guard.check(description, name);
                    }
                  });
              if (others.size() <= FEW) {
                others.forEach(it -> it.check(description, null));
              }
            });
  }

  /** Checks all buffers of the device afterwards, and then runs the graph's own check. */
  public static void runGraph(Handle stream, String description, Runnable launch, Runnable check) {
    of(stream.device())
        .run(
            stream,
            description,
            launch,
            () -> {
              Guard.allOn(stream.device()).forEach(it -> it.check(description, null));
              check.run();
            });
  }

  /** For work that another library has queued. That is user code, so it does not take a turn. */
  public static void awaitForeign(Handle stream, Collection<Handle> owners) {
    Waits.await(Native.streamEarlierWork(stream.id(), "run another library's work"));
    owners.stream()
        .map(Guard::of)
        .filter(Objects::nonNull)
        .forEach(it -> it.check("Another library's work", null));
  }

  private void run(Handle stream, String description, Runnable launch, Runnable check) {
    Native.requireSpareStack();
    // Another thread may close the stream once the launch is on it.
    long held = Native.share(stream.id());
    try {
      // A stream may be held up for long, and must not hold up the others meanwhile.
      Waits.await(Native.streamEarlierWork(held, "begin " + description));
      turn.lock();
      try {
        runInTurn(stream.device(), held, "run " + description, launch);
        check.run();
      } finally {
        turn.unlock();
      }
    } finally {
      Native.discard(held);
    }
  }

  private void runInTurn(int device, long stream, String attempt, Runnable launch) {
    Native.deviceCheckForFault(device);
    Native.deviceSetRunning(device, attempt);
    try {
      launch.run();
      Waits.await(Native.streamEarlierWork(stream, attempt));
    } catch (RuntimeException e) {
      if (e instanceof DeviceFault) {
        culprit = Debug.current();
      }
      throw e;
    } finally {
      Native.deviceSetRunning(device, null);
    }
  }

  /** Whether a launch of another period is known to have faulted the device. */
  public static boolean blamesAnother(int device, Debug.Period period) {
    Supervisor supervisor = of(device);
    supervisor.turn.lock();
    try {
      return supervisor.culprit != null && !supervisor.culprit.equals(period);
    } finally {
      supervisor.turn.unlock();
    }
  }
}
