package cudajvm;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaCondition;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaGraphOptions;
import cudajvm.graph.CudaNode;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaMipmappedArray;
import cudajvm.texture.CudaPitchedBuffer;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaSurface;
import cudajvm.texture.CudaTexture;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** One usable value of each type that a method of a closeable object takes, made on first need. */
final class Samples implements AutoCloseable {
  private static final CudaFormat BYTES = CudaFormat.of(CudaFormat.Type.UINT8, 1);
  private static final CudaArrayDescriptor SHAPE =
      CudaArrayDescriptor.of(BYTES, 8).withSurfaceAccess(true);
  private static final String PTX =
      Kernels.HEADER
          + ".global .u32 global;\n"
          + ".global .texref texture;\n"
          + ".global .surfref surface;\n"
          + ".entry k() { ret; }\n";

  private static final Map<Class<?>, CudaFormat.Type> ARRAY_TYPES =
      Map.of(
          byte[].class,
          CudaFormat.Type.UINT8,
          char[].class,
          CudaFormat.Type.UINT16,
          short[].class,
          CudaFormat.Type.INT16,
          int[].class,
          CudaFormat.Type.INT32,
          float[].class,
          CudaFormat.Type.FLOAT);

  private final CudaDevice gpu;
  private final Map<Class<?>, Callable<?>> makers = new HashMap<>();
  private final Map<Class<?>, Object> made = new HashMap<>();
  private final Deque<Object> opened = new java.util.concurrent.ConcurrentLinkedDeque<>();

  Samples(CudaDevice gpu) {
    this.gpu = gpu;
    makers.put(CudaDevice.class, () -> gpu);
    makers.put(CudaMemory.class, () -> CudaBuffer.allocate(gpu, 8));
    makers.put(CudaRange.class, () -> get(CudaMemory.class));
    makers.put(CudaBuffer.class, () -> CudaBuffer.allocate(gpu, 8));
    makers.put(CudaPinnedBuffer.class, () -> CudaPinnedBuffer.allocate(gpu, 8));
    makers.put(CudaManagedBuffer.class, () -> CudaManagedBuffer.allocate(gpu, 8));
    makers.put(CudaMemoryPool.class, () -> CudaMemoryPool.create(gpu));
    makers.put(CudaStream.class, () -> CudaStream.create(gpu));
    makers.put(CudaEvent.class, this::reachedEvent);
    makers.put(CudaImage.class, () -> CudaImage.of(PTX));
    makers.put(CudaModule.class, () -> CudaModule.load(gpu, get(CudaImage.class)));
    makers.put(CudaModuleCache.class, CudaModuleCache::create);
    makers.put(CudaLinker.class, () -> CudaLinker.create(gpu));
    makers.put(CudaJitOptions.class, CudaJitOptions::defaults);
    makers.put(CudaArray.class, () -> CudaArray.allocate(gpu, SHAPE));
    makers.put(CudaMipmappedArray.class, () -> CudaMipmappedArray.allocate(gpu, SHAPE, 2));
    makers.put(
        CudaPitchedBuffer.class, () -> CudaPitchedBuffer.allocate(gpu, BYTES, CudaDim.of(8)));
    makers.put(
        CudaTexture.class, () -> CudaTexture.of(get(CudaArray.class), CudaSampler.defaults()));
    makers.put(CudaSurface.class, () -> CudaSurface.of(get(CudaArray.class)));
    makers.put(
        CudaGraph.class,
        () -> CudaGraph.capture(gpu, capture -> capture.add(get(CudaOperation.class))));
    makers.put(CudaOperation.class, () -> CudaOperation.fillInt(get(CudaMemory.class), 1));
    makers.put(CudaNode.class, () -> get(CudaGraph.class).getNodes().get(0));
    makers.put(CudaCondition.class, () -> get(CudaGraph.class).createCondition(0));
    makers.put(CudaGraphOptions.class, CudaGraphOptions::defaults);
    makers.put(CudaExecutableGraph.class, () -> get(CudaGraph.class).instantiate());
    makers.put(CudaParameter.class, () -> CudaParameter.of("value", 1));
    makers.put(CudaVirtualBuffer.class, () -> CudaVirtualBuffer.reserve(gpu, 8));
    makers.put(
        CudaTensorMap.class,
        () ->
            CudaTensorMap.of(
                get(CudaFloats.class), CudaTensorDescriptor.of(new long[] {8}, new int[] {4})));
    addTypedBuffers();
    addPlainValues();
    addDropIn();
  }

