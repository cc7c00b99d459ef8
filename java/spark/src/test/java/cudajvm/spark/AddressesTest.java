package cudajvm.spark;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.spark.Addresses.Gpu;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressesTest {
  /** The faster GPU, which CUDA puts first, is the later one on the bus. */
  private static final List<Gpu> TWO =
      List.of(new Gpu(0, new UUID(0xaaL << 56, 1), 9), new Gpu(1, new UUID(0xabL << 56, 2), 3));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "GPU-ab000000-0000-0000-0000-000000000002 |  | 1",
        "GPU-aa | 5,2 | 0",
        "0 |  | 1",
        "1 |  | 0",
        "5 | 5,2 | 0",
        "2 | 5, 2 | 1",
        "0 | 1,0 | 1"
      })
  void anAddressLeadsToItsOrdinal(String address, String mask, int ordinal) {
    assertEquals(ordinal, Addresses.ordinalOf(address, mask, TWO));
  }

  @Test
  void aContainersOneGpuIsTheAssignedOne() {
    assertEquals(0, Addresses.ordinalOf("3", "GPU-aa", TWO.subList(0, 1)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"GPU-a | ", "GPU-ff | ", "2 | ", "first | ", "0 | 5,2", "0 | GPU-aa,GPU-ab"})
  void nothingIsGuessed(String address, String mask) {
    assertFails(
        IllegalStateException.class,
        () -> Addresses.ordinalOf(address, mask, TWO),
        '"' + address + '"',
        "GPU-ab000000",
        "CudaDiscovery");
  }
}
