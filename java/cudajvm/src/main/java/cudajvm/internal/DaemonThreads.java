package cudajvm.internal;

import java.util.concurrent.ThreadFactory;

/** Makes threads that keep neither the JVM nor their creator's class loader alive. */
public record DaemonThreads(String name) implements ThreadFactory {
  @Override
  public Thread newThread(Runnable work) {
    return Privileged.get(() -> daemon(work));
  }

  private Thread daemon(Runnable work) {
    Thread thread = new Thread(null, work, name, 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(DaemonThreads.class.getClassLoader());
    return thread;
  }
}
