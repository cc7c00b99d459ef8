package cudajvm.graph;

import cudajvm.CudaLaunch;
import cudajvm.CudaMemory;
import cudajvm.CudaStream;
import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.Backed;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Recorder;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import cudajvm.texture.CudaCopy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * Turns one thread's stream calls into nodes. The caller's streams and events never enter the
 * driver's capture: private ones stand in for them, so no other thread can disturb it.
 */
final class Capture extends Recorder {
  private static final int DISABLE_TIMING = 2;

  private final int device;
  private final CudaGraph graph;

  /** By the id of each stream whose work is taken, the driver's stream for it. Views share it. */
  private final Map<Long, Handle> streams = new HashMap<>();

  /** The first is the origin. */
  private final List<Handle> ownStreams = new ArrayList<>();

  /** By the caller's event, the one that stands in for it. */
  private final Map<Handle, Handle> events = new HashMap<>();

  /** The streams and events. */
  private final List<Handle> toClose = new ArrayList<>();

  /** By the owner of an allocation, the nodes that use it. */
  private final Map<Handle, List<CudaNode<?>>> users = new HashMap<>();

  private Capture(Handle graph) {
    device = graph.device();
    this.graph = new CudaGraph(graph, 0);
  }

  static CudaGraph run(Handle stream, Consumer<CudaCapture> body) {
    long captured = stream.id();
    int device = stream.device();
    return Opening.open(
        device,
        HandleKind.GRAPH,
        () -> Native.captureCreateGraph(device),
        handle -> {
          Capture capture = new Capture(handle);
          try {
            capture.fill(captured, body);
            return capture.graph;
          } catch (Throwable e) {
            try (capture.graph) {
              throw e;
            }
          }
        });
  }

  private void fill(long captured, Consumer<CudaCapture> body) {
    try {
      Handle origin = newStream();
      streams.put(captured, origin);
      Native.captureRun(graph.tree.handle.id(), origin.id(), () -> record(() -> runBody(body)));
    } finally {
      discardOwn();
    }
    survey();
  }

  /** It needs no heap and cannot fail. */
  @SuppressWarnings("ForEachIterable")
  private void discardOwn() {
    for (int i = 0; i < toClose.size(); i++) {
      toClose.get(i).discard();
    }
  }

  private void runBody(Consumer<CudaCapture> body) {
    body.accept(new CudaCapture(this));
    ownStreams.stream().skip(1).forEach(fork -> order(fork, ownStreams.get(0)));
  }

  /** Learns the edges, and the nodes of other libraries. */
  private void survey() {
    Tree tree = graph.tree;
    int[] survey = Native.captureSurvey(tree.handle.id());
    synchronized (tree) {
      int at = 1;
      for (; at <= survey[0]; at++) {
        int code = survey[at];
        // The driver's kind covers all batches of memory operations, not just barriers.
        Kind kind =
            Arrays.stream(Kind.values())
                .filter(it -> it.code == code && it != Kind.BARRIER)
                .findAny()
                .orElse(Kind.OTHER);
        graph.adopt(tree.nextNumber, new CudaOperation.Plain(kind), Footprint.of(kind));
      }
      for (; at < survey.length; at += 2) {
        CudaNode<?> from = Objects.requireNonNull(tree.nodes.get(survey[at]));
        Objects.requireNonNull(tree.nodes.get(survey[at + 1])).follow(from);
      }
    }
  }

  private Handle newStream() {
    Handle stream = open(HandleKind.STREAM, () -> Native.captureCreateStream(device));
    ownStreams.add(stream);
    streams.put(stream.id(), stream);
    return stream;
  }

  private Handle newEvent() {
    return open(HandleKind.EVENT, () -> Native.eventCreate(device, DISABLE_TIMING));
  }

  private Handle open(HandleKind kind, LongSupplier entry) {
    return Opening.open(
        device,
        kind,
        entry,
        handle -> {
          toClose.add(handle);
          return handle;
        });
  }

  private void order(Handle earlier, Handle later) {
    Handle mark = events.computeIfAbsent(earlier, key -> newEvent());
    Native.captureRecord(earlier.id(), mark.id());
    Native.captureWait(later.id(), mark.id());
  }

  /** The caller's share is apart from the capture's, so closing a fork early loses nothing. */
  private CudaStream lend(Handle stream) {
    return Seam.wrap(CudaStream.class, Handle.viewOf(stream));
  }