  private void addTypedBuffers() {
    makers.put(CudaTypedBuffer.class, () -> CudaBytes.allocate(gpu, 8));
    makers.put(CudaBytes.class, () -> CudaBytes.allocate(gpu, 8));
    makers.put(CudaShorts.class, () -> CudaShorts.allocate(gpu, 8));
    makers.put(CudaInts.class, () -> CudaInts.allocate(gpu, 8));
    makers.put(CudaLongs.class, () -> CudaLongs.allocate(gpu, 8));
    makers.put(CudaFloats.class, () -> CudaFloats.allocate(gpu, 8));
    makers.put(CudaDoubles.class, () -> CudaDoubles.allocate(gpu, 8));
    makers.put(CudaHalves.class, () -> CudaHalves.allocate(gpu, 8));
    makers.put(CudaBfloat16s.class, () -> CudaBfloat16s.allocate(gpu, 8));
    makers.put(CudaRecords.class, () -> CudaRecords.allocate(gpu, CudaVectors.Int2.class, 8));
    makers.put(Record.class, () -> new CudaVectors.Int2(1, 2));
  }

  /** What a method's type variable stands for in this buffer. */
  private Object inPlaceOf(Class<?> erased, CudaTypedBuffer<?, ?> buffer) throws Exception {
    Object array = buffer.toArray();
    if (erased == Object.class) {
      if (array instanceof Record[] records) {
        Arrays.fill(records, get(Record.class));
      }
      return array;
    } else if (erased == Buffer.class) {
      String element = array.getClass().componentType().getName();
      return get(
          Class.forName(
              "java.nio."
                  + element.substring(0, 1).toUpperCase(Locale.ROOT)
                  + element.substring(1)
                  + "Buffer"));
    }
    return erased == CudaTypedBuffer.class
        ? own(makers.get(buffer.getClass()).call())
        : get(erased);
  }

  private void addPlainValues() {
    makers.put(Duration.class, () -> Duration.ofSeconds(30));
    makers.put(Object.class, () -> "key");
    makers.put(String.class, () -> "k");
    makers.put(Path.class, Samples::ptxFile);
    makers.put(Consumer.class, () -> (Consumer<?>) unused -> {});
    makers.put(Runnable.class, () -> (Runnable) () -> {});
    makers.put(
        Function.class,
        () -> (Function<CudaDevice, ?>) it -> CudaModule.load(it, CudaImage.of(PTX)));
    makers.put(InputStream.class, Samples::ptxStream);
    makers.put(Buffer.class, () -> Foreign.memory(8));
    makers.put(ByteBuffer.class, () -> Foreign.memory(8));
    makers.put(CharBuffer.class, () -> Foreign.memory(8).asCharBuffer());
    makers.put(ShortBuffer.class, () -> Foreign.memory(8).asShortBuffer());
    makers.put(IntBuffer.class, () -> Foreign.memory(8).asIntBuffer());
    makers.put(LongBuffer.class, () -> Foreign.memory(8).asLongBuffer());
    makers.put(FloatBuffer.class, () -> Foreign.memory(8).asFloatBuffer());
    makers.put(DoubleBuffer.class, () -> Foreign.memory(8).asDoubleBuffer());
  }

