package cudajvm;

import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A pointer in a record keeps its memory alive, and is read back as it was written. */
@OnBoth
class RecordPointersTest extends DeviceTest {
  record Span(CudaInts values) {}

  record Node(CudaMemory next) {}

  private final CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));

  private static List<Long> lengths(Span[] spans) {
    return Stream.of(spans).map(it -> it.values.getLength()).toList();
  }

  private Span[] slices() {
    CudaInts all = keep(CudaInts.zeros(gpu, 5));
    return Stream.of(all.slice(0, 2), all.slice(2, 2), all.slice(2, 5), all.slice(0, 1))
        .map(Span::new)
        .toArray(Span[]::new);
  }

  @Test
  void viewsOfOneAddressKeepTheirOwnLengths() {
    CudaRecords<Span> spans = keep(CudaRecords.of(gpu, slices()));
    CudaRecords<Span> copy = keep(CudaRecords.allocate(gpu, Span.class, 4));
    copy.copyFrom(spans);
    List<Long> written = List.of(2L, 0L, 3L, 1L);
    assertEquals(written, lengths(spans.toArray()));
    assertEquals(written, lengths(copy.toArray()));
    assertEquals(written, lengths(CudaRecords.view(spans.asBytes(), Span.class).toArray()));
    assertEquals(written.subList(1, 4), lengths(spans.slice(1).toArray()));
    CompletableFuture<Span[]> earlier = spans.toArrayAsync();
    spans.fill(spans.get(2));
    assertEquals(written, lengths(earlier.join()));
    assertEquals(List.of(3L, 3L, 3L, 3L), lengths(spans.toArray()));
  }

  @Test
  void aPointerThatWasMovedUnseenIsFoundByItsAddress() {
    Span[] written = slices();
    CudaRecords<Span> spans = keep(CudaRecords.of(gpu, new Span[] {written[0], written[2]}));
    long[] addresses = longs(spans.asBytes());
    spans.asBytes().copyFrom(new long[] {addresses[1], addresses[0]});
    assertEquals(List.of(3L, 2L), lengths(spans.toArray()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"overwritten", "closed", "copied first"})
  void aClosedBufferLivesUntilItsLastPointerIsGone(String end) {
    CudaRecords<Node> table = keep(CudaRecords.zeros(gpu, Node.class, 2));
    try (CudaBuffer buffer = pool.allocate(4)) {
      table.fill(new Node(buffer));
    }
    table.set(0, new Node(null));
    assertEquals(4, pool.getUsedBytes());
    if (end.equals("copied first")) {
      CudaRecords<Node> copy = keep(CudaRecords.allocate(gpu, Node.class, 2));
      copy.copyFrom(table);
      table.close();
      assertEquals(4, pool.getUsedBytes());
      copy.close();
    } else if (end.equals("closed")) {
      table.close();
    } else {
      table.set(1, new Node(null));
    }
    assertEquals(0, pool.getUsedBytes());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3000})
  void recordsThatPointToEachOtherAreFreedWithTheLast(int count) {
    List<CudaBuffer> ring = Stream.generate(() -> keep(pool.allocate(8))).limit(count).toList();
    for (int i = 0; i < count; i++) {
      CudaRecords.view(ring.get(i), Node.class).set(0, new Node(ring.get((i + 1) % count)));
    }
    for (CudaBuffer buffer : ring) {
      assertEquals(8L * count, pool.getUsedBytes());
      buffer.close();
    }
    assertEquals(0, pool.getUsedBytes());
  }

  @Test
  void aGraphsCopyOfRecordsKeepsWhatTheyPointTo() {
    CudaRecords<Node> source = keep(CudaRecords.zeros(gpu, Node.class, 1));
    CudaRecords<Node> target = keep(CudaRecords.zeros(gpu, Node.class, 1));
    try (CudaGraph graph = CudaGraph.capture(gpu, capture -> target.copyFrom(source));
        CudaExecutableGraph executable = graph.instantiate();
        CudaBuffer buffer = pool.allocate(4)) {
      source.set(0, new Node(buffer));
      executable.launch();
    }
    source.close();
    assertEquals(4, pool.getUsedBytes());
    target.close();
    assertEquals(0, pool.getUsedBytes());
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 10_000})
  void rewritingKeepsOnlyWhatTheTableHolds(int count) throws Exception {
    CudaInts all = keep(CudaInts.allocate(gpu, 100L * count));
    CudaRecords<Span> table = keep(CudaRecords.allocate(gpu, Span.class, count));
    List<WeakReference<CudaInts>> former = new ArrayList<>();
    for (int round = 0; round < 100; round++) {
      long first = (long) round * count;
      Span[] spans =
          LongStream.range(first, first + count)
              .mapToObj(at -> new Span(all.slice(at, at + 1)))
              .toArray(Span[]::new);
      table.copyFrom(spans);
      former.add(new WeakReference<>(spans[round].values));
    }
    Checks.eventually(
        "only the last round's views are kept",
        () -> {
          System.gc();
          return former.stream().filter(it -> it.get() != null).count() == 1;
        });
  }
}
