package cudajvm.graph;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaBuffer;
import cudajvm.CudaDim;
import cudajvm.CudaEvent;
import cudajvm.CudaException;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaLinker;
import cudajvm.CudaMemory;
import cudajvm.CudaModule;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.CudaStruct;
import cudajvm.compile.CudaFatbinBuilder;
import cudajvm.graph.CudaOperation.Barrier.Scope;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnGpu;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaCopy;
import cudajvm.texture.CudaCopyEnd;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaPitchedBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each kind of node has its effect. */
@OnGpu
class NodeKindsTest extends GraphTest {
  private static final CudaFormat INTS = CudaFormat.of(CudaFormat.Type.INT32, 1);

  @Test
  void launchesRunInTheOrderOfTheirEdges() {
    var last = graph.add(append(3));
    var first = graph.add(append(1));
    var joint = graph.add(CudaOperation.empty(), first);
    graph.addDependency(graph.add(append(2), joint), last);
    run(graph);
    assertEquals(123, take());
  }

  @Test
  void aLaunchTakesClusters() {
    assumeClustersOf(4);
    CudaBuffer shape = allocate(12);
    CudaFunction function = load(Kernels.image("cluster.ptx")).getFunction("clusterShape");
    graph.add(CudaOperation.launch(function, CudaGrid.of(8, 1).withCluster(CudaDim.of(4)), shape));
    run(graph);
    assertArrayEquals(new int[] {4, 1, 1}, ints(shape));
  }

  @Test
  void aLaunchTakesStructsSharedMemoryAndCooperation() {
    CudaBuffer sum = allocate(8);
    CudaBuffer votes = keep(CudaBuffer.of(gpu, new int[1]));
    CudaBuffer seen = allocate(4 * 8);
    CudaBuffer values = keep(CudaBuffer.of(gpu, new int[] {5, 6, 7}));

    graph.add(CudaOperation.launch(kernel("sumSpan"), ONE, cell, CudaStruct.of(3, values)));
    CudaGrid large = CudaGrid.of(1, 128).withSharedMemory(60_000);
    graph.add(CudaOperation.launch(kernel("sumShared"), large, sum, 15_000));
    graph.add(
        CudaOperation.launch(
            kernel("vote"), CudaGrid.of(8, 32).withCooperative(true), votes, seen));
    run(graph);
    assertEquals(18, take());
    assertArrayEquals(new long[] {15_000L * 14_999 / 2}, longs(sum));
    assertArrayEquals(new int[] {8, 8, 8, 8, 8, 8, 8, 8}, ints(seen));
  }

  @Test
  void aGridPastALimitIsRefusedWithTheLimit() {
    CudaOperation tooWide = CudaOperation.launch(kernel("bare"), CudaGrid.of(1, 2048));
    assertFails(
        CudaException.class, () -> graph.add(tooWide), "launch node", "at most 1024 threads");
    assertEquals(List.of(), graph.getNodes());
  }

  @Test
  void workOfNoSizeDoesNothingAndKeepsItsEdges() {
    CudaNode<?> node = graph.add(append(1));
    node =
        graph.add(
            CudaOperation.launch(compiled("append"), CudaGrid.covering(0, 32), cell, 9), node);
    node = graph.add(CudaOperation.fillInt(cell.slice(0, 0), 9), node);
    node = graph.add(CudaOperation.copy(allocate(0), cell), node);
    graph.add(append(2), node);
    run(graph);
    assertEquals(12, take());
  }

  @Test
  void fillsWriteOneTwoAndFourBytes() {
    CudaBuffer memory = keep(CudaBuffer.of(gpu, new byte[17]));
    graph.add(CudaOperation.fillByte(memory.slice(1, 4), (byte) -1));
    graph.add(CudaOperation.fillShort(memory.slice(4, 8), (short) 0x8102));
    graph.add(CudaOperation.fillInt(memory.slice(8, 12), 0x01020304));
    graph.add(CudaOperation.fillFloat(memory.slice(12, 16), 1f));
    run(graph);
    assertEquals("00ffffff02810281040302010000803f00", HexFormat.of().formatHex(bytes(memory)));
  }

  @Test
  void linearCopiesReadTheHostAnewInEachLaunch() {
    CudaPinnedBuffer in = keep(CudaPinnedBuffer.allocate(gpu, 4));
    CudaPinnedBuffer out = keep(CudaPinnedBuffer.allocate(gpu, 8));
    CudaBuffer other = allocate(8);
    var up = graph.add(CudaOperation.copy(in, cell));
    var across = graph.add(CudaOperation.copy(cell, other.slice(4)), graph.add(append(7), up));
    graph.add(CudaOperation.copy(other, out), across);
    CudaExecutableGraph executable = keep(graph.instantiate());
    for (int value : new int[] {1, 2}) {
      in.putInt(0, value);
      run(executable);
      assertEquals(10 * value + 7, out.getInt(4));
    }
  }