  private void addDropIn() {
    var device = new com.ibm.cuda.CudaDevice(gpu.getOrdinal());
    makers.put(com.ibm.cuda.CudaDevice.class, () -> device);
    makers.put(com.ibm.cuda.CudaBuffer.class, () -> new com.ibm.cuda.CudaBuffer(device, 8));
    makers.put(com.ibm.cuda.CudaStream.class, () -> new com.ibm.cuda.CudaStream(device));
    makers.put(
        com.ibm.cuda.CudaEvent.class,
        () -> {
          var event = new com.ibm.cuda.CudaEvent(device);
          event.record(device);
          event.synchronize();
          return event;
        });
    makers.put(com.ibm.cuda.CudaLinker.class, () -> new com.ibm.cuda.CudaLinker(device));
    makers.put(
        com.ibm.cuda.CudaModule.class,
        () -> new com.ibm.cuda.CudaModule(device, PTX.getBytes(StandardCharsets.UTF_8)));
    makers.put(com.ibm.cuda.CudaJitOptions.class, com.ibm.cuda.CudaJitOptions::new);
    makers.put(com.ibm.cuda.CudaJitInputType.class, () -> com.ibm.cuda.CudaJitInputType.PTX);
  }

  private static Path ptxFile() throws IOException {
    Path file = Files.writeString(Files.createTempFile("sample", ".ptx"), PTX);
    file.toFile().deleteOnExit();
    return file;
  }

  private CudaEvent reachedEvent() {
    CudaEvent event = CudaEvent.create(gpu);
    event.record();
    event.synchronize();
    return event;
  }

  /**
   * An int is 1 and other numbers are 0, a byte array has 8 elements, another primitive array one,
   * and any other none.
   */
  @SuppressWarnings("unchecked")
  <T> T get(Class<T> type) {
    if (type == int.class) {
      return (T) Integer.valueOf(1);
    } else if (type.isPrimitive()) {
      return (T) Array.get(Array.newInstance(type, 1), 0);
    } else if (type.isArray()) {
      int length = type == byte[].class ? 8 : type.componentType().isPrimitive() ? 1 : 0;
      return (T) Array.newInstance(type.componentType(), length);
    } else if (type.isEnum() && !makers.containsKey(type)) {
      return type.getEnumConstants()[0];
    } else if (!made.containsKey(type)) {
      assertTrue(makers.containsKey(type), "No sample of " + type);
      made.put(type, own(assertDoesNotThrow(makers.get(type)::call)));
    }
    return (T) made.get(type);
  }

  /** An object, and arguments with which one of its methods works. */
  record Use(Object subject, Object[] arguments) {}

  /** Gives the usual samples, but for the methods that need others, or an object in some state. */
  Use useOf(Class<?> type, Method method) throws Exception {
    Object subject = get(type);
    Object[] arguments = Stream.of(method.getParameterTypes()).map(this::get).toArray();
    String name = method.getName();
    if (subject instanceof CudaTypedBuffer<?, ?> buffer) {
      for (int i = 0; i < arguments.length; i++) {
        arguments[i] = inPlaceOf(method.getParameterTypes()[i], buffer);
      }
    } else if (name.matches("get(Global|Texture|Surface).*")) {
      arguments[0] = name.replaceAll("get|Reference", "").toLowerCase(Locale.ROOT);
    } else if (subject instanceof com.ibm.cuda.CudaLinker
        && name.equals("add")
        && arguments[1] instanceof byte[]) {
      arguments[1] = PTX.getBytes(StandardCharsets.UTF_8);
    } else if (subject instanceof com.ibm.cuda.CudaLinker linker && name.equals("complete")) {
      linker.add(com.ibm.cuda.CudaJitInputType.PTX, get(InputStream.class), null);
    } else if (subject instanceof CudaLinker linker && name.equals("complete")) {
      linker.add(get(CudaImage.class));
    } else if (subject instanceof CudaArray
        && name.startsWith("copy")
        && arguments[0].getClass().isArray()) {
      CudaFormat.Type element = ARRAY_TYPES.get(arguments[0].getClass());
      subject =
          own(
              CudaArray.allocate(
                  gpu,
                  CudaArrayDescriptor.of(
                      CudaFormat.of(element, 1), Array.getLength(arguments[0]))));
    } else if (subject instanceof CudaArray
        && name.equals("copyFrom")
        && arguments[0] instanceof CudaArray) {
      subject = own(CudaArray.allocate(gpu, SHAPE));
    } else if (name.equals("set") && arguments[0] instanceof CudaParameter) {
      subject = arrangeParameter(arguments);
    } else if (subject instanceof CudaGraph || subject instanceof CudaExecutableGraph) {
      subject = arrangeGraph(subject, name, arguments);
    }
    return new Use(subject, arguments);
  }

