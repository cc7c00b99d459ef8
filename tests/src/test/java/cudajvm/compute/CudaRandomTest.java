package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaVectors;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CudaRandomTest {
  private static final int DRAWS = 200_000;

  /**
   * The known answers of Random123, by D. E. Shaw Research. The lowest word of each number comes
   * last here.
   */
  @ParameterizedTest
  @CsvSource({
    "0, 0, 0, 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
    "ffffffffffffffff, ffffffffffffffff, ffffffffffffffff, 408f276d 41c83b0e a20bc7c6 6d5451fd",
    "299f31d0a4093822, 0370734413198a2e, 85a308d3243f6a88, d16cfe09 94fdcceb 5001e420 24126ea1"
  })
  void itIsPhilox(String seed, String sequence, String index, String expected) {
    CudaVectors.Int4 bits =
        new CudaRandom(Long.parseUnsignedLong(seed, 16), Long.parseUnsignedLong(sequence, 16))
            .bits(Long.parseUnsignedLong(index, 16));
    assertEquals(expected, "%08x %08x %08x %08x".formatted(bits.x(), bits.y(), bits.z(), bits.w()));
  }

  private static void assertMoments(IntToDoubleFunction draw, double... moments) {
    for (int i = 0; i < moments.length; i++) {
      int power = i + 1;
      double mean =
          IntStream.range(0, DRAWS)
              .mapToDouble(at -> Math.pow(draw.applyAsDouble(at), power))
              .average()
              .orElseThrow();
      assertEquals(moments[i], mean, 0.01 * power * Math.max(0.3, moments[i]), "moment " + power);
    }
  }

  @Test
  void theDrawsHaveTheirDistributionsMoments() {
    CudaRandom random = CudaRandom.of(1).withSequence(2);
    assertMoments(random::uniformFloat, 1 / 2.0, 1 / 3.0, 1 / 4.0);
    assertMoments(random::uniformDouble, 1 / 2.0, 1 / 3.0, 1 / 4.0);
    assertMoments(index -> random.uniformInt(index, 3), 1, 5 / 3.0);
    assertMoments(index -> 1 + random.normalFloat(index), 1, 2, 4, 10);
    assertMoments(index -> 1 + random.normalDouble(index), 1, 2, 4, 10);
  }
}
