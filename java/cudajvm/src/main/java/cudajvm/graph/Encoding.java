package cudajvm.graph;

import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.Box;
import cudajvm.internal.Callback;
import cudajvm.internal.Handle;
import cudajvm.internal.LaunchFrame;
import cudajvm.internal.Ordering;
import cudajvm.internal.Peers;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An operation as entries take it: its kind's code, and then what each case below lists. The
 * bridge's natives/graph.rs reads the same layout. Closing gives up what was made for the call.
 */
record Encoding(LongBuffer numbers, Footprint footprint, @Nullable Handle temporary)
    implements AutoCloseable {
  static Region regionOf(CudaMemory memory) {
    return (Region) Seam.coreOf(memory);
  }

  static Encoding plain(Kind kind, long... values) {
    return new Encoding(join(kind, values), Footprint.of(kind), null);
  }

  /** Must not be called with a graph's lock held, since it takes that of a child, and may wait. */
  static Encoding of(CudaOperation operation, Handle graph) {
    if (operation instanceof CudaOperation.Launch launch) {
      return launch(launch, graph);
    } else if (operation instanceof CudaOperation.Copy copy) {
      Region from = regionOf(copy.getSource());
      long[] extent = {from.size(), 1, 1};
      return copy(linear(from), linear(regionOf(copy.getTarget())), extent, graph);
    } else if (operation instanceof CudaOperation.BoxCopy copy) {
      Box box = (Box) Seam.coreOf(copy.getCopy());
      return copy(box.from(), box.to(), box.extent(), graph);
    } else if (operation instanceof CudaOperation.Fill fill) {
      return fill(fill, graph);
    } else if (operation instanceof CudaOperation.Host host) {
      return Callback.hostFunction(
          graph.device(),
          host.getAction(),
          function ->
              new Encoding(join(Kind.HOST, function.id()), Footprint.of(Kind.HOST), function));
    } else if (operation instanceof CudaOperation.Child child) {
      return child(child.getGraph(), graph);
    } else if (operation instanceof CudaOperation.Event event) {
      return event(event, graph);
    } else if (operation instanceof CudaOperation.Barrier barrier) {
      return plain(Kind.BARRIER, barrier.getScope().ordinal());
    } else if (operation.getKind() == Kind.EMPTY) {
      return plain(Kind.EMPTY);
    }
    throw new IllegalArgumentException(
        "This " + operation + " belongs to its node, and cannot be used for another");
  }

  private static Encoding launch(CudaOperation.Launch launch, Handle graph) {
    LaunchFrame frame = (LaunchFrame) Seam.coreOf(launch.prepared);
    frame.owner().requireDeviceOf(graph);
    frame.requireOpen();
    CudaDim blocks = launch.getGrid().getBlocks();
    if (blocks.x() == 0 || blocks.y() == 0 || blocks.z() == 0) {
      return plain(Kind.EMPTY);
    }
    return using(
        graph, frame.owners(), Kind.LAUNCH, new long[] {launch.getPriority()}, frame.toArray());
  }

  private static Box.End linear(Region region) {
    return Box.End.linear(region.owner(), region.address(), 0, 0);
  }

  private static Encoding copy(Box.End from, Box.End to, long[] extent, Handle graph) {
    List<Handle> owners = Stream.of(from.owner(), to.owner()).map(Objects::requireNonNull).toList();
    owners.forEach(owner -> owner.requireDeviceOf(graph));
    long[] ids = {from.ownerId(), to.ownerId()};
    return extent[0] == 0
        ? plain(Kind.EMPTY)
        : using(graph, owners, Kind.COPY, ids, from.numbers(), to.numbers(), extent);
  }

  private static Encoding fill(CudaOperation.Fill fill, Handle graph) {
    Region target = regionOf(fill.getTarget());
    target.owner().requireDeviceOf(graph);
    long count = (target.size() + fill.getStride() - 1) / fill.getStride();
    long[] values = {
      target.owner().id(),
      target.address(),
      fill.getValue(),
      fill.getWidth(),
      count,
      fill.getStride()
    };
    return count == 0
        ? plain(Kind.EMPTY)
        : using(graph, List.of(target.owner()), Kind.FILL, values);
  }

  private static Encoding event(CudaOperation.Event operation, Handle graph) {
    Handle event = Seam.handleOf(operation.getEvent());
    if (operation.getKind() == Kind.RECORD_EVENT) {
      event.requireDeviceOf(graph);
    }
    return plain(operation.getKind(), event.id());
  }

  /** Works on a copy, so that no thread ever holds the locks of two graphs that others know. */
  private static Encoding child(CudaGraph child, Handle graph) {
    Seam.handleOf(child).requireDeviceOf(graph);
    CudaGraph copy = child.copyFor("be a child");
    try {
      Footprint footprint = Footprint.ofChild(copy.getNodes());
      Rules.requireWithinLimits(footprint, 0);
      Handle handle = Seam.handleOf(copy);
      return new Encoding(join(Kind.CHILD, handle.id()), footprint, handle);
    } catch (RuntimeException | Error e) {
      try (copy) {
        throw e;
      }
    }
  }

  private static Encoding using(Handle graph, List<Handle> owners, Kind kind, long[]... parts) {
    Set<Handle> uses = new HashSet<>();
    Set<Integer> peers = new HashSet<>();
    for (Handle owner : owners) {
      Ordering.awaitAllocation(owner);
      if (owner.isInsideGraph()) {
        uses.add(owner);
      } else if (Peers.isOfPeer(owner, graph.device())) {
        peers.add(owner.device());
      }
    }
    long[] values = Arrays.stream(parts).flatMapToLong(Arrays::stream).toArray();
    return new Encoding(
        join(kind, values),
        new Footprint(kind, Set.copyOf(uses), Set.copyOf(peers), Footprint.Inside.NOTHING),
        null);
  }

  private static LongBuffer join(Kind kind, long... values) {
    return LongBuffer.allocate(1 + values.length).put(kind.code).put(values);
  }

  long[] toArray() {
    return numbers.array();
  }

  @Override
  public void close() {
    if (temporary != null) {
      temporary.close();
    }
  }
}
