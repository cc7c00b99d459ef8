package cudajvm;

import static cudajvm.testing.Checks.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Completion;
import cudajvm.internal.runtime.Completions;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The threads that complete futures. */
@OnBoth
class CompletionThreadsTest extends DeviceTest {
  private final CudaStream stream = nonBlocking();
  private final Blocker blocker = blockerFor(stream);
  private final CudaInts buffer = keep(CudaInts.zeros(stream, 1 << 18)).on(stream);

  /** Makes futures that all become ready at once, and returns their values. */
  private <T> List<T> allAtOnce(int count, IntFunction<CompletableFuture<T>> future)
      throws Exception {
    // The first staged copy pins memory, which waits for the device.
    buffer.toArrayAsync().join();
    blocker.start();
    List<CompletableFuture<T>> futures = IntStream.range(0, count).mapToObj(future).toList();
    blocker.release();
    CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new)).get(60, SECONDS);
    return futures.stream().map(CompletableFuture::join).toList();
  }

  @ParameterizedTest
  @ValueSource(ints = {16, 1 << 18})
  void manyFuturesShareThreads(int length) throws Exception {
    buffer.fill(6);
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    List<Integer> lasts =
        allAtOnce(
            200,
            i ->
                buffer
                    .slice(0, length)
                    .toArrayAsync()
                    .thenApply(
                        values -> {
                          threads.add(Thread.currentThread());
                          return values[length - 1];
                        }));
    assertEquals(Set.of(6), Set.copyOf(lasts));
    assertTrue(threads.size() < 50, threads.size() + " threads");
  }

  /** So many would fill the stream's queue behind a kernel that waits for the test. */
  @ParameterizedTest
  @ValueSource(ints = {2000, 20_000})
  void thousandsOfFuturesShareThreads(int count) throws Exception {
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    Thread caller = Thread.currentThread();
    CudaFunction putLater = kernel("putLater");
    buffer.fill(6);
    putLater.launch(ONE.on(stream), buffer, 6, 200);
    List<CompletableFuture<Integer>> futures =
        Stream.generate(
                () ->
                    buffer
                        .slice(0, 16)
                        .toArrayAsync()
                        .thenApply(
                            values -> {
                              threads.add(Thread.currentThread());
                              return values[15];
                            }))
            .limit(count)
            .toList();
    assertEquals(
        Set.of(6), futures.stream().map(CompletableFuture::join).collect(Collectors.toSet()));
    threads.remove(caller);
    assertTrue(threads.size() < 50, threads.size() + " threads");
  }

  @Test
  void anyNumberOfDependentsMayWaitForOneAnother() throws Exception {
    Phaser all = new Phaser(40);
    List<Integer> phases =
        allAtOnce(
            40,
            i ->
                (i % 2 == 0 ? buffer : buffer.slice(0, 1))
                    .toArrayAsync()
                    .thenApply(values -> all.arriveAndAwaitAdvance()));
    assertEquals(Set.of(1), Set.copyOf(phases));
  }

  @Test
  void noDependentInheritsAnInterrupt() throws Exception {
    List<Boolean> interrupted =
        allAtOnce(
            100,
            i ->
                stream
                    .whenDone()
                    .thenApply(
                        none -> {
                          boolean was = Thread.currentThread().isInterrupted();
                          Thread.currentThread().interrupt();
                          return was;
                        }));
    assertFalse(interrupted.contains(true));
  }

  @Test
  void fourSlowFetchesRunAtOnceAndAQuickOnePassesThem() throws Exception {
    Semaphore mayEnd = new Semaphore(0);
    AtomicInteger begun = new AtomicInteger();
    class Slow extends Completion<Integer> {
      Slow() {
        super(FailureScope.NOTHING);
      }

      @Override
      protected boolean isSlow() {
        return true;
      }

      @Override
      protected Integer fetch() {
        int turn = begun.incrementAndGet();
        mayEnd.acquireUninterruptibly();
        return turn;
      }
    }
    List<CompletableFuture<Integer>> slow =
        IntStream.range(0, 10)
            .mapToObj(
                i ->
                    Completions.after(
                        () -> Native.streamWhenDone(Internals.handleOf(stream).id()), new Slow()))
            .toList();
    try {
      eventually("four have begun", () -> begun.get() >= 4);
      assertEquals(1, buffer.slice(0, 1).toArrayAsync().get(30, SECONDS).length);
      assertEquals(4, begun.get());
    } finally {
      mayEnd.release(slow.size());
    }
    assertEquals(55, slow.stream().mapToInt(CompletableFuture::join).sum());
  }
}
