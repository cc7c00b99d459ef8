package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaArena;
import cudajvm.CudaBfloat16s;
import cudajvm.CudaBytes;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaEnumValue;
import cudajvm.CudaFloats;
import cudajvm.CudaHalf;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLength;
import cudajvm.CudaRecords;
import cudajvm.CudaVectors;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Typed buffers in a body. */
class BuffersTest {
  enum Phase {
    @CudaEnumValue(5)
    SOLID,
    LIQUID
  }

  record Particle(
      CudaVectors.Float3 position,
      boolean isAlive,
      Phase phase,
      @CudaLength(2) double[] charges,
      CudaHalf size) {
    Particle {
      if (position.x() < 0) {
        throw new IllegalArgumentException("x is " + position.x());
      }
    }

    Particle moved(float by) {
      return new Particle(
          new CudaVectors.Float3(position.x() + by, position.z(), position.y()),
          !isAlive,
          Phase.values()[1 - phase.ordinal()],
          new double[] {charges[1], charges[0] * size.toFloat()},
          CudaHalf.of(by));
    }

    List<Object> fields() {
      return List.of(position, isAlive, phase, charges[0], charges[1], size);
    }
  }

  private static final Particle[] PARTICLES = {
    new Particle(
        new CudaVectors.Float3(1, 2, 3), true, Phase.SOLID, new double[] {4, 5}, CudaHalf.of(1.5f)),
    new Particle(
        new CudaVectors.Float3(6, 7, 8), false, Phase.LIQUID, new double[] {9, 10}, CudaHalf.of(-2))
  };

  private static CudaCompute.LongBody narrowing(
      CudaFloats from, CudaHalves halves, CudaBfloat16s bfloats) {
    return i -> {
      halves.set(i, from.get(i));
      bfloats.set(i, from.get(i));
      from.set(i, halves.get(i) - bfloats.get(i));
    };
  }

  private static CudaCompute.Body moving(CudaRecords<Particle> particles, float by) {
    return i -> particles.set(i, particles.get(i).moved(by));
  }

  @Test
  @OnFakeDriver
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void theyAssemble(@TempDir Path folder) throws Exception {
    Oracles.assertAssembles(CudaCompute.toPtx(narrowing(null, null, null)), folder);
    try (CudaRecords<Particle> particles = CudaRecords.of(CudaDevice.get(0), PARTICLES)) {
      Oracles.assertAssembles(CudaCompute.toPtx(moving(particles, 1)), folder);
    }
  }

  @Nested
  @OnGpu
  class OnTheGpu {
    private final CudaDevice device = CudaDevice.get(0);
    private final CudaCompute gpu = CudaCompute.on(device);

    @AutoClose private final CudaArena arena = CudaArena.create(device);

    @Test
    void sixteenBitFloatsRoundAsOnTheJvm() {
      List<float[]> results = new ArrayList<>();
      for (CudaCompute compute : List.of(CudaCompute.onJvm(), gpu)) {
        CudaFloats floats = arena.floats(new Data().floats);
        compute.forEach(
            floats.getLength(),
            narrowing(floats, arena.halves(Data.SIZE), arena.bfloat16s(Data.SIZE)));
        results.add(floats.toArray());
      }
      assertArrayEquals(results.get(0), results.get(1));
    }

    @Test
    void recordsGoThroughTheirConstructorsAndAccessors() {
      CudaRecords<Particle> particles = arena.records(PARTICLES);
      gpu.forEach(2, moving(particles, 0.5f));
      assertEquals(
          Stream.of(PARTICLES).map(it -> it.moved(0.5f).fields()).toList(),
          Stream.of(particles.toArray()).map(Particle::fields).toList());
      Exception thrown =
          assertThrows(IllegalArgumentException.class, () -> gpu.forEach(2, moving(particles, -4)));
      assertEquals("x is -2.5", thrown.getMessage());
    }

    @Test
    void aSliceIsCheckedByItsOwnLength() {
      CudaInts all = arena.ints(6);
      CudaInts part = all.slice(1, 4);
      Exception thrown =
          assertThrows(
              IndexOutOfBoundsException.class,
              () -> gpu.forEach(5, i -> CudaAtomics.add(part, i, i + 1)));
      assertEquals("Index 3 out of bounds for length 3", thrown.getMessage());
      assertArrayEquals(new int[] {0, 1, 2, 3, 0, 0}, all.toArray());
    }

    @Test
    void aNullBufferAndAClosedOneThrow() {
      assertThrows(NullPointerException.class, () -> gpu.forEach(1L, narrowing(null, null, null)));
      CudaBytes closed = arena.bytes(1);
      closed.close();
      assertThrows(IllegalStateException.class, () -> gpu.forEach(1, i -> closed.set(i, (byte) 1)));
    }

    @Test
    void randomFillsHaveTheJvmsBits() {
      CudaRandom random = CudaRandom.of(7);
      CudaFloats floats = arena.floats(1000);
      CudaDoubles doubles = arena.doubles(1000);
      random.fillUniform(floats);
      random.fillNormal(doubles);
      assertEquals(random.uniformFloat(999), floats.get(999));
      assertArrayEquals(
          IntStream.range(0, 1000).mapToDouble(random::normalDouble).toArray(), doubles.toArray());
      random.fillNormal(floats);
      random.fillUniform(doubles);
      assertEquals(
          List.of(random.normalFloat(3), random.uniformDouble(4)),
          List.of(floats.get(3), doubles.get(4)));
    }
  }
}
