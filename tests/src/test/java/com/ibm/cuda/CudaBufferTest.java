package com.ibm.cuda;

import static cudajvm.testing.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaStruct;
import cudajvm.internal.bridge.Native;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.OnBoth;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.IntBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@OnBoth
class CudaBufferTest extends DropInTest {
  @Test
  void sizesAreUncheckedAndAnEmptyBufferIsUsable() throws CudaException {
    assertCode(2, () -> new CudaBuffer(DEVICE, -1));
    assertCode(2, () -> new CudaBuffer(DEVICE, 1L << 50), "out of memory");
    CudaBuffer empty = buffer(0);
    empty.copyFrom(new int[0]);
    named("idle").launch(SINGLE, empty, empty, empty, 0);
    assertEquals("", hex(empty));
  }

  @ParameterizedTest
  @ValueSource(
      classes = {
        byte.class,
        char.class,
        short.class,
        int.class,
        long.class,
        float.class,
        double.class
      })
  void everyOverloadCountsInItsOwnElements(Class<?> type) throws Exception {
    int width = CudaStruct.of(Array.newInstance(type, 1)).getSize();
    String stem = "java.nio." + Character.toUpperCase(type.getName().charAt(0));
    Class<?> nio = Class.forName(stem + type.getName().substring(1) + "Buffer");
    byte[] expected = new byte[3 * width];
    new Random(width).nextBytes(expected);
    CudaBuffer source = buffer(3 * width);
    source.copyFrom(expected);

    Object array = Array.newInstance(type, 4);
    call(source, "copyTo", new Class<?>[] {type.arrayType(), int.class, int.class}, array, 1, 4);
    CudaBuffer whole = buffer(4 * width);
    call(whole, "copyFrom", new Class<?>[] {type.arrayType()}, array);
    assertEquals("00".repeat(width) + hex(source), hex(whole));

    Buffer wrapped =
        (Buffer) nio.getMethod("wrap", type.arrayType()).invoke(null, Array.newInstance(type, 6));
    Buffer part = wrapped.slice(1, 5).position(1).limit(4).mark();
    call(source, "copyTo", new Class<?>[] {nio}, part);
    assertEquals(List.of(4, 4, 1), List.of(part.position(), part.limit(), part.reset().position()));
    CudaBuffer back = buffer(3 * width);
    call(back, "copyFrom", new Class<?>[] {nio}, part);
    assertArrayEquals(expected, contents(back));
    call(
        back,
        "copyFrom",
        new Class<?>[] {type.arrayType(), int.class, int.class},
        wrapped.array(),
        3,
        4);
    assertEquals(hex(source.slice(width, 2 * width)), hex(back.slice(0, width)));

    CudaBuffer tooSmall = buffer(4 * width - 1);
    assertRefused(
        IndexOutOfBoundsException.class,
        "4",
        () -> call(tooSmall, "copyTo", new Class<?>[] {type.arrayType()}, array));
  }

  private static void call(CudaBuffer buffer, String name, Class<?>[] types, Object... arguments)
      throws Exception {
    try {
      CudaBuffer.class.getMethod(name, types).invoke(buffer, arguments);
    } catch (InvocationTargetException e) {
      throw (Exception) e.getCause();
    }
  }