  /** Returns an executable whose one node takes a parameter of the second argument's type. */
  private Object arrangeParameter(Object[] arguments) {
    if (arguments[1] instanceof String) {
      arguments[1] = get(CudaMemory.class);
    }
    boolean isWide = !(arguments[1] instanceof Integer || arguments[1] instanceof Float);
    String ptx = Kernels.HEADER + ".entry k(.param .b" + (isWide ? 64 : 32) + " p) { ret; }";
    CudaFunction function = own(CudaModule.load(gpu, CudaImage.of(ptx))).getFunction("k");
    arguments[0] = CudaParameter.of("value", arguments[1]);
    CudaGraph graph = own(CudaGraph.create(gpu));
    graph.add(CudaOperation.launch(function, CudaGrid.of(1, 1), arguments[0]));
    return own(graph.instantiate());
  }

  /** Returns the subject, or another in its place. */
  private Object arrangeGraph(Object subject, String method, Object[] arguments) {
    CudaGraph graph = get(CudaGraph.class);
    switch (method) {
      case "addAllocation" -> arguments[0] = 8L;
      case "addFree" -> arguments[0] = graph.addAllocation(8);
      case "addDependency" -> arguments[1] = graph.add(CudaOperation.empty());
      case "removeDependency" ->
          arguments[1] = graph.add(CudaOperation.empty(), get(CudaNode.class));
      case "findCopyOf" -> subject = own(graph.copy());
      case "getMemory", "free" -> {
        CudaGraph allocating = own(CudaGraph.create(gpu));
        arguments[0] = allocating.addAllocation(8);
        CudaExecutableGraph executable = own(allocating.instantiate());
        executable.launch();
        subject = executable;
      }
      default -> {}
    }
    return subject;
  }

  /** A call reads a stream to its end, so each gets a new one. */
  static Object unspent(Object sample) {
    return sample instanceof InputStream ? ptxStream() : sample;
  }

  private static InputStream ptxStream() {
    return new ByteArrayInputStream(PTX.getBytes(StandardCharsets.UTF_8));
  }

  /** Closes the object with this, if it can be closed. */
  <T> T own(T object) {
    if (object instanceof CompletableFuture<?> future) {
      // A download holds its snapshot until it is done.
      future.join();
    } else if (object != null && closerOf(object.getClass()).isPresent()) {
      opened.push(object);
    }
    return object;
  }

  /** The old API has two more names for it. */
  static Optional<Method> closerOf(Class<?> type) {
    return Stream.of(type.getMethods())
        .filter(
            it ->
                Set.of("close", "unload", "destroy").contains(it.getName())
                    && it.getDeclaringClass().getSimpleName().startsWith("Cuda"))
        .findFirst();
  }

  static void close(Object object) throws ReflectiveOperationException {
    closerOf(object.getClass()).orElseThrow().invoke(object);
  }

  @Override
  public void close() throws ReflectiveOperationException {
    while (!opened.isEmpty()) {
      close(opened.pop());
    }
  }
}