  @Test
  void copiesAndFillsPassFourGibibytes() {
    long size = (4L << 30) + 8;
    CudaBuffer from = allocate(size);
    CudaBuffer to = allocate(size);
    to.fillByte((byte) 0);
    graph.add(CudaOperation.copy(from, to), graph.add(CudaOperation.fillByte(from, (byte) 1)));
    run(graph);
    assertArrayEquals(new int[] {0x01010101}, ints(to.slice(size - 4)));
  }

  @Test
  void stridedCopiesGoThroughArraysAndPitchedMemory() {
    CudaPinnedBuffer in = keep(CudaPinnedBuffer.allocate(gpu, 4 * 24));
    CudaPinnedBuffer out = keep(CudaPinnedBuffer.allocate(gpu, 4 * 8));
    in.copyFrom(IntStream.range(0, 24).toArray());
    CudaArray volume = keep(CudaArray.allocate(gpu, CudaArrayDescriptor.of(INTS, 4, 3, 2)));
    CudaPitchedBuffer part = keep(CudaPitchedBuffer.allocate(gpu, INTS, CudaDim.of(2, 2, 2)));
    CudaNode<?> node =
        graph.add(CudaOperation.copy(CudaCopy.of(CudaCopyEnd.of(in), CudaCopyEnd.of(volume))));
    CudaCopy corner = CudaCopy.of(CudaCopyEnd.of(volume).at(2, 1, 0), CudaCopyEnd.of(part));
    node = graph.add(CudaOperation.copy(corner), node);
    graph.add(CudaOperation.copy(CudaCopy.of(CudaCopyEnd.of(part), CudaCopyEnd.of(out))), node);
    CudaCopyEnd column = CudaCopyEnd.of(in).withFormat(INTS).withPitch(4).at(1, 0, 0);
    CudaBuffer flat = allocate(4 * 3);
    graph.add(CudaOperation.copy(CudaCopy.of(column, CudaCopyEnd.of(flat), CudaDim.of(1, 3))));
    run(graph);
    assertEquals(CudaDim.of(2, 2, 2), corner.getExtent());
    assertArrayEquals(new int[] {6, 7, 10, 11, 18, 19, 22, 23}, ints(out));
    assertArrayEquals(new int[] {1, 5, 9}, ints(flat));
  }

  @Test
  void aHostNodeRunsBetweenItsNeighbours() {
    CudaPinnedBuffer shared = keep(CudaPinnedBuffer.allocate(gpu, 4));
    var before = graph.add(putLater(shared, 4, 20));
    var host =
        graph.add(CudaOperation.host(() -> shared.putInt(0, 10 * shared.getInt(0) + 5)), before);
    graph.add(CudaOperation.launch(compiled("append"), ONE, shared, 6), host);
    run(graph);
    assertEquals(456, shared.getInt(0));
  }

  @Test
  void aChildRunsAsItWasWhenAdded() {
    try (CudaGraph child = CudaGraph.create(gpu)) {
      var last = child.add(append(3), child.add(append(2)));
      var first = graph.add(CudaOperation.child(child), graph.add(append(1)));
      child.add(append(4), last);
      graph.add(CudaOperation.child(child), first);
    }
    run(graph);
    assertEquals(123_234, take());
  }

  @Test
  void aRecordNodeMarksItsPlace() {
    CudaEvent start = keep(CudaEvent.create(gpu));
    CudaEvent end = keep(CudaEvent.create(gpu));
    CudaStream other = keep(CudaStream.createNonBlocking(gpu));
    CudaFunction append = compiled("append");
    var slow = graph.add(putLater(cell, 1, 50), graph.add(CudaOperation.recordEvent(start)));
    graph.add(CudaOperation.recordEvent(end), slow);
    keep(graph.instantiate()).launch(stream);
    other.waitFor(end);
    append.launch(ONE.on(other), cell, 2);
    gpu.synchronize();
    assertEquals(12, take());
    assertTrue(end.elapsedSince(start).toMillis() >= 49, "the kernel spins for that long");
  }

  @Test
  void aWaitNodeHoldsBackItsDependents() {
    CudaEvent event = keep(CudaEvent.createWithoutTiming(gpu));
    CudaStream other = keep(CudaStream.createNonBlocking(gpu));
    graph.add(append(2), graph.add(CudaOperation.waitEvent(event)));
    CudaExecutableGraph executable = keep(graph.instantiate());
    kernel("putLater").launch(ONE.on(other), cell, 1, 100);
    event.record(other);
    run(executable);
    assertEquals(12, take());
  }

  @ParameterizedTest
  @EnumSource(Scope.class)
  void whatPrecedesABarrierIsSeenBehindIt(Scope scope) {
    CudaMemory memory =
        scope == Scope.SYSTEM ? keep(CudaPinnedBuffer.allocate(gpu, 4)) : allocate(4);
    var barrier = graph.add(CudaOperation.barrier(scope), graph.add(putLater(memory, 8, 20)));
    graph.add(CudaOperation.copy(memory, cell), barrier);
    run(graph);
    assertEquals(8, take());
    assertEquals(scope, barrier.getOperation().getScope());
  }