  @Test
  void checksComeInTheirOrderEvenOnAClosedBuffer() throws CudaException {
    CudaBuffer open = buffer(8);
    CudaBuffer closed = buffer(8);
    closed.close();
    assertThrows(NullPointerException.class, () -> closed.copyFrom((int[]) null, 5, 2));
    assertThrows(NullPointerException.class, () -> closed.copyTo((DoubleBuffer) null));
    assertRefused(
        IllegalArgumentException.class,
        "fromIndex(-1) > toIndex(-2)",
        () -> closed.copyFrom(new int[4], -1, -2));
    assertRefused(IndexOutOfBoundsException.class, "-1", () -> closed.copyTo(new int[4], -1, 9));
    assertRefused(IndexOutOfBoundsException.class, "9", () -> closed.copyTo(new int[4], 0, 9));
    assertRefused(IndexOutOfBoundsException.class, "3", () -> closed.copyTo(new int[4], 1, 4));
    assertRefused(IndexOutOfBoundsException.class, "-1", () -> closed.fillByte((byte) 0, -1));
    assertRefused(
        IndexOutOfBoundsException.class, "4611686018427387904", () -> closed.fillInt(0, 1L << 62));
    assertRefused(IndexOutOfBoundsException.class, "9", () -> closed.slice(1, 9));
    assertRefused(IndexOutOfBoundsException.class, "9", () -> open.copyFrom(closed, 1, 9));
    assertRefused(
        IndexOutOfBoundsException.class, "7", () -> open.slice(0, 4).copyFrom(closed, 1, 8));
    IntBuffer large = IntBuffer.allocate(4).position(1);
    assertRefused(IndexOutOfBoundsException.class, "3", () -> closed.copyFrom(large));
    assertEquals(1, large.position());

    assertClosed(() -> closed.copyFrom(new int[0]));
    assertClosed(() -> closed.fillFloat(0, 0));
    assertClosed(() -> closed.slice(1, 1));
    assertClosed(() -> open.copyFrom(closed, 0, 0));
    assertClosed(() -> closed.copyFrom(IntBuffer.allocate(0)));
    assertClosed(() -> closed.copyFrom(ByteBuffer.allocate(0).asReadOnlyBuffer()));
    assertClosed(() -> closed.copyTo(ByteBuffer.allocate(1).asReadOnlyBuffer()));
    closed.copyFrom(ByteBuffer.allocate(0).asIntBuffer());
    closed.copyTo(IntBuffer.allocate(0).asReadOnlyBuffer());
    assertEquals(8, closed.getLength());
  }

  @Test
  void aDirectViewGoesAsRawBytesAndAHeapViewByValue() throws CudaException {
    CudaBuffer buffer = buffer(4);
    IntBuffer direct = ByteBuffer.allocateDirect(4).asIntBuffer().put(0, 0x01020304);
    IntBuffer heap = ByteBuffer.allocate(4).asIntBuffer().put(0, 0x01020304);
    buffer.copyFrom(direct.asReadOnlyBuffer());
    assertEquals("01020304", hex(buffer));
    buffer.copyFrom(heap.asReadOnlyBuffer());
    assertEquals("04030201", hex(buffer));
    buffer.copyTo(direct);
    buffer.copyTo(heap);
    assertEquals(List.of(0x04030201, 0x01020304), List.of(direct.get(0), heap.get(0)));
    buffer.copyFrom(CharBuffer.wrap("Añ"));
    assertEquals("4100f100", hex(buffer));
  }

  @Test
  void noReadOnlyBufferIsWritten() throws CudaException {
    CudaBuffer buffer = buffer(4);
    ByteBuffer direct = ByteBuffer.allocateDirect(4).putInt(0, 7);
    assertThrows(ReadOnlyBufferException.class, () -> buffer.copyTo(direct.asReadOnlyBuffer()));
    assertThrows(
        ReadOnlyBufferException.class,
        () -> buffer.copyTo(direct.asIntBuffer().asReadOnlyBuffer()));
    assertThrows(ReadOnlyBufferException.class, () -> buffer.copyTo(CharBuffer.wrap("ab")));
    assertEquals(7, direct.getInt(0));
  }

  @Test
  void fillsCountElementsFromTheStart() throws CudaException {
    CudaBuffer buffer = buffer(14);
    buffer.fillFloat(Float.intBitsToFloat(0x7fc12345), 3);
    buffer.fillInt(0x01020304, 2);
    buffer.fillShort((short) -2, 3);
    buffer.fillChar('A', 2);
    buffer.fillByte((byte) 9, 1);
    assertEquals("09004100feff02014523c17f0000", hex(buffer));
    assertCode(11, () -> buffer.atOffset(1).fillInt(0, 1));
  }

