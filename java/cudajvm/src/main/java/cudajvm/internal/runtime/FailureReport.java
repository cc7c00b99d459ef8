package cudajvm.internal.runtime;

import cudajvm.CudaCall;

/**
 * What the launches of one call need to leave a failure in the {@link FailureTable}. They share a
 * key, so only the lowest position that fails in any of them is thrown.
 */
public record FailureReport(
    FailureTable table, long key, FailureSource source, KernelFailures.Place place) {
  private static final KernelFailures.Place IN_GRAPH =
      new KernelFailures.Place(KernelFailures.IN_GRAPH, 0, 0);

  /** For launches that are about to be queued. */
  public static FailureReport queued(
      FailureTable table, FailureSource source, Handle stream, long timeline) {
    KernelFailures.Place place = KernelFailures.takePlace(stream, timeline);
    return new FailureReport(table, KernelFailures.newKey(), source, place);
  }

  /** For the nodes of a graph, which keep a copy of the source. */
  public static FailureReport captured(FailureTable table, FailureSource source) {
    FailureSource own = FailureSource.of(table.device(), source.exceptionOf);
    return new FailureReport(table, KernelFailures.newKey(), own, IN_GRAPH);
  }

  /** For launches whose caller waits for them, and checks their key. */
  public static FailureReport blocking(FailureTable table, FailureSource source) {
    long thread = Thread.currentThread().getId();
    KernelFailures.Place place = new KernelFailures.Place(KernelFailures.BLOCKING, 0, thread);
    return new FailureReport(table, KernelFailures.newKey(), source, place);
  }

  /** Adds a kernel's last seven arguments. */
  public CudaCall addTo(CudaCall call) {
    CudaCall begun = call.with(table.entries).with(table.records).with(key);
    return (place.timeline() == KernelFailures.IN_GRAPH
            ? begun.with(source)
            : begun.with(source.id))
        .with(place.timeline())
        .with(place.epoch())
        .with(place.thread());
  }
}