  @Test
  void anAllocationServesTheNodesUpToItsFree() {
    var scratch = graph.addAllocation(1 << 20);
    CudaMemory memory = scratch.getOperation().getMemory();
    var filled = graph.add(CudaOperation.fillInt(memory, 3), scratch);
    var summed =
        graph.add(
            CudaOperation.launch(kernel("sumSpan"), ONE, cell, CudaStruct.of(100, memory)), filled);
    graph.addFree(scratch, summed);
    CudaExecutableGraph executable = keep(graph.instantiate());
    run(executable);
    assertEquals(300, take());
    assertFails(
        IllegalArgumentException.class, () -> executable.getMemory(scratch), "does not outlast");
  }

  @Test
  void anAllocationWithNoFreeOutlastsEachLaunch() {
    var result = graph.addAllocation(4);
    graph.add(CudaOperation.copy(cell, result.getOperation().getMemory()), result);
    CudaExecutableGraph executable = keep(graph.instantiate());
    assertFails(IllegalStateException.class, () -> executable.getMemory(result), "first launch");
    for (int value : new int[] {5, 6}) {
      cell.fillInt(value);
      run(executable);
      assertArrayEquals(new int[] {value}, ints(executable.getMemory(result)));
    }
    CudaMemory view = executable.getMemory(result);
    executable.close();
    assertFails(IllegalStateException.class, () -> ints(view), "closed");
    run(graph);
  }

  private interface Builder {
    CudaNode<CudaConditional> add(CudaCondition condition, CudaNode<?> after);
  }

  /** What runs for the values 0 to 3, if body i appends i + 1 and a last node appends 9. */
  private List<Integer> outcomes(Builder builder) {
    CudaBuffer value = allocate(4);
    CudaCondition condition = graph.createCondition(0);
    var node =
        builder.add(
            condition, graph.add(CudaOperation.launch(compiled("steer"), ONE, condition, value)));
    List<CudaGraphBody> bodies = node.getOperation().getBodies();
    for (int i = 0; i < bodies.size(); i++) {
      bodies.get(i).add(append(i + 1));
    }
    graph.add(append(9), node);
    CudaExecutableGraph executable = keep(graph.instantiate());
    List<Integer> outcomes = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      value.fillInt(i);
      run(executable);
      outcomes.add(take());
    }
    return outcomes;
  }

  @Test
  void anIfRunsItsBodyUnlessTheConditionIsZero() {
    assertEquals(List.of(9, 19, 19, 19), outcomes(graph::addIf));
  }

  @Test
  void anIfElseRunsOneOfTwo() {
    assertEquals(List.of(29, 19, 19, 19), outcomes(graph::addIfElse));
  }

  @Test
  void aSwitchRunsOneOrNone() {
    assertEquals(
        List.of(19, 29, 39, 9),
        outcomes((condition, after) -> graph.addSwitch(condition, 3, after)));
  }

  @Test
  void aWhileLoopsOverACapturedChildAndANestedIf() {
    CudaBuffer left = allocate(4);
    CudaCondition again = graph.createCondition(1);
    CudaGraphBody body = bodyOf(graph.addWhile(again, graph.add(CudaOperation.fillInt(left, 3))));
    CudaFunction countDown = compiled("countDown");
    CudaGraph step = keep(CudaGraph.capture(gpu, capture -> countDown.launch(ONE, again, left)));
    CudaCondition more = body.createCondition(0);
    var counted = body.add(CudaOperation.child(step), body.add(append(1)));
    var steered = body.add(CudaOperation.launch(compiled("steer"), ONE, more, left), counted);
    bodyOf(body.addIf(more, steered)).add(append(2));
    CudaExecutableGraph executable = keep(graph.instantiate());
    for (int i = 0; i < 2; i++) {
      run(executable);
      assertEquals(12_121, take());
    }
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(strings = {"PTX", "cubin", "fatbin"})
  void aKernelThatUsesATextureReferenceIsRefusedAndItsNeighbourIsNot(String form) {
    CudaImage image =
        CudaImage.of(Kernels.text("references.ptx") + ".visible .entry plain() { ret; }\n");
    if (!form.equals("PTX")) {
      image = keep(CudaLinker.create(gpu)).add(image).complete();
    }
    if (form.equals("fatbin")) {
      image = CudaFatbinBuilder.create().add(image, gpu.getComputeCapability()).build();
    }
    CudaModule module = load(image);
    CudaOperation transfer = CudaOperation.launch(module.getFunction("transfer"), ONE, 0f, 0f);
    assertFails(
        IllegalArgumentException.class,
        () -> graph.add(transfer),
        "transfer uses a texture or surface reference");
    graph.add(CudaOperation.launch(module.getFunction("plain"), ONE));
    run(graph);
  }
}
