package cudajvm.graph;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaBuffer;
import cudajvm.CudaEvent;
import cudajvm.CudaFunction;
import cudajvm.CudaStream;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Captures that reach into a graph that exists, or across the caller's streams. */
class AddCapturedTest extends GraphTest {
  @Test
  @OnGpu
  void aLoopsBodyIsStreamCode() {
    CudaFunction append = compiled("append");
    CudaFunction countDown = compiled("countDown");
    CudaBuffer left = allocate(4);
    CudaCondition again = graph.createCondition(1);
    CudaGraphBody body = bodyOf(graph.addWhile(again, graph.add(CudaOperation.fillInt(left, 3))));
    body.addCaptured(
        stream,
        capture -> {
          countDown.launch(ONE.on(capture.fork()), again, left);
          append.launch(ONE.on(stream), cell, 1);
          append.launch(ONE.on(stream), cell, 2);
        });
    assertEquals(List.of(3, 1), List.of(body.getNodes().size(), body.getEdges().size()));
    run(graph);
    assertEquals(121_212, take());
  }

  @Test
  @OnBoth
  void theNodesThatWereThereStay() {
    var first = graph.add(CudaOperation.empty());
    graph.add(CudaOperation.empty(), first);
    graph.addCaptured(
        stream,
        capture -> {
          cell.on(stream).fillInt(1);
          cell.on(stream).fillInt(2);
          assertThrows(IllegalStateException.class, () -> graph.remove(first));
        });
    assertEquals(Set.of("0>1", "2>3"), edgesOf(graph));
  }

  @Test
  @OnBoth
  void codeThatThrowsLeavesAGraphThatCanOnlyBeClosed() {
    CudaGraphBody body = bodyOf(graph.addIf(graph.createCondition(1)));
    assertThrows(
        ArithmeticException.class,
        () ->
            body.addCaptured(
                stream,
                capture -> {
                  cell.on(stream).fillInt(1);
                  throw new ArithmeticException();
                }));
    assertFails(IllegalStateException.class, graph::instantiate, "A capture into the graph failed");
    cell.on(stream).fillInt(3);
    assertEquals(3, take());
  }

  @Test
  @OnBoth
  void aBodyRefusesWhatItCannotHold() {
    CudaGraphBody body = bodyOf(graph.addIf(graph.createCondition(1)));
    assertThrows(
        IllegalArgumentException.class,
        () -> body.addCaptured(stream, capture -> stream.addCallback(() -> {})));
  }

  @Test
  @OnBoth
  void aStreamJoinsByWaitingForAnEventAndIsItsOwnAgainAfterwards() {
    captureAcrossStreams();
  }

  @Test
  @OnGpu
  void theJoinedStreamsWorkRunsInItsPlace() {
    run(captureAcrossStreams());
    assertEquals(2, take());
  }

  /** Checks the graph's edges, and that the second stream has run nothing. */
  private CudaGraph captureAcrossStreams() {
    CudaStream side = nonBlocking();
    CudaEvent event = keep(CudaEvent.createWithoutTiming(gpu));
    CudaBuffer other = keep(CudaBuffer.of(gpu, new int[1]));
    CudaGraph diamond =
        keep(
            CudaGraph.capture(
                stream,
                capture -> {
                  cell.on(stream).fillInt(1);
                  event.record(stream);
                  side.waitFor(event);
                  other.on(side).fillInt(2);
                  cell.on(stream).fillInt(3);
                  event.record(side);
                  stream.waitFor(event);
                  cell.on(stream).queueCopyFrom(other.on(stream));
                }));
    assertEquals(Set.of("0>1", "0>2", "1>3", "2>3"), edgesOf(diamond));
    assertEquals(0, ints(other.on(side))[0]);
    return diamond;
  }
}