  private void requireRunning() {
    if (!equals(current())) {
      throw new IllegalStateException("A capture can be used only inside its body, on its thread");
    }
  }

  CudaStream origin() {
    requireRunning();
    return lend(ownStreams.get(0));
  }

  CudaStream fork() {
    requireRunning();
    Handle fork = newStream();
    order(ownStreams.get(0), fork);
    return lend(fork);
  }

  private Handle own(Handle stream) {
    requireRunning();
    Handle own = streams.get(stream.id());
    if (own == null) {
      throw new IllegalArgumentException("The stream is not one of this capture's; see fork");
    }
    return own;
  }

  private CudaGraphBody.Place endOf(Handle stream) {
    long own = own(stream).id();
    return (after, operation) -> Native.captureAdd(graph.tree.handle.id(), own, after, operation);
  }

  <T extends CudaOperation> CudaNode<T> add(Handle stream, T operation) {
    CudaNode<T> node = graph.add(endOf(stream), operation, List.of());
    node.footprint
        .uses()
        .forEach(used -> users.computeIfAbsent(used, key -> new ArrayList<>()).add(node));
    return node;
  }

  @Override
  protected boolean takes(Handle stream) {
    return streams.containsKey(stream.id());
  }

  @Override
  public boolean standsIn(Handle stream) {
    return !own(stream).hasId(stream.id());
  }

  @Override
  protected void follow(Handle later, Handle earlier) {
    if (!own(later).equals(own(earlier))) {
      order(own(earlier), own(later));
    }
  }

  @Override
  public void launch(Handle stream, Backed prepared) {
    CudaLaunch launch = (CudaLaunch) prepared;
    add(
        stream,
        CudaOperation.launch(
            launch.getFunction(), launch.getGrid(), launch.getArguments().toArray()));
  }

  @Override
  public void copyBox(Handle stream, Backed copy) {
    add(stream, CudaOperation.copy((CudaCopy) copy));
  }

  @Override
  public void copy(Region target, Region source) {
    add(target.stream(), new CudaOperation.Copy(view(source), view(target)));
  }

  @Override
  public void fill(Region target, long value, int width) {
    int low = (int) value;
    int high = (int) (value >>> Integer.SIZE);
    if (width < Long.BYTES) {
      int bits = (int) (value & ((1L << (Byte.SIZE * width)) - 1));
      add(target.stream(), new CudaOperation.Fill(view(target), bits, width, width));
    } else if (low == high) {
      add(target.stream(), CudaOperation.fillInt(view(target), low));
    } else {
      add(target.stream(), new CudaOperation.Fill(view(target), low, 4, 8));
      add(
          target.stream(),
          new CudaOperation.Fill(view(target.slice(4, target.size())), high, 4, 8));
    }
  }

  /** A view that stays usable after the capture's streams have closed. */
  private static CudaMemory view(Region region) {
    return Seam.wrap(CudaMemory.class, region.withoutStream());
  }

  @Override
  public void callback(Handle stream, Runnable action) {
    add(stream, CudaOperation.host(action));
  }

  @Override
  public void recordEvent(Handle stream, Handle event) {
    event.requireOpen();
    Native.captureRecord(own(stream).id(), events.computeIfAbsent(event, key -> newEvent()).id());
  }

  @Override
  public void waitFor(Handle stream, Handle event) {
    event.requireOpen();
    Handle mark = events.get(event);
    if (mark == null) {
      throw new IllegalStateException(
          "A wait for an event that was not recorded in this capture cannot be captured. To wait"
              + " for it in each launch, add CudaOperation.waitEvent");
    }
    Native.captureWait(own(stream).id(), mark.id());
  }

  @Override
  public Region allocate(Handle stream, long size) {
    Handle own = own(stream);
    CudaNode<CudaOperation.Allocation> node =
        graph.addAllocation(endOf(own), size, owner -> free(own, owner), List.of());
    return Encoding.regionOf(node.getOperation().getMemory());
  }

  /** Memory that is closed anywhere else lasts until the next launch. */
  private void free(Handle stream, Handle owner) {
    if (equals(current())) {
      graph.addFree(
          endOf(stream),
          Objects.requireNonNull(graph.tree.allocations.get(owner)),
          users.getOrDefault(owner, List.of()));
    }
  }
}