  @Test
  void slicesHaveTheirOddLifetimes() throws CudaException {
    CudaBuffer owner = buffer(8);
    assertSame(owner, owner.atOffset(0));
    assertThrowsExactly(IllegalArgumentException.class, () -> owner.atOffset(9));
    assertEquals(0, owner.atOffset(8).getLength());
    CudaBuffer view = owner.atOffset(2);
    CudaBuffer inner = view.slice(1, 3);
    view.close();
    assertClosed(() -> contents(view));
    assertClosed(() -> view.atOffset(1));
    assertSame(view, view.slice(0, 6));
    inner.copyFrom(new byte[] {1, 2});
    assertEquals("0000000102000000", hex(owner));
    owner.slice(0, 8).close();
    assertClosed(() -> contents(inner));
    assertSame(owner, owner.atOffset(0));
  }

  @Test
  void aLargeArrayNeedsOnlyTheBoundedPool() throws CudaException {
    byte[] expected = new byte[100 << 20];
    new Random(3).nextBytes(expected);
    CudaBuffer buffer = buffer(expected.length);
    long before = FakeDriver.isInUse() ? FakeDriver.pinnedBytes() : 0;
    buffer.copyFrom(expected);
    assertArrayEquals(expected, contents(buffer));
    assertTrue(!FakeDriver.isInUse() || FakeDriver.pinnedBytes() - before <= 64 << 20);
  }

  @Test
  void aPinnedBufferLivesAsLongAsAnyViewOfIt() throws Exception {
    ByteBuffer pinned = Cuda.allocatePinnedHostBuffer(2 << 20);
    assertEquals(
        List.of(true, false, 0, 2 << 20, ByteOrder.LITTLE_ENDIAN),
        List.of(
            pinned.isDirect(),
            pinned.isReadOnly(),
            pinned.position(),
            pinned.limit(),
            pinned.order()));
    assertEquals(0, Cuda.allocatePinnedHostBuffer(0).capacity());
    IntBuffer view = pinned.position(4).slice().order(ByteOrder.LITTLE_ENDIAN).asIntBuffer();
    pinned = null;
    awaitPinned(1);
    CudaBuffer buffer = buffer(2 << 20);
    buffer.fillInt(5, 1 << 19);
    buffer.copyTo(view);
    assertEquals(5, view.get(view.capacity() - 1));

    List<Thread> cleaners =
        Thread.getAllStackTraces().keySet().stream()
            .filter(it -> it.getName().equals("CUDA pinned buffer cleaner"))
            .toList();
    assertEquals(1, cleaners.size());
    assertTrue(cleaners.get(0).isDaemon());
    cleaners.get(0).interrupt();
    Reference.reachabilityFence(view);
    view = null;
    awaitPinned(0);
  }

  private static void awaitPinned(int count) throws InterruptedException {
    eventually(
        count + " pinned buffers remain",
        () -> {
          System.gc();
          return Collections.frequency(List.of(Native.openKinds()), "pinned buffer") == count;
        });
  }

  @Test
  void deadPinnedBuffersMakeRoomForNewOnes() throws Exception {
    assertEquals("", new ChildJvm().flags("-Xmx64m").run(PinnedChurn.class));
  }

  static final class PinnedChurn {
    public static void main(String[] args) throws CudaException {
      for (int i = 0; i < 40; i++) {
        Cuda.allocatePinnedHostBuffer(16 << 20);
        assertTrue(Native.openKinds().length <= 5, "no more is held than the heap's size");
      }
      if (FakeDriver.isInUse()) {
        FakeDriver.fail("cuMemHostAlloc", 0, 2);
        assertEquals(1, Cuda.allocatePinnedHostBuffer(1).capacity());
        assertTrue(FakeDriver.pinnedBytes() <= 1, "a failure collects, and tries again");
      }
    }
  }
}
