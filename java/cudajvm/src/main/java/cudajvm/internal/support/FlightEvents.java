package cudajvm.internal.support;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Threshold;

/** The classes behind {@link Flight}, which need the module jdk.jfr. */
final class FlightEvents {
  private FlightEvents() {}

  @Category("CUDA")
  abstract static class Timed extends Event implements Flight.Span {
    @Override
    public void close() {
      commit();
    }
  }

  private static Flight.Span begun(Timed event) {
    event.begin();
    return event;
  }

  @Name("cudajvm.Compile")
  @Label("Compile")
  @Description("Compiling source that the cache did not have")
  static final class Compile extends Timed {
    @Label("Source")
    String source = "";

    @Label("Target")
    String target = "";
  }

  static Flight.Span compile(String source, String target) {
    Compile event = new Compile();
    event.source = source;
    event.target = target;
    return begun(event);
  }

  @Name("cudajvm.Load")
  @Label("Load")
  @Description("Loading a module")
  static final class Load extends Timed {
    @Label("Device")
    int device;

    @Label("Image Size")
    @DataAmount
    long bytes;
  }

  static Flight.Span load(int device, long bytes) {
    Load event = new Load();
    event.device = device;
    event.bytes = bytes;
    return begun(event);
  }

  @Name("cudajvm.Link")
  @Label("Link")
  @Description("A linker at work")
  static final class Link extends Timed {
    @Label("Linker")
    String linker = "";
  }

  static Flight.Span link(String linker) {
    Link event = new Link();
    event.linker = linker;
    return begun(event);
  }

  @Name("cudajvm.Allocation")
  @Label("Allocation")
  @Description("Allocating or pinning memory")
  @Threshold("1 ms")
  static final class Allocation extends Timed {
    @Label("Device")
    int device;

    @Label("Kind")
    String kind = "";

    @Label("Size")
    @DataAmount
    long bytes;
  }

  static Flight.Span allocation(int device, String kind, long bytes) {
    Allocation event = new Allocation();
    event.device = device;
    event.kind = kind;
    event.bytes = bytes;
    return begun(event);
  }

  @Name("cudajvm.Copy")
  @Label("Copy")
  @Description("A copy, or the queueing of one")
  @Threshold("1 ms")
  static final class Copy extends Timed {
    @Label("Device")
    int device;

    @Label("Route")
    String route = "";

    @Label("Size")
    @DataAmount
    long bytes;
  }

  static Flight.Span copy(int device, String route, long bytes) {
    Copy event = new Copy();
    event.device = device;
    event.route = route;
    event.bytes = bytes;
    return begun(event);
  }

  @Name("cudajvm.Wait")
  @Label("Wait")
  @Description("Waiting for a stream, an event or the device")
  @Threshold("1 ms")
  static final class Wait extends Timed {
    @Label("Device")
    int device;

    @Label("Subject")
    String subject = "";
  }

  static Flight.Span waiting(int device, String subject) {
    Wait event = new Wait();
    event.device = device;
    event.subject = subject;
    return begun(event);
  }

  @Name("cudajvm.Range")
  @Label("Range")
  @Description("A range that the program has named with CudaProfiler")
  static final class Range extends Timed {
    @Label("Name")
    String name = "";
  }

  static Flight.Span range(String name) {
    Range event = new Range();
    event.name = name;
    return begun(event);
  }
}
